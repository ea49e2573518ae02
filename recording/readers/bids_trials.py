"""The trials of a BIDS run: the rows of its events.tsv that show an image."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...stimuli.errors import some
from ...stimuli.images import SUFFIXES
from ...stimuli.tables import Table, read_text
from ..pages import count
from .base import NO_TRIAL, RECTANGLE, frame
from .bids_files import Sidecar, inherited, read_tsv
from .bids_gaze import Clock, to_ms

_EXACT = ["onset_ms", "offset_ms"]  # gazelab's own export has these, on the samples' clock
_SAME_MS = 1e-3


def read_trials(
    physio: Path, sidecar: Sidecar, clock: Clock
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The trials, the other events as messages, and warnings. A run without images is one trial."""
    first_ms, last_ms = clock.t_ms[0], clock.t_ms[-1]
    whole_run = frame("trials", {"onset_ms": [first_ms], "offset_ms": [_after(last_ms)]})
    if not (files := inherited(physio, "events", ".tsv")):
        return whole_run, frame("messages"), []
    table, warnings = _read_rows(files[-1])
    if not (start_s := sidecar.numbers("StartTime")):
        raise sidecar.lacks(f"the StartTime that ties it to {files[-1].name}")
    cells = table.cells
    onset_ms = first_ms + to_ms(table.numbers("onset", required=False) - start_s[0], 1000)
    duration_s = table.numbers("duration", required=False)
    table.reject(duration_s < 0, "duration", "is negative. Correct it.")
    times = np.array([onset_ms, onset_ms + to_ms(duration_s, 1000)])
    exact = np.array([table.numbers(name, required=False) for name in _EXACT])
    times = np.where(np.abs(exact - times) < _SAME_MS, exact, times)
    if "sha256" in cells and (np.abs(exact - times) > 0).any():
        warnings.append(f"In {files[-1].name}, onset_ms or offset_ms is off. Seconds are used.")

    rows = cells.drop(columns=["onset", "duration"]).assign(
        image=_images(cells),
        **dict(zip(_EXACT, times, strict=True)),
        **{name: table.numbers(name, required=False) for name in RECTANGLE},
    )
    shows = (rows["image"] != "") | ("offset_ms" in cells)
    table.reject(shows & np.isnan(onset_ms), "onset", "is no time for its image. Fill it in.")
    others = rows[~shows & ~np.isnan(onset_ms)]
    words = others.reindex(columns=["trial_type", "value"], fill_value="")
    text = (words["trial_type"] + " " + words["value"]).str.strip()
    messages = frame("messages", {"t_ms": others["onset_ms"], "text": text})
    if not shows.any():
        return whole_run, messages, warnings

    trials = rows[shows].sort_values("onset_ms", kind="stable", ignore_index=True)
    if (open_ended := ~(trials["offset_ms"] > trials["onset_ms"])).any():
        following_ms = trials["onset_ms"].shift(-1, fill_value=_after(last_ms))
        trials.loc[open_ended, "offset_ms"] = following_ms.clip(lower=trials["onset_ms"])
        warnings.append(f"Images without a duration ({open_ended.sum()}) last until the next.")
    if outside := ((trials["onset_ms"] > last_ms) | (trials["offset_ms"] < first_ms)).sum():
        warnings.append(
            f"{outside} of the {len(trials)} images in {files[-1].name} lie outside the samples. "
            "Check that its onsets and the sidecar's StartTime are in seconds."
        )
    if "reason" in trials and "sha256" in trials:
        trials = _as_exported(trials, warnings)
    return frame("trials", trials), messages, warnings


def in_trial(t_ms: ArrayLike, trials: pd.DataFrame) -> NDArray[np.intp]:
    """The row of the trial that each time lies in."""
    row = trials["onset_ms"].to_numpy().searchsorted(np.asarray(t_ms), "right") - 1
    return np.where(np.asarray(t_ms) < trials["offset_ms"].to_numpy()[row], row, NO_TRIAL)


def _as_exported(trials: pd.DataFrame, warnings: list[str]) -> pd.DataFrame:
    """In gazelab's own export, trials that are never analysed name no image, so none is scored."""
    never = trials["reason"].isin(["practice", "filler", "broken off"])
    by_rule = trials["reason"][~never & ~trials["reason"].isin(["", "simulated"])]
    if len(by_rule):
        warnings.append(
            f"The exported study left out {count(len(by_rule), 'trial')} by its rules "
            f"({some(by_rule.unique())}). To do the same, put those under [exclusion]."
        )
    names = [name for name in ("image", "stim_file") if name in trials]
    return trials.assign(**{name: trials[name].mask(never, "") for name in names})


def _read_rows(path: Path) -> tuple[Table, list[str]]:
    table, lines = read_tsv(path, "onset", "duration"), read_text(path).split("\n")
    short = [lines[number - 1].count("\t") < lines[0].count("\t") for number in table.cells.index]
    table.reject(short, "onset", "begins a row with too few cells. Complete the row.")
    unended = f"The last line of {path.name} has no end. Check that the file is whole."
    return table, [unended] * bool(lines[-1])


def _images(cells: pd.DataFrame) -> list[str]:
    """Each row's image by its file name. Sounds and films are not images."""
    files, names = cells.reindex(columns=["stim_file", "image"], fill_value="").to_numpy().T
    names = (re.split(r"[/\\]", file or name)[-1] for file, name in zip(files, names, strict=True))
    return [name if Path(name).suffix.lower() in SUFFIXES else "" for name in names]


def _after(t_ms: float) -> float:
    return float(np.nextafter(t_ms, np.inf))
