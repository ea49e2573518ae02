"""How well a saliency map predicts fixations.

Definitions follow Bylinskii et al. (2019), "What do different evaluation metrics tell us
about saliency models?", and are spelled out in docs/scores.md.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.geometry import Floats
from .maps import Map, fixated_pixels, gaze_map

_EPSILON = 2.2204e-16


class Gaze:
    """One image's fixations, with what the scores of every map share."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        shape: tuple[int, ...],
        sigma_px: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> None:
        self.rows, self.columns, weights = fixated_pixels(x, y, shape, weights)
        if not weights.sum() > 0:
            raise InputError("There are no fixations to score against. Give at least one.")
        self.weights = weights / weights.sum()
        density = gaze_map(x, y, shape, sigma_px, self.weights).ravel()
        self.density = density
        self.spread = float(np.sqrt(max(density @ density - 1 / density.size, 0)))
        self.seen = np.flatnonzero(density)
        self.seen_density = density[self.seen]


@dataclass(frozen=True, eq=False)
class Comparison:
    """A map held against gaze. Each score is a method."""

    values: Map
    gaze: Gaze

    @cached_property
    def _at_fixations(self) -> Map:
        return self.values[self.gaze.rows, self.gaze.columns]

    @cached_property
    def _sorted(self) -> Map:
        return np.sort(self.values, axis=None)

    @cached_property
    def _centred(self) -> tuple[Floats, float, float]:
        """The pixels less their mean, that mean, and their norm."""
        mean = float(self.values.mean(dtype=float))
        centred = np.subtract(self.values.ravel(), mean, dtype=float)
        flat = self._sorted[0] == self._sorted[-1]
        return centred, mean, 0.0 if flat else float(np.sqrt(centred @ centred))

    @cached_property
    def _density(self) -> Floats:
        """The map as a distribution, where the gaze map is above zero."""
        low = min(float(self._sorted[0]), 0)
        total = (self._centred[1] - low) * self.values.size
        if total <= 0:
            return np.full(len(self.gaze.seen), 1 / self.values.size)
        return (self.values.ravel()[self.gaze.seen].astype(float) - low) / total

    @cached_property
    def _levels(self) -> tuple[Map, Floats]:
        """The values at fixations, falling, and the share of fixations at or above each."""
        levels, level_of = np.unique(self._at_fixations, return_inverse=True)
        return levels[::-1], np.cumsum(np.bincount(level_of, self.gaze.weights)[::-1], dtype=float)

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates at the curve's corners. Ties make a sloping line."""
        levels, hits = self._levels
        above, at_least = (
            1 - np.searchsorted(self._sorted, levels, side) / self.values.size
            for side in ("right", "left")
        )
        false = np.column_stack([above, at_least]).ravel()
        true = np.column_stack([np.r_[0, hits[:-1]], hits]).ravel()
        return np.r_[0, false, 1], np.r_[0, true, 1]

    def auc(self) -> float:
        false, true = self.roc()
        return float(np.trapezoid(true, false))

    def auc_judd(self) -> float:
        levels, hits = self._levels
        pixels = np.unique(
            np.ravel_multi_index((self.gaze.rows, self.gaze.columns), self.values.shape)
        )
        fixated = np.sort(self.values.ravel()[pixels])
        below = np.searchsorted(self._sorted, levels) - np.searchsorted(fixated, levels)
        false = 1 - below / max(self.values.size - len(fixated), 1)
        return float(np.trapezoid(np.r_[0, hits, 1], np.r_[0, false, 1]))

    def nss(self) -> float:
        _, mean, norm = self._centred
        above = float(self.gaze.weights @ self._at_fixations.astype(float)) - mean
        return above * self.values.size**0.5 / norm if norm else 0.0

    def cc(self) -> float:
        centred, _, norm = self._centred
        scale = norm * self.gaze.spread
        return float(centred @ self.gaze.density) / scale if scale else 0.0

    def sim(self) -> float:
        return float(np.minimum(self._density, self.gaze.seen_density).sum())

    def kl(self) -> float:
        gaze = self.gaze.seen_density
        return float(gaze @ np.log(_EPSILON + gaze / (self._density + _EPSILON)))

    def scores(self) -> dict[str, float]:
        return {name: method(self) for name, method in SCORES.items()}


SCORES = {
    "auc": Comparison.auc,
    "auc_judd": Comparison.auc_judd,
    "nss": Comparison.nss,
    "cc": Comparison.cc,
    "sim": Comparison.sim,
    "kl": Comparison.kl,
}


def score(
    saliency_map: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    sigma_px: ArrayLike,
    weights: ArrayLike | None = None,
) -> dict[str, float]:
    """Score an (H, W) map against fixations in its pixels.

    Parameters
    ----------
    sigma_px
        The Gaussian of the gaze map that ``cc``, ``sim`` and ``kl`` compare with.
    weights
        Such as durations. By default each fixation counts once.

    Returns
    -------
    dict
        ``auc``, ``auc_judd``, ``nss``, ``cc``, ``sim`` and ``kl``.
    """
    values = _checked(saliency_map)
    return Comparison(values, Gaze(x, y, values.shape, sigma_px, weights)).scores()


def roc_curve(
    saliency_map: ArrayLike, x: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """False and true positive rates of the curve whose area is ``auc``."""
    values = _checked(saliency_map)
    return Comparison(values, Gaze(x, y, values.shape, 1, weights)).roc()


def _checked(saliency_map: ArrayLike) -> Map:
    values = np.asarray(saliency_map)
    if values.ndim != 2 or not values.size:
        raise InputError(f"A saliency map must have shape (H, W), not {values.shape}.")
    if not np.isfinite(values).all():
        raise InputError("The saliency map holds NaN or infinity. Replace those values.")
    return values if values.dtype == np.float32 else values.astype(float, copy=False)
