"""How well a saliency map predicts fixations.

Definitions follow Bylinskii et al. (2019), "What do different evaluation metrics tell us
about saliency models?", and are spelled out in docs/scores.md.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.geometry import Floats
from .gaze import (
    UNIFORM_SHARE,
    Gaze,
    bits_over_uniform,
    fixation_shares,
    prepare_gaze,
    scaled_to_mean,
)
from .maps import Map, checked_map

_EPSILON = 2.2204e-16
_BLOCK = 2**15  # pixels; sums over blocks stay in the processor's cache


class Comparison:
    """A map held against gaze. Each score is a method, which gives None if it lacks its input."""

    def __init__(self, values: Map, gaze: Gaze, density: bool = False) -> None:
        self.uniform_share = 0 if density else UNIFORM_SHARE
        self.gaze, self.values = gaze, values.ravel()
        self.at_fixations = self.values[gaze.pixels]
        self.sorted = np.sort(self.values)
        self.lowest = float(self.sorted[0])
        if self.lowest == self.sorted[-1]:  # round-off must not give a flat map a spread
            self.mean, self.norm = self.lowest, 0.0
        else:
            self.mean = float(self.values.mean(dtype=float))
            self.norm = self._sum(lambda values, _: (off := self._centred(values)) @ off) ** 0.5
        self.per_fixation = dict(self._per_fixation())

    def roc(self) -> tuple[Floats, Floats]:
        return _roc(self.at_fixations, self.gaze.weights, self.sorted)

    def auc_judd(self) -> float:
        levels, hits = falling_levels(self.at_fixations, self.gaze.weights)
        fixated = np.sort(self.values[np.unique(self.gaze.pixels)])
        below = np.searchsorted(self.sorted, levels) - np.searchsorted(fixated, levels)
        return area_under(1 - below / max(self.values.size - len(fixated), 1), hits)

    def auc_thresholded(self) -> float | None:
        if self.gaze.region is None:
            return None
        if not (inside := np.sort(self.values[self.gaze.region])).size:
            return 0.5
        # Among themselves, the pixels inside win half of their comparisons.
        share = inside.size / self.values.size
        return float((_percentiles(inside, self.sorted).mean() - share / 2) / (1 - share))

    def cc(self) -> float:
        density = self.gaze.density
        scale = self.norm * float(np.sqrt(max(density @ density - 1 / density.size, 0)))
        return (
            self._sum(lambda values, gaze: self._centred(values) @ gaze) / scale if scale else 0.0
        )

    def sim(self) -> float:
        return self._sum(lambda values, gaze: np.minimum(self._density(values), gaze).sum())

    def kl(self) -> float:
        def divergence(values: Map, gaze: Floats) -> Floats:
            # Single precision makes the division and the logarithm several times faster.
            ratio = gaze.astype(np.float32) / (self._density(values).astype(np.float32) + _EPSILON)
            return np.log(ratio + _EPSILON).astype(float) @ gaze

        return self._sum(divergence)

    def scores(self, names: Iterable[str] | None = None) -> dict[str, float]:
        found = {name: SCORES[name](self) for name in names or SCORES}
        return {name: value for name, value in found.items() if value is not None}

    def mean_over_fixations(self, name: str) -> float | None:
        values = self.per_fixation.get(name)
        return None if values is None else float(self.gaze.weights @ values)

    def _per_fixation(self) -> Iterator[tuple[str, Floats]]:
        """The scores that are a mean over fixations, before that mean is taken."""
        values, gaze = self.at_fixations, self.gaze
        yield "auc", _percentiles(values, self.sorted)
        if gaze.other_pixels is not None:
            yield "sauc", _percentiles(values, np.sort(self.values[gaze.other_pixels]))
        yield "nss", self._centred(values) * (self.values.size**0.5 / (self.norm or np.inf))
        if gaze.baseline_bits is not None:
            bits = bits_over_uniform(values, self.lowest, self.mean, self.uniform_share)
            yield "ig", bits - gaze.baseline_bits

    def _centred(self, values: Map) -> Floats:
        return np.subtract(values, self.mean, dtype=float)

    def _density(self, values: Map) -> Floats:
        return scaled_to_mean(values, self.lowest, self.mean, 1 / self.values.size)

    def _sum(self, term: Callable[[Map, Floats], Any]) -> float:
        """Add up ``term(map, gaze map)`` over the image."""
        blocks = (slice(start, start + _BLOCK) for start in range(0, self.values.size, _BLOCK))
        return float(sum(term(self.values[at], self.gaze.density[at]) for at in blocks))


SCORES: dict[str, Callable[[Comparison], float | None]] = {
    "auc": methodcaller("mean_over_fixations", "auc"),
    "auc_judd": Comparison.auc_judd,
    "sauc": methodcaller("mean_over_fixations", "sauc"),
    "nss": methodcaller("mean_over_fixations", "nss"),
    "cc": Comparison.cc,
    "sim": Comparison.sim,
    "kl": Comparison.kl,
    "ig": methodcaller("mean_over_fixations", "ig"),
    "auc_thresholded": Comparison.auc_thresholded,
}
AT_FIXATIONS = ("auc", "sauc", "nss", "ig")
BETWEEN_MAPS = ("cc", "sim", "kl", "auc_thresholded")


def score(
    saliency_map: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    sigma_px: ArrayLike,
    weights: ArrayLike | None = None,
    other_fixations: tuple[ArrayLike, ArrayLike] | Floats | None = None,
    baseline: ArrayLike | None = None,
    fixated_share: float | None = None,
    density: bool = False,
) -> dict[str, float]:
    """Score an (H, W) map against fixations in its pixels.

    Parameters
    ----------
    sigma_px
        The Gaussian of the gaze map that ``cc``, ``sim`` and ``kl`` compare with.
    weights
        Such as durations. By default each fixation counts once.
    other_fixations
        (x, y) of fixations on other images, rescaled to this one. Adds ``sauc``.
    baseline
        A map of the centre bias, of any size. Adds ``ig``, in bits per fixation.
    fixated_share
        The share of the image, such as 0.2, where the gaze map is highest and which counts
        as fixated. Adds ``auc_thresholded``.
    density
        The map is in proportion to a density, as a learned model's is. ``ig`` then takes it as
        it is, without a uniform share.

    Returns
    -------
    dict
        ``auc``, ``auc_judd``, ``nss``, ``cc``, ``sim``, ``kl``, and those added.
    """
    values = checked_map(saliency_map)
    if density and values.min() <= 0:
        raise InputError("A density must be above zero everywhere. Leave out density=True.")
    extras = (other_fixations, baseline, fixated_share)
    gaze = prepare_gaze(x, y, values.shape, sigma_px, weights, *extras)
    return Comparison(values, gaze, density).scores()


def efficiency(scores: Mapping[str, Any]) -> Any:
    """Ef of Nascimento et al., from one image's ``auc``, ``cc`` and ``nss``, or arrays of them."""
    return (abs(2 * scores["auc"] - 1) + abs(scores["cc"])) / 2 * scores["nss"]


