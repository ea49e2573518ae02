"""Files of psychopy_tobii_controller: for each recording its samples, and then its events."""

import re

import numpy as np
import pandas as pd

from ..session import EYES
from .axes import Axes
from .base import GazeFile
from .headings import Heading, resolution_in
from .rows import column, in_trials, mark_lost, spans_pixels
from .sheet import Sheet, TableFormat
from .tabular import from_samples

_NUMBERS = {"t_ms": "timestamp"}
for _eye in EYES:
    _NUMBERS |= {f"{_eye}_{axis}": f"gazepoint{axis}{_eye}" for axis in "xy"}
    _NUMBERS |= {f"{_eye}_pupil": f"pupil{_eye}", f"{_eye}_valid": f"validity{_eye}"}
# The lines that frame a recording, and any line of two cells.
_ASIDE = rb"(?im)^(Session (Start|End)|[^\t\n]+\t[^\t\n]+\t*$)"


def _fits(heading: Heading) -> bool:
    started = any(line.lower().lstrip('"').startswith("session start") for line in heading.above)
    return started and heading.has(*_NUMBERS.values())


def _convert(sheet: Sheet) -> GazeFile:
    rows = sheet.read(_NUMBERS, {"text": "event"}, _ASIDE)
    starts, listed, ended = _frames(sheet)
    # An embedded event has a row of its own, with gaze that was interpolated.
    embedded = column(rows, "text", "") != ""
    messages = pd.concat([listed, rows.filter(["t_ms", "text"])[embedded]])
    rows = rows[~embedded]
    for table in (rows, messages):
        table["label"] = (np.searchsorted(starts, table.index) + 1).astype(str)
    rows = in_trials(sheet, rows.astype({"label": "category"}))
    for eye in EYES:
        mark_lost(rows, f"{eye}_", rows[f"{eye}_valid"] != 1)
    # Positions are in the window's units, which the file does not name.
    in_pixels = spans_pixels(*(rows[f"{eye}_{axis}"] for eye in EYES for axis in "xy"))
    if not ended:
        sheet.notes.append("The last recording has no 'Session End', so the file is cut off.")
    day, time = sheet.heading.fact("Recording date"), sheet.heading.fact("Recording time")
    started_at = f"{day.replace('/', '-')}T{time}"
    return from_samples(
        sheet,
        rows,
        messages=messages,
        format="psychopy_tobii_controller",
        tracker="Tobii",
        sample_axes=Axes("px" if in_pixels else "unknown", "centre"),
        screen_px=resolution_in(sheet.heading.fact("Recording resolution")),
        started_at=started_at if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}", started_at) else "",
        pupil_unit="diameter in mm",
        complete=ended,
    )


def _frames(sheet: Sheet) -> tuple[list[int], pd.DataFrame, bool]:
    """The lines at which later recordings start, the listed events, and whether the last ended."""
    starts, events, listing, ended = [], {}, False, False
    for number, cells in sheet.asides:
        first = cells[0].strip().lower()
        if first in ("session start", "session end", "timestamp"):
            listing, ended = first == "timestamp", first == "session end"
            starts += [number] * (first == "session start")
        elif listing and re.fullmatch(r"-?\d+([.,]\d+)?", first):
            events[number] = float(first.replace(",", ".")), cells[1].strip()
        else:
            sheet.reject([number], "the row is neither a sample nor an event.")
    return starts, pd.DataFrame(list(events.values()), list(events), ["t_ms", "text"]), ended


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
