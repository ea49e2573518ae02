"""A session's quality. The operator's screen, the reports and the exclusions all read it here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..stimuli.geometry import Floats
from .pages import degrees, percent
from .session import Recording

MEASURES = ["accuracy_deg", "rms_deg", "sd_deg", "loss"]
# Why a validation was made: to judge a new calibration, or to measure its drift.
AFTER_CALIBRATION, DRIFT = "calibration", "drift"


@dataclass(frozen=True)
class Quality:
    """One eye's means over validation targets. A target without gaze counts in ``loss`` alone."""

    accuracy_deg: float
    rms_deg: float
    sd_deg: float
    loss: float

    @classmethod
    def of(cls, points: pd.DataFrame) -> "Quality":
        return cls(*(float(points[name].mean()) for name in MEASURES))

    def __str__(self) -> str:
        if np.isnan(self.accuracy_deg):
            return "no gaze was measured"
        return (
            f"accuracy {degrees(self.accuracy_deg)}, precision {degrees(self.rms_deg)} RMS and "
            f"{degrees(self.sd_deg)} SD, data loss {percent(self.loss)}"
        )


def measured_rate_hz(t_ms: ArrayLike) -> float | None:
    """The rate of samples at these times, leaving out gaps. Stamps may be rounded, or repeat."""
    steps = np.diff(np.asarray(t_ms, float)[:200_000])
    if not (forward := steps[steps > 0]).size:
        return None
    repeats = np.diff(np.flatnonzero(np.r_[True, steps != 0, True]))
    step_ms = forward[forward < 1.6 * np.median(forward)].mean()
    # At 2000 Hz whole milliseconds come twice, and a single one means that a sample was lost.
    paired = step_ms == 1 and (repeats == 2).mean() > 0.3
    return round(float(1000 / step_ms * (2 if paired else repeats.mean())), 1)


def share_lost(n_seen: Floats | float, span_ms: Floats | float, rate_hz: float) -> Floats:
    """The share of due samples that never came or had no gaze. One may fall outside the span."""
    due = np.maximum(np.floor(np.asarray(span_ms) * rate_hz / 1000), 1)
    return np.where(np.asarray(n_seen) > 0, np.clip(1 - n_seen / due, 0, 1), 1.0)


def trial_loss(recording: Recording) -> Floats:
    """Each trial's data loss in the eye that it uses. Samples must be in order."""
    trials, loss = recording.trials, np.ones(len(recording.trials))
    for eye, rows in trials.groupby("eye").indices.items():
        t_ms = recording.samples["t_ms"][recording.samples[f"{eye}_x_px"].notna()].to_numpy()
        onset, offset = trials[["onset_ms", "offset_ms"]].to_numpy()[rows].T
        n_seen = (np.searchsorted(t_ms, offset) - np.searchsorted(t_ms, onset)).astype(float)
        loss[rows] = share_lost(n_seen, offset - onset, recording.header.rate_hz)
    return loss


def main_trials(recording: Recording) -> pd.DataFrame:
    """The trials that can be analysed: no practice, no filler, and none that broke off."""
    trials = recording.trials
    return trials[(trials["role"] == "main").to_numpy() & trials["complete"].to_numpy()]


def validation_table(recording: Recording) -> pd.DataFrame:
    """A row for each validation, of the eye that its calibration was for."""
    attempts = recording.calibrations[["calibration", "eye", "accepted", "problems"]]
    points = recording.validations.merge(attempts, on=["calibration", "eye"])
    keys = ["validation", "calibration", "phase", "purpose", "eye", "accepted", "problems"]
    return points.groupby(keys, as_index=False)[MEASURES].mean()


def trial_accuracy(recording: Recording, purpose: str) -> pd.Series:
    """For each main trial, its calibration's accuracy at that validation. NaN if there was none.

    A validation that saw no gaze counts as infinitely bad.
    """
    rows = validation_table(recording)
    rows = rows[rows["purpose"] == purpose]
    worst = rows["accuracy_deg"].fillna(np.inf).groupby(rows["calibration"]).max()
    return main_trials(recording)["calibration"].map(worst)


@dataclass(frozen=True)
class SessionQuality:
    """Means over a session's main trials."""

    n_trials: int
    n_planned: int
    at_calibration: Quality
    at_phase_end: Quality
    loss: float
    n_late: int
    n_repeated: int

    @classmethod
    def of(cls, recording: Recording) -> "SessionQuality":
        trials, validations = main_trials(recording), validation_table(recording)
        in_force = trials[["calibration"]].merge(validations, on="calibration")

        return cls(
            n_trials=len(trials),
            n_planned=int((recording.plan["role"] == "main").sum()),
            at_calibration=Quality.of(in_force[in_force["purpose"] == AFTER_CALIBRATION]),
            at_phase_end=Quality.of(in_force[in_force["purpose"] == DRIFT]),
            loss=float(trials["loss"].mean()),
            n_late=int(trials["late"].sum()),
            n_repeated=int(trials["repeated"].sum()),
        )
