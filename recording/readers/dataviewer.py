"""Fixation reports of SR Research's Data Viewer."""

from .base import GazeFile
from .headings import Heading
from .roles import IMAGE, variables
from .rows import KEYS, column
from .sheet import Sheet, TableFormat
from .tabular import from_events

_NUMBERS = {
    "x": "currentfixx",
    "y": "currentfixy",
    "onset_ms": "currentfixstart",
    "end_ms": "currentfixend",
    "duration_ms": "currentfixduration",
    "index": "currentfixindex",
    "trial_start": "trialstarttime",
    "period_start": "ipstarttime",
}
_WORDS = {
    "participant": "recordingsessionlabel datafile",
    "eye": "eyeused",
    "period": "ipindex iplabel",
    "image": IMAGE,
}


def _fits(heading: Heading) -> bool:
    return heading.has("current_fix_(x|y|start|end|duration|index)")


def _convert(sheet: Sheet) -> GazeFile:
    if not sheet.heading.has(_NUMBERS["x"], _NUMBERS["y"]):
        raise sheet.error(
            "the report has no positions. Make it again with CURRENT_FIX_X and CURRENT_FIX_Y."
        )
    # Experiment Builder's variable Trial_Index_ may stand beside Data Viewer's own TRIAL_INDEX.
    indexes = sheet.heading.matches("trial_index trial_label")
    words = _WORDS | ({"label": indexes[0]} if indexes else {})
    others = variables(sheet, _NUMBERS | words, "(current|next|previous)_.*")
    rows = sheet.read(_NUMBERS, words | others)
    if "duration_ms" not in rows:
        rows["duration_ms"] = column(rows, "end_ms") - column(rows, "onset_ms")
    # Fixations are timed from the start of the recording, and these two by the tracker's clock.
    within_ms = column(rows, "onset_ms") - column(rows, "trial_start")
    if within_ms.abs().max() < column(rows, "onset_ms").min():  # relative times were switched off
        rows["onset_ms"] = within_ms
    if "period_start" in rows and "trial_start" in rows:
        rows["trial_onset_ms"] = (rows["period_start"] - rows["trial_start"]).fillna(0)
        if n := (column(rows, "onset_ms") + rows["duration_ms"] < rows["trial_onset_ms"]).sum():
            sheet.notes.append(
                f"{n} of the fixations end before their interest period, and are in no trial. "
                "If times count from that period already, remove the column IP_START_TIME."
            )
    return from_events(
        sheet,
        rows,
        trial_clock=True,
        variables=others,
        keys=(*KEYS, "period"),
        format="Data Viewer fixation report",
        tracker="EyeLink",
    )


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
