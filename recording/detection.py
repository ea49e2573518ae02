"""Fixations from gaze samples, by a velocity threshold that follows the noise.

The threshold is a multiple of a median-based estimate of the noise, after Engbert and
Kliegl (2003), with separate levels for a saccade's peak and for its edges, after Nyström
and Holmqvist (2010).
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..stimuli import InputError
from ..stimuli.geometry import Floats

DETECTOR = "adaptive-velocity/1"

_WINDOW_MS = 6.0  # averaged on each side of a step
_RESOLVE_DEG, _MAX_WINDOW_MS, _CORE = 0.7, 50.0, 0.6  # for noisy data
_PEAK_SIGMAS, _MIN_PEAK_DEG_S = 5.0, 15.0
_EDGE_SIGMAS, _MIN_EDGE_DEG_S = 3.5, 10.0
_RAYLEIGH_MEDIAN = 1.1774  # the median speed of 2-D Gaussian noise, in its sigmas
_MAX_GAP_MS = 50.0  # shorter than any blink
_SAME_PLACE_DEG = 0.2

Indices = NDArray[np.intp]
Steps = NDArray[np.bool_]


def detect_fixations(
    t_ms: ArrayLike, x_deg: ArrayLike, y_deg: ArrayLike, *, min_duration_ms: float = 50.0
) -> pd.DataFrame:
    """Find the fixations in one eye's samples.

    Parameters
    ----------
    t_ms
        Sample times, rising. The clock may be uneven and may have gaps.
    x_deg, y_deg
        Gaze in degrees, NaN where it was lost.

    Returns
    -------
    DataFrame
        ``onset_ms`` (the first sample's time), ``offset_ms`` (the last sample's time plus
        one sample interval), and the mean position ``x_deg``, ``y_deg``.
    """
    t, x, y = (np.asarray(values, float) for values in (t_ms, x_deg, y_deg))
    if not (t.ndim == 1 and t.shape == x.shape == y.shape):
        raise InputError(
            "t_ms, x_deg and y_deg must be 1-D and equally long, "
            f"not {t.shape}, {x.shape}, {y.shape}."
        )
    if not (np.isfinite(t).all() and (np.diff(t) >= 0).all()):
        raise InputError("t_ms must be finite and must not fall. Sort the samples by time.")
    interval_ms = _interval_ms(t)
    seen = np.isfinite(x) & np.isfinite(y)
    t, x, y = t[seen], x[seen], y[seen]
    if len(t) < 2 or interval_ms == 0:
        return pd.DataFrame(columns=["onset_ms", "offset_ms", "x_deg", "y_deg"], dtype=float)

    # From here on, step i lies between samples i and i + 1.
    sums = [np.concatenate([[0.0], np.cumsum(values)]) for values in (t - t[0], x, y)]
    gap = np.diff(t) > _MAX_GAP_MS + interval_ms
    first, last = _runs(~(_saccade_steps(sums, gap, interval_ms) | gap))
    # Pauses inside a saccade or its wobble are too short to be part of a fixation.
    settled = t[last] - t[first] + interval_ms >= min_duration_ms / 2
    first, last = first[settled], last[settled]

    def centres() -> list[Floats]:
        return [(total[last + 1] - total[first]) / (last + 1 - first) for total in sums[1:]]

    # A spike of noise splits a fixation into two at the same place.
    near = np.hypot(*np.diff(centres())) < _SAME_PLACE_DEG
    joined = np.flatnonzero(near & (t[first[1:]] - t[last[:-1]] <= _MAX_GAP_MS))
    first, last = np.delete(first, joined + 1), np.delete(last, joined)
    centre_x, centre_y = centres()
    found = pd.DataFrame(
        {
            "onset_ms": t[first],
            "offset_ms": np.minimum(t[last] + interval_ms, np.append(t, np.inf)[last + 1]),
            "x_deg": centre_x,
            "y_deg": centre_y,
        }
    )
    return found[found["offset_ms"] - found["onset_ms"] >= min_duration_ms].reset_index(drop=True)


def _interval_ms(t: Floats) -> float:
    """The typical sample interval, taken over four steps in case rounded stamps repeat."""
    steps = min(4, len(t) - 1)
    return float(np.median(t[steps:] - t[:-steps])) / steps if steps > 0 else 0.0


def _speed_deg_s(sums: list[Floats], gap: Steps, n: int, interval_ms: float) -> Floats:
    """Each step's speed, from the means of up to ``n`` samples either side, short of any gap."""
    after = np.arange(1, len(gap) + 1)
    bounds = np.concatenate([[0], after[gap], [len(gap) + 1]])
    stretch = np.cumsum(gap)
    start = np.maximum(after - n, bounds[stretch - gap])
    stop = np.minimum(after + n, bounds[stretch + 1])
    dt, dx, dy = (
        (total[stop] - total[1:-1]) / (stop - after)
        - (total[1:-1] - total[start]) / (after - start)
        for total in sums
    )
    return np.sqrt(dx * dx + dy * dy) / np.maximum(dt, interval_ms / 2) * 1000


def _saccade_steps(sums: list[Floats], gap: Steps, interval_ms: float) -> Steps:
    """Steps in a run above the edge level that also reaches the peak level."""
    usual = max(1, round(_WINDOW_MS / interval_ms))
    speed = _speed_deg_s(sums, gap, usual, interval_ms)
    sigma = float(np.median(speed)) / _RAYLEIGH_MEDIAN
    # Noise would hide saccades below this size. Averaging n times as long divides it by √n.
    hidden_deg = _PEAK_SIGMAS * sigma * usual * interval_ms / 1000
    wide = min(round(usual * (hidden_deg / _RESOLVE_DEG) ** 2), round(_MAX_WINDOW_MS / interval_ms))
    if wide > usual:
        speed = _speed_deg_s(sums, gap, wide, interval_ms)
        sigma = float(np.median(speed)) / _RAYLEIGH_MEDIAN
    fast = speed > max(_EDGE_SIGMAS * sigma, _MIN_EDGE_DEG_S * (wide <= usual))
    run = np.cumsum(~fast)
    peak = np.maximum.reduceat(speed * fast, np.flatnonzero(np.diff(run, prepend=-1)))[run - run[0]]
    if wide > usual:  # the window smears a saccade into its neighbours, so only its core counts
        return fast & (peak > _PEAK_SIGMAS * sigma) & (speed >= _CORE * peak)
    return fast & (peak > max(_PEAK_SIGMAS * sigma, _MIN_PEAK_DEG_S))


def _runs(still: Steps) -> tuple[Indices, Indices]:
    """The first and last sample of each run of still steps."""
    edges = np.flatnonzero(np.diff(still, prepend=False, append=False))
    return edges[::2], edges[1::2]
