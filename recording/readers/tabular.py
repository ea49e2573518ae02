"""From a table's rows to a GazeFile: the steps that all trackers' tables share."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.errors import some
from ..session import EYES
from .base import NO_TRIAL, RECTANGLE, GazeFile, frame
from .rows import KEYS, changes, column, eye_names, in_trials, step_ms, without
from .sheet import Sheet

_SHOWN = dict(zip(["shown_x", "shown_y", "shown_w", "shown_h"], RECTANGLE, strict=True))
NO_GAZE = "No sample has valid gaze: the tracker never found the eyes."


def from_samples(
    sheet: Sheet,
    rows: pd.DataFrame,
    events: pd.DataFrame | None = None,
    messages: pd.DataFrame | None = None,
    whose: str = "average",
    **facts: Any,
) -> GazeFile:
    """The file of these rows from ``in_trials``. ``whose`` is the eye of a bare ``x`` and ``y``.

    Events name their ``trial``. Messages have ``t_ms``, ``text`` and perhaps keys, by line number.
    Where some rows name an image, the others lie outside all trials.
    """
    trials = _trials(rows)
    last = rows[np.r_[changes(rows, ["trial"])[1:], True]]
    trials["onset_ms"] = rows["t_ms"][changes(rows, ["trial"])].to_numpy()
    ends = last["t_ms"].to_numpy() + step_ms(rows["t_ms"].to_numpy())
    notes = frame("messages") if messages is None else _place(messages, rows, trials)
    following = trials["onset_ms"].shift(-1).where(lambda t: t > last["t_ms"].to_numpy())
    trials["offset_ms"] = np.fmin(ends, following)
    named = column(trials, "image", "") != ""
    kept = (named | (not named.any())).to_numpy()
    renumbered = np.where(kept, np.cumsum(kept) - 1, NO_TRIAL).astype("i4")
    samples, eyes = _samples(sheet, rows)
    events = frame("events") if events is None else _events(events)
    for table in (samples, events, notes):
        table["trial"] = renumbered[table["trial"]]
    if samples.filter(like="_x_").isna().all(axis=None):
        sheet.notes.append(NO_GAZE)
    tables = {"samples": samples, "events": events, "messages": notes}
    return _file(sheet, len(rows), trials[kept], eyes=eyes or (whose,), **tables, **facts)


def from_events(
    sheet: Sheet,
    rows: pd.DataFrame,
    *,
    trial_clock: bool | None = None,
    variables: Iterable[str] = (),
    messages: pd.DataFrame | None = None,
    keys: Iterable[str] = KEYS,
    **facts: Any,
) -> GazeFile:
    """The file of these rows of events. With a ``trial_clock``, each trial begins at time 0.

    Those ``variables`` that stay the same within each trial are passed on with it.
    """
    nowhere = (column(rows, "kind", "fixation") == "fixation") & rows[["x", "y"]].isna().any(axis=1)
    if nowhere.any():
        lines = some(map(str, rows.index[nowhere]))
        sheet.notes.append(f"Fixations without a position are left out, in lines {lines}.")
    rows = rows[~nowhere]
    negative = column(rows, "duration_ms") < 0
    rows = without(sheet, rows, negative, "the duration is negative. Correct it.")
    rows = in_trials(sheet, rows, keys)
    if order := [name for name in ("onset_ms", "index") if name in rows]:
        same = [name for name in ("trial", "kind", "eye", "x", "y", *order) if name in rows]
        rows = without(sheet, rows, rows.duplicated(same), "the row is repeated. Keep one.")
        rows = rows.sort_values(["trial", *order], kind="stable")
    steady = [
        name for name in variables if not (changes(rows, [name]) > changes(rows, ["trial"])).any()
    ]
    trials, events = _trials(rows, steady), _events(rows)
    firsts = events.groupby("trial")["onset_ms"].min()
    ends = (events["onset_ms"] + events["duration_ms"].fillna(0)).groupby(events["trial"]).max()
    if trial_clock is None and firsts.notna().any():
        later = ~changes(trials, ["participant", "recording"])
        restarts = (firsts < ends.shift())[later]
        trial_clock = bool(firsts.max() < 1000 or restarts.mean() > 0.5)
    if firsts.notna().any() and not trial_clock and "onset_ms" not in trials:
        sheet.notes.append("The file gives no trial's onset, so each begins with its first event.")
    if "onset_ms" not in trials:
        trials["onset_ms"] = firsts * 0 if trial_clock else firsts
    # Ending at its onset would leave out a last fixation that has no duration.
    trials["offset_ms"] = ends.where(ends > events.groupby("trial")["onset_ms"].max())
    notes = frame("messages") if messages is None else _place(messages, rows.sort_index(), trials)
    eyes = tuple(sorted(events["eye"].unique()))
    return _file(sheet, len(rows), trials, events=events, messages=notes, eyes=eyes, **facts)


def _file(sheet: Sheet, n_rows: int, trials: pd.DataFrame, **facts: Any) -> GazeFile:
    whole = facts.pop("complete", True) and not sheet.damage.cut_off
    warnings = sheet.warnings(n_rows)
    return GazeFile(trials=frame("trials", trials), complete=whole, warnings=warnings, **facts)


def _trials(rows: pd.DataFrame, variables: Iterable[str] = ()) -> pd.DataFrame:
    firsts = rows[changes(rows, ["trial"])].reset_index(drop=True)
    texts = {name: firsts[name].astype("str") for name in (*KEYS, *variables) if name in firsts}
    numbers = _SHOWN | {"trial_onset_ms": "onset_ms"}
    given = {name: firsts[role] for role, name in numbers.items() if role in firsts}
    return pd.DataFrame(texts | given, firsts.index)


def _samples(sheet: Sheet, rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    sides = [eye for eye in EYES if f"{eye}_x" in rows and f"{eye}_y" in rows]
    if not sides and not {"x", "y"} <= set(rows):
        raise sheet.error("the table has no gaze positions. Export it with x and y.")
    columns = {"t_ms": rows["t_ms"], "trial": rows["trial"]}
    for eye in sides or EYES:
        x, y = (rows[f"{eye}_{axis}" if sides else axis] for axis in "xy")
        if (half := x.isna() != y.isna()).any():
            x, y = x.mask(half), y.mask(half)
        columns |= {f"{eye}_x_px": x, f"{eye}_y_px": y}
        if (pupil := rows.get(f"{eye}_pupil", rows.get("pupil"))) is not None:
            columns[f"{eye}_pupil"] = pupil.where(pupil > 0)
    seen = [eye for eye in sides if columns[f"{eye}_x_px"].notna().any()]
    return frame("samples", columns), tuple(seen or sides)


def _events(rows: pd.DataFrame) -> pd.DataFrame:
    kind = column(rows, "kind", "fixation")
    columns = {name: column(rows, name) for name in ("onset_ms", "duration_ms", "trial")}
    columns |= {f"{axis}_px": rows[axis].where(kind == "fixation") for axis in "xy"}
    return frame("events", columns | {"kind": kind, "eye": eye_names(column(rows, "eye", ""))})


def _place(messages: pd.DataFrame, rows: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """The messages with their trials. One that leads the next trial in is its onset."""
    messages = messages[messages["t_ms"].notna() & (messages["text"] != "")]
    lines, trial = rows.index.to_numpy(), rows["trial"].to_numpy()
    place = lines.searchsorted(messages.index.to_numpy(lines.dtype), "right")
    before, after = trial[np.maximum(place - 1, 0)], trial[np.minimum(place, len(rows) - 1)]
    moved = np.zeros(len(messages), bool)
    for key in {"participant", "recording", "label"} & set(messages) & set(trials):
        moved |= messages[key].astype("str").to_numpy() != trials[key].to_numpy()[before]
    images = column(trials, "image", "").tolist()
    for i in np.flatnonzero((before != after) | (place == 0)):
        t_ms, text = messages["t_ms"].iloc[i], str(messages["text"].iloc[i])
        announces = _announces(text, PurePath(images[after[i]]))
        moved[i] |= announces
        leads = announces or (moved[i] and not images[after[i]])
        if leads and 0 < trials["onset_ms"].iloc[after[i]] - t_ms < 1000:
            trials.loc[after[i], "onset_ms"] = t_ms
    columns = {"t_ms": messages["t_ms"], "text": messages["text"]}
    return frame("messages", columns | {"trial": np.where(moved, after, before)})


def _announces(message: str, image: PurePath) -> bool:
    """Whether a message like "ImageStart cat.jpg" names this image, and is not about its end."""
    named = bool(image.name) and f" {message}".endswith((f" {image.name}", f" {image.stem}"))
    return named and not message.partition(" ")[0].endswith("End")
