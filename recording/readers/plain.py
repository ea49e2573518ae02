"""Tables of samples or fixations, under the usual headings or those that the user states."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ...stimuli.errors import some, suggestion
from ...stimuli.tables import WORKBOOKS
from ..session import EYES
from . import FORMATS
from .axes import PIXELS, Axes
from .base import GazeFile, Head, Layout
from .clocks import FIXATION_MS, SAMPLE_STEP_MS, to_ms
from .headings import Heading, plain_name
from .roles import NUMBERS, POSITION_UNITS, ROLES, TRUTHS, WORDS, decoded, role_places, variables
from .rows import at, changes, column, eye_names, in_trials, mark_lost, spans_pixels
from .sheet import Sheet, TableFormat
from .tabular import from_events, from_samples
from .validity import valid_rows
from .workbook import open_sheet

_SPANS = {"onset", "offset", "duration"}
_KINDS = {"fixation": "fixation", "fix": "fixation", "saccade": "saccade", "blink": "blink"}
_LOST_CODES = [-32768, -9999, -999, 9999, 32767, 9999999]


def table(layout: Layout) -> TableFormat:
    """The format of tables with this layout."""
    if unknown := [role for role in layout.columns if role not in ROLES]:
        raise InputError(f"No column has the role {unknown[0]!r}. {suggestion(unknown[0], ROLES)}")
    stated = {role: re.escape(plain_name(title)) for role, title in layout.columns.items()}
    return TableFormat(partial(_fits, stated), partial(_convert, layout, stated))


def recognises(head: Head) -> bool:
    return head.data.startswith(WORKBOOKS) or table(Layout()).recognises(head)


def read(path: Path, layout: Layout | None = None) -> GazeFile:
    layout = layout or Layout()
    # A workbook's content shows only once it is open, and may be any tracker's export.
    modules = [] if layout.columns else [import_module(f".{m}", __package__) for m in FORMATS]
    kinds = [*(module.TABLE for module in modules if hasattr(module, "TABLE")), table(layout)]
    if not (sheet := open_sheet(path, lambda heading: any(k.fits(heading) for k in kinds))):
        raise _no_table(path, layout)
    found = next(kind for kind in kinds if kind.fits(sheet.heading)).convert(sheet)
    unknown = [
        key for key in ("sample_axes", "event_axes") if getattr(found, key).unit == "unknown"
    ]
    return replace(found, **dict.fromkeys(unknown, layout.axes)) if layout.axes else found


def _no_table(path: Path, layout: Layout) -> InputError:
    titles = {plain_name(title): title for title in layout.columns.values()}
    near = open_sheet(path, lambda heading: bool(titles.keys() & heading.names)) if titles else None
    if near and (absent := [name for name in titles if name not in near.heading.names]):
        hint = suggestion(absent[0], near.heading.names)
        return near.error(f"no column is named {titles[absent[0]]!r}. {hint}", near.heading.line)
    return InputError(
        f"{path}: found no heading row with {some(map(repr, titles.values()), 9) or 'gaze'}. A "
        "table needs x and y, and for samples a time. Name their headings with --columns."
    )


def _fits(stated: dict[str, str], heading: Heading) -> bool:
    roles = NUMBERS | stated
    pairs = (heading.has(roles[f"{eye}x"], roles[f"{eye}y"]) for eye in ("", "left_", "right_"))
    return heading.has(*stated.values()) and any(pairs)


def _convert(layout: Layout, stated: dict[str, str], sheet: Sheet) -> GazeFile:
    sheet.strict = True
    places = role_places(sheet, stated)
    if "time" in stated and not stated.keys() & _SPANS:
        places = {role: place for role, place in places.items() if role not in _SPANS}
    others = variables(sheet, places) if "time" not in places or places.keys() & _SPANS else {}
    numbers = {role: place for role, place in places.items() if role in NUMBERS}
    words = {role: place for role, place in places.items() if role in WORDS}
    rows = sheet.read(numbers, words | others).rename(columns={"trial": "label"})
    fixations = _holds_fixations(sheet, rows)
    if "participant" in rows:
        blank = rows.index[rows["participant"] == ""]
        sheet.reject(blank, "the participant is empty. Fill it in, or remove the row.")
    prefixes = [prefix for prefix in ("", "left_", "right_") if f"{prefix}x" in rows]
    valid = valid_rows(sheet, rows, stated)
    for prefix in prefixes:
        coded = rows[f"{prefix}x"].isin(_LOST_CODES) & column(rows, f"{prefix}y").isin(_LOST_CODES)
        mark_lost(rows, prefix, coded | ~valid[prefix])
    axes = layout.axes or _axes(sheet, rows, prefixes, fixations)
    for prefix in prefixes if not axes.origin.startswith("centre") else []:
        mark_lost(rows, prefix, at(rows, prefix, 0) | at(rows, prefix, -1))
    unit = partial(to_ms, sheet, stated=layout.time_unit)
    simulated = bool(decoded(sheet, rows, "simulated", TRUTHS, False).any())
    if not fixations:
        return replace(_samples(sheet, rows, unit, axes), simulated=simulated)
    if "image" in rows and not (blank := rows["image"] == "").all():
        sheet.reject(rows.index[blank], "the image is empty. Fill it in, or remove the row.")
    _time_events(rows, unit)
    for title in others if "kind" not in rows else ():  # whatever the column is called
        kinds = {_KINDS.get(str(cell).lower()) for cell in rows[title].unique()}
        if {"fixation"} < kinds - {None}:
            rows["kind"], sheet.titles["kind"] = rows[title], title
    rows["kind"] = decoded(sheet, rows, "kind", _KINDS, "fixation")
    found = from_events(sheet, rows, variables=others, format="Table of fixations", event_axes=axes)
    return replace(found, simulated=simulated)


def _holds_fixations(sheet: Sheet, rows: pd.DataFrame) -> bool:
    """Samples may have a duration too, their trial's or their fixation's, but it repeats."""
    if "time" in rows:
        varies = changes(rows, _SPANS).sum() > len(rows) / 2
        return bool("x" in rows and _SPANS & {*rows} and varies)
    named = "fix" in sheet.titles.get("x", "").lower()
    if "x" not in rows or not (named or {"image", "index", *_SPANS} & {*rows}):
        raise sheet.error(
            "the rows may be samples or fixations. With --columns, name the column of the "
            "samples' time, or of the fixations' onset, duration or index."
        )
    return True


def _axes(sheet: Sheet, rows: pd.DataFrame, prefixes: list[str], fixations: bool) -> Axes:
    """Screen pixels from the top left, where the headings and values leave nothing else."""
    x, y = (np.concatenate([column(rows, p + axis) for p in prefixes]) for axis in "xy")
    named = re.search(
        f"({'|'.join(POSITION_UNITS)})$", plain_name(sheet.titles[f"{prefixes[-1]}x"])
    )
    unit, seen = named and POSITION_UNITS[named[1]], np.isfinite(x + y) & ((x != y) | (x > 0))
    # From a corner, few positions are negative; from the centre, about three in four are.
    from_corner = np.count_nonzero(((x < 0) | (y < 0)) & seen) <= 0.25 * np.count_nonzero(seen)
    if from_corner and unit == "px":
        return PIXELS
    doubt = "the origin of x and y" if unit else "the unit or the origin of x and y"
    if from_corner and not unit and spans_pixels(x, y):
        if not (fixations and "image" in rows):
            return PIXELS
        if {"participant", "image", "index", "x", "y"} <= set(sheet.heading.names):
            return Axes("image_px")  # gazelab's own fixation table
        doubt = "whether x and y are pixels of the screen (px) or of the image (image_px)"
    sheet.notes.append(f"The table does not tell {doubt}. State that with --unit and --origin.")
    return Axes("unknown")


def _time_events(rows: pd.DataFrame, unit: Callable[..., float]) -> None:
    """Add ``onset_ms`` and ``duration_ms``, as far as the table has them."""
    if start := next((role for role in ("onset", "time") if role in rows), None):
        spans = rows["offset"] - rows[start] if "offset" in rows else rows[start].diff()
        if not (spans > 0).any() and "duration" in rows:
            spans = rows["duration"]
        ms = unit(start, spans, FIXATION_MS)
        rows["onset_ms"] = rows[start] * ms
        rows["duration_ms"] = (column(rows, "offset") - rows[start]) * ms
    if "duration" in rows:
        rows["duration_ms"] = rows["duration"] * unit("duration", rows["duration"], FIXATION_MS)


def _samples(sheet: Sheet, rows: pd.DataFrame, unit: Callable[..., float], axes: Axes) -> GazeFile:
    if "eye" in rows:
        rows["eye"] = eye_names(rows["eye"])
    steps = rows["time"].groupby(rows["eye"]).diff() if "eye" in rows else rows["time"].diff()
    rows["t_ms"] = rows.pop("time") * unit("time", steps, SAMPLE_STEP_MS)
    named = (column(rows, "image", "") != "").to_numpy()
    if 0 < named.mean() < 0.2 and not (named[1:] & named[:-1]).any():
        problem = "images are named in single rows. Repeat each name while its image is shown."
        raise sheet.error(problem, rows.index[named][0])
    rows = in_trials(sheet, rows)
    messages = rows.filter(["t_ms"]).assign(text=column(rows, "message", ""))
    if "eye" in rows and "x" in rows and rows["eye"].isin(EYES).all():
        # A row for each eye becomes one for both.
        sides = {
            f"{eye}_{name}": column(rows, name).where(rows["eye"] == eye)
            for eye in rows["eye"].unique()
            for name in ("x", "y", "pupil")
        }
        turn = rows.groupby(["trial", "eye", "t_ms"]).cumcount()  # stamps may repeat
        merged = rows.assign(**sides, line=rows.index, turn=turn).groupby(["trial", "t_ms", "turn"])
        rows = merged.first().reset_index().set_index("line")
    whose = "average" if (column(rows, "eye", "") == "average").all() else "unknown"
    found = from_samples(
        sheet, rows, None, messages, whose, format="Table of samples", sample_axes=axes
    )
    if ((found.trials["onset_ms"] < 0) & (found.trials["offset_ms"] > 0)).all():
        return replace(found, trials=found.trials.assign(onset_ms=0.0))  # after a baseline
    return found
