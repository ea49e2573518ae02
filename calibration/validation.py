"""Accuracy, precision and data loss at known targets, the same for every tracker."""

import numpy as np
import pandas as pd

from ..recording.pages import degrees, percent
from ..recording.quality import Quality, measured_rate_hz, share_lost
from ..recording.session import EYES, Eye
from ..stimuli import Screen
from ..stimuli.geometry import Floats, Point
from ..stimuli.settings import CalibrationSettings

_MIN_SAMPLES = 3


def measure_targets(
    targets: pd.DataFrame, samples: pd.DataFrame, screen: Screen, rate_hz: float
) -> pd.DataFrame:
    """A row for each target and eye, from the second half of its time, when the eye has settled.

    Parameters
    ----------
    targets
        ``onset_ms``, ``offset_ms``, ``target_x_px`` and ``target_y_px``.

    Returns
    -------
    DataFrame
        Those columns, ``eye``, the median gaze, ``accuracy_deg`` (from it to the target),
        ``rms_deg`` (between successive samples), ``sd_deg`` (about their mean) and ``loss``.
        Where the eye was not seen, ``loss`` is 1 and the rest are NaN.
    """
    rows = []
    for target in targets.to_dict("records"):
        start_ms, end_ms = (target["onset_ms"] + target["offset_ms"]) / 2, target["offset_ms"]
        window = samples[samples["t_ms"].between(start_ms, end_ms)]
        for eye in EYES:
            gaze_px = window[[f"{eye}_x_px", f"{eye}_y_px"]].to_numpy(float)
            n_seen = float(np.isfinite(gaze_px[:, 0]).sum())
            measures = _measure(gaze_px, (target["target_x_px"], target["target_y_px"]), screen)
            loss = float(share_lost(n_seen, end_ms - start_ms, rate_hz))
            rows.append({**target, "eye": eye, **measures, "loss": loss})
    return pd.DataFrame(rows)


def gaze_error_deg(samples: pd.DataFrame, eye: Eye, target_px: Point, screen: Screen) -> float:
    """How far the median gaze lies from a target. NaN unless most samples have gaze."""
    gaze_px = samples[[f"{eye}_x_px", f"{eye}_y_px"]].to_numpy(float)
    if np.isfinite(gaze_px[:, 0]).sum() <= len(gaze_px) / 2:
        return np.nan
    return _measure(gaze_px, target_px, screen)["accuracy_deg"]


def limit_problems(points: pd.DataFrame, limits: CalibrationSettings) -> list[str]:
    """How one eye's validation misses the study's limits."""
    quality, unseen = Quality.of(points), int(points["accuracy_deg"].isna().sum())
    checks = {
        f"no gaze at {unseen} of {len(points)} targets": unseen > 0,
        f"accuracy over {degrees(limits.max_accuracy_deg)}": (
            quality.accuracy_deg > limits.max_accuracy_deg
        ),
        f"precision over {degrees(limits.max_precision_deg)} RMS": (
            quality.rms_deg > limits.max_precision_deg
        ),
        f"data loss over {percent(limits.max_loss)}": quality.loss > limits.max_loss,
    }
    return [problem for problem, found in checks.items() if found]


def eyes_averaged(samples: pd.DataFrame) -> bool:
    """Whether the tracker sends one position for both eyes, which two real eyes never share."""
    both = samples[["left_x_px", "left_y_px", "right_x_px", "right_y_px"]].dropna().to_numpy()
    return len(both) >= 20 and bool((both[:, :2] == both[:, 2:]).all(axis=1).mean() > 0.95)


def arrival_rate_hz(samples: pd.DataFrame) -> float:
    """The rate of samples that may have come out of order. NaN if there are too few."""
    stamps_ms = samples["tracker_ms"].sort_values()
    return (stamps_ms.nunique() >= 10 and measured_rate_hz(stamps_ms)) or np.nan


def _measure(gaze_px: Floats, target_px: Point, screen: Screen) -> dict[str, float]:
    gaze = np.column_stack(screen.to_degrees(*gaze_px.T))
    seen = gaze[np.isfinite(gaze[:, 0])]
    if len(seen) < _MIN_SAMPLES:
        return dict.fromkeys(
            ["gaze_x_px", "gaze_y_px", "accuracy_deg", "rms_deg", "sd_deg"], np.nan
        )
    centre = np.median(seen, axis=0)
    x_px, y_px = screen.to_pixels(*centre)
    steps = (np.diff(gaze, axis=0) ** 2).sum(axis=1)  # NaN across lost samples
    steps = steps[np.isfinite(steps)]
    return {
        "gaze_x_px": float(x_px),
        "gaze_y_px": float(y_px),
        "accuracy_deg": float(np.linalg.norm(centre - screen.to_degrees(*target_px))),
        "rms_deg": float(np.sqrt(steps.mean())) if len(steps) else np.nan,
        "sd_deg": float(np.sqrt(seen.var(axis=0, ddof=1).sum())),
    }
