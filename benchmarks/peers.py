"""The same jobs by other libraries. Each imports its library, which need not be installed."""

from pathlib import Path

import numpy as np
import pandas as pd
from gazelab.recording import read
from inputs import Viewing
from scipy.ndimage import gaussian_filter


def pysaliency_gaze_map(seen: Viewing) -> np.ndarray:
    return gaussian_filter(_counts(seen), seen.sigma_px)


def pysaliency_scores(seen: Viewing) -> dict[str, float]:
    """Its functions without its model classes, which would add hashing and caching."""
    from pysaliency import metrics
    from pysaliency.roc import general_roc

    (x, y), (other_x, other_y) = seen.own.astype(int), seen.others.astype(int)
    values, counts = seen.values.astype(float), _counts(seen)
    gaze, fixated = gaussian_filter(counts, seen.sigma_px), values[y, x]
    return {
        "auc": general_roc(fixated, values.ravel(), judd=0)[0],
        "auc_judd": general_roc(fixated, values[counts == 0], judd=1)[0],
        "sauc": general_roc(fixated, values[other_y, other_x], judd=0)[0],
        "nss": metrics.NSS(values, x, y).mean(),
        "cc": metrics.CC(values, gaze),
        "sim": metrics.SIM(values, gaze),
        "kl": metrics.MIT_KLDiv(values, gaze),
    }


def pysaliency_roc(seen: Viewing) -> object:
    from pysaliency.roc import general_roc

    (x, y), values = seen.own.astype(int), seen.values.astype(float)
    return general_roc(values[y, x], values.ravel(), judd=0)


def _counts(seen: Viewing) -> np.ndarray:
    from pysaliency.numba_utils import fill_fixation_map

    counts = np.zeros(seen.values.shape)
    fill_fixation_map(counts, seen.own[::-1].T.astype(int))
    return counts


def mne_read(path: Path) -> object:
    from mne.io import read_raw_eyelink

    return read_raw_eyelink(path, verbose="error")


def pymovements_read(path: Path) -> object:
    from pymovements import gaze

    return (gaze.from_asc if path.suffix == ".asc" else gaze.from_begaze)(path)


def pymovements_ivt(gaze: np.ndarray) -> object:
    """With gazelab's default threshold and shortest fixation."""
    from pymovements.events import ivt

    t_ms, degrees = gaze[0], gaze[1:].T
    velocities = np.gradient(degrees, (t_ms[1] - t_ms[0]) / 1000, axis=0)
    return ivt(velocities, timesteps=t_ms.astype(int), minimum_duration=50, velocity_threshold=30)


def pymovements_idt(gaze: np.ndarray) -> object:
    from pymovements.events import idt

    return idt(gaze[1:].T, timesteps=gaze[0].astype(int), minimum_duration=100)


def pandas_export(study: Path) -> None:
    """The stored samples alone, which is less than an export writes."""
    for path in (study / "sessions").glob("*.h5"):
        pd.DataFrame.to_csv(read(path).samples, "samples.csv", index=False)
