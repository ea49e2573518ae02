"""SMI's event lists, from IDF Event Detector or BeGaze. Each kind of row has its own columns."""

import re

import pandas as pd

from .base import GazeFile
from .headings import Heading
from .rows import at, mark_lost
from .sheet import Sheet, TableFormat
from .smi import header_facts, message_text
from .tabular import from_events

_EVENT = re.compile(r"(fixation|saccade|blink) ([lrb])", re.IGNORECASE)
# What may stand between the events: the other kinds' headings, and the trigger line's events.
_OTHER = re.compile(r"table header|event type|trigger|\W*$", re.IGNORECASE)
_COLUMNS = ["kind", "eye", "label", "onset_ms", "duration_ms", "x", "y"]


def _fits(heading: Heading) -> bool:
    return heading.has("eventtype", "trial", "start", "end", "duration", "locationx")


def _convert(sheet: Sheet) -> GazeFile:
    events, messages = {}, {}
    for lines, rows in sheet.body(set(range(len(sheet.heading.cells)))):
        for number, text in lines.texts(rows):
            cells = [cell.strip() for cell in text.rstrip().split("\t")]
            try:
                if cells[0].lower() == "userevent":
                    messages[number] = int(cells[3]) / 1000, cells[1], message_text(cells[4:])
                elif not _OTHER.match(text):
                    events[number] = _event(cells, len(sheet.heading.cells))
            except (ValueError, IndexError, OverflowError):
                sheet.reject([number], "the row is no whole event. Export the file again.")
    found = pd.DataFrame(list(events.values()), list(events), _COLUMNS)
    mark_lost(found, "", at(found, "", 0))
    notes = pd.DataFrame(list(messages.values()), list(messages), ["t_ms", "label", "text"])
    # The rows are listed by kind and by eye. Put them in the order of trials and time.
    both = pd.concat([found, notes.assign(onset_ms=notes["t_ms"])])
    both = both.assign(start=both.groupby("label")["onset_ms"].transform("min"))
    both = both.sort_values(["start", "onset_ms"], kind="stable").reset_index(drop=True)
    both["trial_onset_ms"] = both["start"]
    return from_events(
        sheet,
        both.loc[both["kind"].notna(), [*_COLUMNS, "trial_onset_ms"]],
        messages=both.loc[both["kind"].isna(), ["t_ms", "label", "text"]],
        format="SMI events",
        **header_facts(sheet.heading),
    )


def _event(cells: list[str], fixation_width: int) -> tuple:
    if not (found := _EVENT.fullmatch(cells[0])):
        raise ValueError
    kind, (start_us, end_us, duration_us) = found[1].lower(), map(int, cells[3:6])
    # Rounding may leave the two a little apart; a garbled digit leaves them further.
    if abs(end_us - start_us - duration_us) > 1000:
        raise ValueError
    x = y = float("nan")
    if kind == "fixation":
        if len(cells) != fixation_width or not all(
            re.fullmatch(r"-?\d+([.,]\d+)?", c) for c in cells[6:8]
        ):
            raise ValueError
        x, y = (float(cell.replace(",", ".")) for cell in cells[6:8])
    return kind, found[2], str(int(cells[1])), start_us / 1000, duration_us / 1000, x, y


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
