"""Which column of a plain table has which role, by its heading."""

import pandas as pd

from ...stimuli.errors import some
from ..session import EYES
from .clocks import UNIT_PATTERN
from .headings import Roles
from .rows import column
from .sheet import Sheet

POSITION_UNITS = {"px": "px", "pix": "px", "pixel": "px", "pixels": "px", "mm": "mm", "cm": "cm"}
POSITION_UNITS |= {"deg": "deg", "dva": "deg", "degrees": "deg", "norm": "norm"}
_POSITION = f"(_?(pos|position|coord|coordinate))?(_?({'|'.join(POSITION_UNITS)}))?"
_GAZE = "((gaze|fix|fixation|eye|por|screen|mean|avg)_?)?((point|pos|position|location)_?)?"
_FIXATION = "((fix|fixation)_?)?"
_SIDES = {eye: f"({eye}|{eye[0]})(eye)?" for eye in EYES}
IMAGE = "(image|img|stimulus|stimuli|stim|picture|photo|scene|media)(file)?(name)?"

NUMBERS = {
    "time": f"(t|time|time_?stamp|sample_?time|recording_?time){UNIT_PATTERN}",
    "onset": f"{_FIXATION}((t_?)?(onset|start|begin)(_?time)?){UNIT_PATTERN}",
    "offset": f"{_FIXATION}((t_?)?(offset|end|stop)(_?time)?){UNIT_PATTERN}",
    "duration": f"{_FIXATION}(duration|dur){UNIT_PATTERN}",
    "index": "index (fix|fixation)(index|number|nr|no|id)",
    "pupil": "pupil(size|diameter|area)?(mm)?",
    **{axis: f"{axis}{_POSITION} {_GAZE}{axis}(_?gaze)?{_POSITION}" for axis in "xy"},
}
for _eye, _side in _SIDES.items():
    NUMBERS |= {
        f"{_eye}_{axis}": f"({_side}{_GAZE}{axis}|{_GAZE}({axis}{_side}|{_side}{axis})){_POSITION}"
        for axis in "xy"
    }
    _pupil = "pupil(size|diameter|area)?"
    NUMBERS[f"{_eye}_pupil"] = f"({_side}{_pupil}|{_pupil}{_side})(mm)?"
WORDS = {
    "participant": "(participant|subject|subj|sub|viewer|observer)(id|name|nr|no|number|code)? "
    "pid recordingsessionlabel",
    "recording": "(recording|session|block|run)(id|name|nr|no|number|index)?",
    "trial": "trial(id|index|nr|no|num|number)?",
    "image": f"{IMAGE} (image|stimulus)id",
    "eye": "eye",
    "kind": "kind eventtype",
    "valid": f"valid isvalid {_GAZE}valid(ity)?(code)?",
    "simulated": "simulated",
    "message": "message msg",
}
for _eye, _side in _SIDES.items():
    WORDS[f"{_eye}_valid"] = f"{_side}{_GAZE}valid(ity)?(code)? {_GAZE}valid(ity)?(code)?{_side}"
ROLES = [*NUMBERS, *WORDS]
TRUTHS = {"1": True, "true": True, "yes": True, "valid": True, "": False}
TRUTHS |= dict.fromkeys(["0", "false", "no", "invalid"], False)


def variables(sheet: Sheet, taken: Roles, skipped: str = "") -> dict[str, int]:
    """The columns that have no role, by their headings."""
    used = {*sheet.locate(taken).values(), *sheet.heading.matches(skipped)}
    reserved = {"", "kind", "label", "line", "participant", "recording", "trial", "x", "y", *taken}
    reserved |= {f"{eye}_{axis}" for eye in EYES for axis in "xy"}
    return {
        title: place
        for place, title in enumerate(sheet.heading.cells)
        if place not in used and title not in reserved and not title.endswith(("_ms", "_px"))
    }


def role_places(sheet: Sheet, stated: dict[str, str]) -> dict[str, int]:
    """The column of each role. A column that the user has given one role has no other."""
    given = sheet.locate(stated)
    usual = {role: p for role, p in (NUMBERS | WORDS).items() if role not in stated}
    if "x" in stated:
        usual = {role: p for role, p in usual.items() if not role.startswith(EYES)}
    for role in {"x", "y"} - stated.keys():
        rivals = {sheet.heading.cells[place] for place in sheet.heading.matches(usual[role])}
        if len(rivals) > 1:
            raise sheet.error(
                f"{role} may be {' or '.join(sorted(rivals))}. Choose with --columns."
            )
    return {r: p for r, p in sheet.locate(usual).items() if p not in given.values()} | given


def decoded(sheet: Sheet, rows: pd.DataFrame, role: str, known: dict, blank: object) -> pd.Series:
    """What each word of a column means. A word that is not known is an error."""
    if role not in rows:
        return column(rows, role, blank)
    values = rows[role].astype("str").str.lower().map(known)
    if len(odd := rows[role][values.isna()]):
        choices = some(filter(None, known), 4)
        sheet.reject(odd.index, f"{sheet.titles[role]} {odd.iloc[0]!r} is none of {choices}.")
    return values
