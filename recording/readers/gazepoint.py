"""Gazepoint Analysis exports, and logs of the Open Gaze API, which share their column names."""

import re

from ..session import EYES
from .axes import Axes
from .base import GazeFile
from .headings import Heading
from .rows import changes, column, in_trials, mark_lost
from .sheet import Sheet, TableFormat
from .tabular import from_events, from_samples

_NUMBERS = {"t_ms": r"time time_\d.*", "x": "bpogx", "y": "bpogy", "valid": "bpogv"}
_NUMBERS |= {f"fixation_{part}": f"fpog{part}" for part in ("x", "y", "s", "d", "id", "v")}
for _eye in EYES:
    _ends = {"x": "pogx", "y": "pogy", "valid": "pogv", "pupil": "pmm", "pupil_valid": "pmmv"}
    _NUMBERS |= {f"{_eye}_{role}": _eye[0] + end for role, end in _ends.items()}
_WORDS = {"label": "mediaid", "image": "medianame", "text": "user"}
_FRACTIONS = Axes("fraction")


def _fits(heading: Heading) -> bool:
    return heading.has(_NUMBERS["t_ms"], "[fblr]pogx")


def _convert(sheet: Sheet) -> GazeFile:
    rows = sheet.read(_NUMBERS, _WORDS)
    rows["t_ms"] *= 1000
    started = re.search(r"(\d{4})/(\d\d)/(\d\d) ([\d:]{8})", sheet.titles["t_ms"])
    facts = {"tracker": "Gazepoint", "sample_axes": _FRACTIONS, "event_axes": _FRACTIONS}
    facts["started_at"] = "{}-{}-{}T{}".format(*started.groups()) if started else ""
    rows["onset_ms"] = column(rows, "fixation_s") * 1000
    rows["duration_ms"] = column(rows, "fixation_d") * 1000
    fixating = (column(rows, "fixation_v") == 1) & column(rows, "fixation_id").notna()
    if fixating.all() and changes(rows, ["label", "fixation_id"]).all():
        rows = rows.assign(x=rows["fixation_x"], y=column(rows, "fixation_y"), eye="both")
        # The clock starts with each medium in an Analysis export.
        return from_events(
            sheet,
            rows.drop(columns="t_ms"),
            trial_clock=True,
            format="Gazepoint fixations",
            **facts,
        )
    # The same medium may be shown twice in a row, which only the clock's restart tells.
    rows = in_trials(sheet, rows.rename(columns={"label": "medium"}), ["medium", "image"])
    for prefix in ("", "left_", "right_"):
        mark_lost(rows, prefix, column(rows, f"{prefix}valid", 1) != 1)
        if f"{prefix}pupil" in rows:
            valid = column(rows, f"{prefix}pupil_valid", 1) == 1
            rows[f"{prefix}pupil"] = rows[f"{prefix}pupil"].where(valid)
    # A fixation's position and duration are updated in each of its rows, so the last one counts.
    events = None
    if fixating.any():
        ends = rows[fixating[rows.index]].drop_duplicates(["trial", "fixation_id"], keep="last")
        events = ends.assign(x=column(ends, "fixation_x"), y=column(ends, "fixation_y"), eye="both")
    # The USER field holds its text until the next one is sent.
    text = column(rows, "text", "")
    messages = rows[["t_ms"]].assign(text=text)[changes(rows, ["text"]) & (text != "0")]
    facts["pupil_unit"] = "diameter in mm" if sheet.heading.has("[lr]pmm") else ""
    return from_samples(sheet, rows, events, messages, format="Gazepoint samples", **facts)


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
