"""How well the fixation detectors agree with experts and trackers.

python benchmarks/detection.py LUND2013/img [TRACKER_FILE PX_PER_DEGREE]...

The folder holds a table for each recording, with t_ms, x_px, y_px, label_MN and label_RA.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from gazelab.recording import detect_fixations, read
from gazelab.recording.detection.adaptive import Adaptive, Tuning
from gazelab.stimuli import Screen

LUND_SCREEN = Screen(1024, 768, 38, 30, 67)
CODERS = ("MN", "RA")
METHODS = ("adaptive", "ivt", "ivt:window_ms=20", "idt")
# Reach, peak level, edge level and settling time. Longer settling would delay the onsets of an
# ideal eye by over 6 ms.
GRID = [Tuning(*row) for row in product((2, 4, 6), (5, 6, 7), (2, 2.5, 3), (0, 2))]


def lund_recordings(folder: Path) -> list[pd.DataFrame]:
    """Each has t_ms, x_deg, y_deg, and for each coder whether a sample is of a fixation."""
    recordings = []
    for rows in map(pd.read_csv, sorted(folder.glob("*.csv*"))):
        x_deg, y_deg = LUND_SCREEN.to_degrees(rows["x_px"], rows["y_px"])
        labels = {coder: rows[f"label_{coder}"] == 1 for coder in CODERS}
        recordings.append(rows[["t_ms"]].assign(x_deg=x_deg, y_deg=y_deg, **labels))
    return recordings


def degraded(recordings: list[pd.DataFrame], rate_hz: int, noise_deg: float) -> list[pd.DataFrame]:
    """The first sample at or after each tick of a slower clock, with Gaussian noise on each axis.

    Five clocks of different phase give five recordings of each.
    """
    rng, step_ms, found = np.random.default_rng(0), 1000 / rate_hz, []
    for rows, phase in product(recordings, np.arange(5) / 5):
        ticks = np.arange(phase * step_ms, rows["t_ms"].iloc[-1], step_ms)
        kept = rows.iloc[rows["t_ms"].searchsorted(ticks)].copy()
        kept[["x_deg", "y_deg"]] += rng.normal(0, noise_deg, (len(kept), 2))
        found.append(kept)
    return found


def within(t_ms: np.ndarray, onset_ms: pd.Series, offset_ms: pd.Series) -> np.ndarray:
    """Whether each time lies in one of these spans, which are in order."""
    return t_ms < np.append(-np.inf, offset_ms)[np.searchsorted(onset_ms, t_ms, "right")]


def detect(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    return detect_fixations(rows["t_ms"], rows["x_deg"], rows["y_deg"], method=method)


def counts(recordings: list[pd.DataFrame], method: str, coders: tuple = CODERS) -> np.ndarray:
    """Samples by recording, coder, our verdict and the coder's."""
    found = []
    for rows in recordings:
        fixations = detect(rows, method)
        ours = within(rows["t_ms"].to_numpy(), fixations["onset_ms"], fixations["offset_ms"])
        found.append([np.bincount(2 * ours + rows[coder], minlength=4) for coder in coders])
    return np.reshape(found, (len(recordings), len(coders), 2, 2))


def kappa(table: np.ndarray) -> np.ndarray:
    """Cohen's kappa of each 2×2 table in the last two axes."""
    shares = table / table.sum((-2, -1), keepdims=True)
    chance = (shares.sum(-1) * shares.sum(-2)).sum(-1)
    return (shares.trace(axis1=-2, axis2=-1) - chance) / (1 - chance)


def summary(tables: np.ndarray) -> dict[tuple[str, str], float]:
    both = {"pooled": kappa(tables.sum(0)), "by recording": kappa(tables).mean(0)}
    return {
        (how, coder): value
        for how, values in both.items()
        for coder, value in zip((*CODERS, "mean"), (*values, values.mean()), strict=True)
    }


def cross_validate(recordings: list[pd.DataFrame]) -> tuple[np.ndarray, list[Tuning]]:
    """Each recording's counts under the tuning that is best on the others, and those tunings."""
    tables = []
    for tuning in GRID:
        with patch.object(Adaptive, "tuning", tuning):
            tables.append(counts(recordings, "adaptive"))
    tables = np.array(tables)
    others = tables.sum(1, keepdims=True) - tables
    best = kappa(others).mean(-1).argmax(0)
    return tables[best, np.arange(len(recordings))], [GRID[i] for i in best]


def against_tracker(path: Path, px_per_degree: float) -> Iterator[tuple[tuple, dict]]:
    """One eye against the file's own fixations. 1000 Hz is also interpolated to 2000 Hz."""
    file = read(path)
    eye, samples = file.eyes[-1], file.samples
    own = file.fixations.query("eye == @eye")
    own = own[own["onset_ms"].between(*samples["t_ms"].iloc[[0, -1]])]
    t_ms = samples["t_ms"].to_numpy()
    gaze = {f"{axis}_deg": samples[f"{eye}_{axis}_px"] / px_per_degree for axis in "xy"}
    versions = {file.rate_hz: pd.DataFrame({"t_ms": t_ms, **gaze})}
    if file.rate_hz == 1000:
        rows = versions[1000]
        between = rows.rolling(2).mean()[rows["t_ms"].diff() == 1]
        versions[2000] = pd.concat([rows, between]).sort_values("t_ms")
    for rate_hz, rows in versions.items():
        spans = own["onset_ms"], own["onset_ms"] + own["duration_ms"]
        rows = rows.assign(tracker=within(rows["t_ms"].to_numpy(), *spans))
        table, ours = counts([rows], "adaptive", ("tracker",))[0, 0], detect(rows, "adaptive")
        figures = {"kappa": kappa(table), "agree %": 100 * table.trace() / table.sum()}
        yield (path.name, rate_hz), figures | {"tracker's": len(own), "ours": len(ours)}


def show(title: str, rows: dict) -> None:
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"{title}\n{table.round(3).to_string()}\n")


def main(folder: str, *trackers: str) -> None:
    recordings = lund_recordings(Path(folder))
    held_out, chosen = cross_validate(recordings)
    rows = {"adaptive, cross-validated": summary(held_out)}
    show("Kappa", rows | {method: summary(counts(recordings, method)) for method in METHODS})
    print(f"In use: {Adaptive.tuning}\nChosen in the folds:")
    print(*(f"{chosen.count(tuning)} × {tuning}" for tuning in dict.fromkeys(chosen)), sep="\n")

    rows = {}
    for rate_hz, noise_deg in product((120, 60), (0, 0.05, 0.1, 0.25)):
        slow = degraded(recordings, rate_hz, noise_deg)
        rows[rate_hz, noise_deg] = {m: summary(counts(slow, m))["pooled", "mean"] for m in METHODS}
    show("\nPooled kappa, by rate and added noise", rows)

    files = zip(map(Path, trackers[::2]), map(float, trackers[1::2]), strict=True)
    if rows := {key: row for file in files for key, row in against_tracker(*file)}:
        show("Against the tracker's own fixations", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
