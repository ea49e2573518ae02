"""How faithfully a replayed session stored its data set's viewer.

python benchmarks/replay.py STUDY/sessions/ID.h5 DATASET
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from gazelab.recording import Recording, read

WITHIN_DEG = 0.5
LONG_MS = 100


def fidelity(session: Path, dataset: Path) -> dict[str, float]:
    """Match stored to played fixations, one to one.

    Positions come from the data set's own table. The device's events give only the times at
    which each was played. A match overlaps in time and lies within half a degree.
    """
    recording = read(session)
    source = pd.read_csv(dataset / "fixations.csv", dtype={"participant": str})
    source = source[source["participant"] == recording.header.gaze_source.split()[1]]
    ends = recording.events.query("kind == 'fixation_end'")
    ends = ends.assign(start_ms=ends["t_ms"] - ends["duration_ms"])
    n_long = n_stored = n_spurious = 0
    errors_deg = []
    for trial in recording.trials.query("role == 'main'").to_dict("records"):
        times = ends[ends["start_ms"].between(trial["onset_ms"], trial["offset_ms"])]
        # A fixation of the image before can still begin in this one's first moments.
        cue_ms = _cue_ms(recording.events, trial["onset_ms"])
        times = times[times["start_ms"] > cue_ms]
        starts = times["start_ms"].to_numpy() - trial["onset_ms"]
        stops = np.minimum(times["t_ms"], trial["offset_ms"]).to_numpy() - trial["onset_ms"]
        played = source[source["image"] == trial["image"]].sort_values("index")[: len(times)]
        stored = recording.fixations.query(f"trial == {trial['trial']} and not before_onset")
        free = np.ones(len(stored), bool)
        for (x, y), start, stop in zip(played[["x", "y"]].to_numpy(), starts, stops, strict=True):
            off_deg = np.hypot(stored["x"] - x, stored["y"] - y).to_numpy() / trial["px_per_degree"]
            overlap = (stored["onset_ms"] < stop) & (
                stored["onset_ms"] + stored["duration_ms"] > start
            )
            matches = np.flatnonzero(free & overlap & (off_deg <= WITHIN_DEG))[:1]
            free[matches] = False
            if stop - start >= LONG_MS:
                n_long += 1
                errors_deg.extend(off_deg[matches])
        n_stored, n_spurious = n_stored + len(stored), n_spurious + free.sum()

    wanted_ms = json.loads(recording.header.settings_json)["protocol"]["duration_ms"]
    off_ms = (recording.trials["offset_ms"] - recording.trials["onset_ms"] - wanted_ms).abs()
    return {
        "trials": len(recording.trials),
        "samples": len(recording.samples),
        "samples_lost": samples_lost(recording),
        "played_100_ms_or_more": n_long,
        "recovered_percent": 100 * len(errors_deg) / n_long,
        "stored": n_stored,
        "spurious_percent": 100 * n_spurious / n_stored,
        "median_error_deg": float(np.median(errors_deg)),
        "median_duration_error_ms": off_ms.median(),
        "worst_duration_error_ms": off_ms.max(),
    }


def samples_lost(recording: Recording) -> int:
    """Holes in the replay device's even clock, from a phase's first onset to its last offset."""
    t_ms, step_ms, lost = recording.samples["t_ms"], 1000 / recording.header.rate_hz, 0
    for _, trials in recording.trials.groupby("phase"):
        first, last = trials["onset_ms"].min(), trials["offset_ms"].max()
        steps = np.diff([first - 1e-6, *t_ms[t_ms.between(first, last)], last + 1e-6])
        lost += int(np.maximum(np.ceil(steps / step_ms - 1e-3) - 1, 0).sum())
    return lost


def _cue_ms(events: pd.DataFrame, onset_ms: float) -> float:
    """When the eye set off for an image's first fixation."""
    moves = events[events["kind"].isin(["saccade_start", "blink_start"])]
    return moves["t_ms"][moves["t_ms"] >= onset_ms].min()


if __name__ == "__main__":
    for name, value in fidelity(Path(sys.argv[1]), Path(sys.argv[2])).items():
        print(f"{name:<26}{value:.6g}")