def roc_curve(
    saliency_map: ArrayLike, x: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """False and true positive rates of the curve whose area is ``auc``."""
    values = checked_map(saliency_map)
    rows, columns, shares = fixation_shares(x, y, values.shape, weights)
    return _roc(values[rows, columns], shares, np.sort(values, axis=None))


def _roc(at_fixations: Map, weights: Floats, among_sorted: Map) -> tuple[Floats, Floats]:
    """False and true positive rates at the curve's corners. Ties make a sloping line."""
    levels, hits = falling_levels(at_fixations, weights)
    below = [among_sorted.searchsorted(levels, side) for side in ("right", "left")]
    false = 1 - np.column_stack(below).ravel() / among_sorted.size
    true = np.column_stack([np.r_[0, hits[:-1]], hits]).ravel()
    return np.r_[0, false, 1], np.r_[0, true, 1]


def falling_levels(at_fixations: Map, weights: Floats) -> tuple[Map, Floats]:
    """The values at fixations, falling, and the share of fixations at or above each."""
    levels, level_of = np.unique(at_fixations, return_inverse=True)
    return levels[::-1], np.cumsum(np.bincount(level_of, weights)[::-1], dtype=float)


def area_under(false: Floats, true: Floats) -> float:
    return float(np.trapezoid(np.r_[0, true, 1], np.r_[0, false, 1]))


def _percentiles(values: Map, among_sorted: Map) -> Floats:
    """The share of ``among_sorted`` below each value, with ties counted as half."""
    ranks = among_sorted.searchsorted(values, "left") + among_sorted.searchsorted(values, "right")
    return ranks / (2 * among_sorted.size)
