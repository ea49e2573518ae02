"""A table's rows, under their roles, and the trials that they fall into.

A reader names its columns by role. Rows of samples have ``t_ms``, and ``x``, ``y`` and ``pupil``
with ``left_`` or ``right_`` before them, or alone for gaze of no one eye. Rows of events have
``onset_ms``, ``duration_ms``, ``x``, ``y``, ``eye`` and ``kind``. Both may have the ``KEYS`` that
tell trials apart, and the image's ``shown_x``, ``_y``, ``_w`` and ``_h``. They go by line number.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.geometry import Floats
from .bulk import Mask, out_of_turn
from .sheet import Sheet

KEYS = ("participant", "recording", "label", "image")
_RESTART_MS = 100  # a smaller step back is a fault of the clock, and no new trial
_SORT = "Sort the rows by participant, trial and time, and give each trial a number of its own."


def column(rows: pd.DataFrame, name: str, blank: Any = np.nan) -> pd.Series:
    """A column that the table may lack."""
    return rows[name] if name in rows else pd.Series(blank, rows.index)


def changes(rows: pd.DataFrame, names: Iterable[str]) -> Mask:
    """The first row, and those that differ from the row before in any of these columns."""
    changed = np.arange(len(rows)) == 0
    for name in set(names) & set(rows):
        cells = rows[name]
        values = (cells.cat.codes if cells.dtype == "category" else cells).to_numpy()
        changed[1:] |= (values[1:] != values[:-1]) & (pd.notna(values[1:]) | pd.notna(values[:-1]))
    return changed


def mark_lost(rows: pd.DataFrame, prefix: str, lost: Any) -> None:
    """Make one eye's gaze NaN in the rows that ``lost`` marks."""
    for name in {f"{prefix}x", f"{prefix}y"} & set(rows) if np.any(lost) else ():
        rows[name] = rows[name].mask(lost)


def at(rows: pd.DataFrame, prefix: str, value: float) -> pd.Series:
    """The rows whose x and y both have this value, as some trackers write for lost gaze."""
    return (column(rows, f"{prefix}x") == value) & (column(rows, f"{prefix}y") == value)


def eye_names(cells: pd.Series) -> pd.Series:
    names = {"l": "left", "left": "left", "r": "right", "right": "right", "": "unknown"}
    names |= dict.fromkeys(["b", "both", "binocular", "average", "mean"], "average")
    return cells.astype("str").str.lower().map(names).fillna("unknown")


def in_trials(sheet: Sheet, rows: pd.DataFrame, keys: Iterable[str] = KEYS) -> pd.DataFrame:
    """The rows with their ``trial``, and without those whose time cannot be right.

    A trial begins where a key changes. Without a column for the trial, it also begins where
    the clock starts again.
    """
    if rows.empty:
        raise sheet.error("the table holds no samples or fixations. Export it with gaze data.")
    if samples := "t_ms" in rows:
        rows = without(sheet, rows, rows["t_ms"].isna(), "the row has no time. Fill it in.")
    if samples and "eye" not in rows:
        strays = out_of_turn(rows["t_ms"].to_numpy())
        rows = without(sheet, rows, strays, f"the time is out of order. {_SORT}")
        rows = without(
            sheet, rows, _intruders(rows, keys), "the row interrupts a trial. Correct it."
        )
    time = "t_ms" if samples else "onset_ms"
    starts = changes(rows, keys)
    if "label" not in rows and time in rows:
        by = [np.cumsum(starts), *([rows["eye"]] if "eye" in rows else [])]
        starts |= (rows[time].groupby(by).diff() < -_RESTART_MS * samples).to_numpy()
    if "label" not in rows and "index" in rows and time not in rows:
        starts |= (rows["index"].diff() < 0).to_numpy()
    firsts = rows.loc[starts, [key for key in keys if key in rows]].assign(any=0)
    again = firsts.index[firsts.duplicated()]
    if len(again) > max(3, len(firsts) / 2) and len(rows) < 3 * len(firsts):
        raise sheet.error(f"the rows of a trial do not stand together. {_SORT}", again[0])
    if len(again) and "eye" in rows and not (changes(rows, ["eye"]) > starts).any():
        twins = again.difference(firsts.index[firsts.assign(eye=rows["eye"]).duplicated()])
        if len(twins) > len(firsts) / 3:
            raise sheet.error(f"a trial's two eyes do not stand together. {_SORT}", twins[0])
    rows = rows.assign(trial=np.cumsum(starts, dtype="i4") - 1)
    if not samples:
        return rows
    t_ms = rows["t_ms"].to_numpy()
    if len(t_ms) > 20 and np.mean(t_ms[1:] == t_ms[:-1]) > 0.8:
        raise sheet.error(
            "most samples have the same time as the one before, as when a spreadsheet rounds "
            "long numbers. Use the file as it was exported."
        )
    if ((t_ms[1:] < t_ms[:-1]) & ~starts[1:]).any():
        latest = rows.groupby(["trial", *(["eye"] if "eye" in rows else [])])["t_ms"].cummax()
        rows = without(sheet, rows, rows["t_ms"] < latest, f"the time goes back. {_SORT}")
    return rows


def runs(rows: pd.DataFrame, member: Any, *keys: str) -> Any:
    """The rows that ``member`` marks, grouped by unbroken runs in which the keys stay the same."""
    member = np.asarray(member, bool)
    starts = changes(rows, ["participant", "recording", *keys]) | ~np.r_[False, member[:-1]]
    starts[1:] |= rows["t_ms"].to_numpy()[1:] < rows["t_ms"].to_numpy()[:-1]
    return rows[member].groupby(np.cumsum(starts[member]))


def step_ms(t_ms: Floats) -> float:
    """The usual time from one sample to the next."""
    steps = np.diff(t_ms[:100_000])
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def spans_pixels(*positions: Any) -> bool:
    """Whether positions reach further than degrees, centimetres or fractions would."""
    values = np.abs(np.concatenate([np.asarray(v, float)[:500_000] for v in positions]))
    values = values[values > 0]
    return bool(values.size) and bool(np.percentile(values, 90) > 100)


def without(sheet: Sheet, rows: pd.DataFrame, bad: Any, problem: str) -> pd.DataFrame:
    """The other rows. The sheet is told of the bad ones."""
    sheet.reject(rows.index[bad], problem)
    if np.all(bad):
        sheet.warnings(0)
    return rows[~bad] if np.any(bad) else rows


def _intruders(rows: pd.DataFrame, keys: Iterable[str]) -> Mask:
    """Single samples whose keys differ from those of the many samples on both sides."""
    starts = np.r_[np.flatnonzero(changes(rows, keys)), len(rows)]
    lengths, found = np.diff(starts), np.zeros(len(rows), bool)
    lone = starts[1:-2][(lengths[1:-1] == 1) & (lengths[:-2] + lengths[2:] > 10)]
    around = rows.iloc[np.c_[lone - 1, lone + 1].ravel()]
    found[lone] = ~changes(around, keys)[1::2]
    return found
