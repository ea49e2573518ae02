"""How well people predict each other, in the scores that models get."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from ..stimuli.geometry import Floats
from .gaze import UNIFORM_SHARE, Gaze, bits_over_uniform, fixated_region
from .maps import Indices, Mask, gaussian_profiles
from .scores import BETWEEN_MAPS, Comparison, area_under, efficiency, falling_levels

SEED = 0
SPLITS = 5
SIGMA_CELLS = 6  # gaze maps are smooth, so a grid this fine gives what the image's pixels give

_MapOf = Callable[[Mask], Floats]  # some fixations' part of the flattened gaze map


def human_ceiling(
    viewers: Indices,
    everyone: Gaze,
    shape: tuple[int, ...],
    sigmas_px: Floats,
    fixated_share: float | None,
) -> tuple[dict[str, float], dict[str, Floats]]:
    """One image's scores, and those of each fixation. With one viewer there are none.

    ``viewers`` numbers each fixation's viewer from 0. ``everyone`` lies on a grid of ``shape``.
    """
    if not viewers.any():
        return {}, {}
    map_of = _partial_maps(everyone, shape, sigmas_px)
    per_fixation = _each_by_the_others(viewers, everyone, map_of)
    # One curve through all fixations: AUC-Judd would run high on a single viewer's few.
    levels, hits = falling_levels(-per_fixation.pop("false"), everyone.weights)
    scores = {name: float(everyone.weights @ values) for name, values in per_fixation.items()}
    scores["auc_judd"] = area_under(-levels.astype(float), hits)
    scores |= _half_by_half(viewers, everyone, map_of, fixated_share)
    return scores | {"ef": efficiency(scores)}, per_fixation


def _partial_maps(everyone: Gaze, shape: tuple[int, ...], sigmas_px: Floats) -> _MapOf:
    """Each fixation's Gaussian is found once, since it enters many maps."""
    down, across = (np.empty((len(sigmas_px), n)) for n in shape)
    rows, columns = np.divmod(everyone.pixels, shape[1])
    for sigma_px in np.unique(sigmas_px):
        own = sigmas_px == sigma_px
        down[own] = gaussian_profiles(rows[own], shape[0], sigma_px)
        across[own] = gaussian_profiles(columns[own], shape[1], sigma_px)
    across *= everyone.weights[:, None]
    return lambda chosen: (down[chosen].T @ across[chosen]).ravel()


def _without_each(
    viewers: Indices, map_of: _MapOf, among: Indices, outside: Floats | float = 0
) -> Iterator[tuple[Mask, Floats]]:
    """The fixations of each viewer ``among`` these, and the map of all the others.

    Halving shares the sums between viewers. Subtracting a viewer from the whole would leave
    round-off where the others' map is zero, and so break its ties.
    """
    halves = np.array_split(among, 2)
    for half, rest in (halves, halves[::-1]):
        others = map_of((viewers >= rest[0]) & (viewers <= rest[-1]))
        others += outside
        if len(half) > 1:
            yield from _without_each(viewers, map_of, half, others)
        else:
            yield viewers == half[0], others


def _each_by_the_others(viewers: Indices, everyone: Gaze, map_of: _MapOf) -> dict[str, Floats]:
    """Each fixation's scores and false positive rate, on the map of the other viewers.

    These are the scores of ``Comparison``. It sorts a map's pixels and the other images'
    fixations, which for one viewer's few costs far more than counting does.
    """
    found = defaultdict[str, Floats](lambda: np.empty(len(viewers)))
    size, shuffled = everyone.density.size, everyone.other_pixels
    # Whole numbers of this size are exact in single precision.
    negatives = None if shuffled is None else np.bincount(shuffled, None, size).astype(np.float32)
    for own, values in _without_each(viewers, map_of, np.arange(viewers.max() + 1)):
        at, mean = values[everyone.pixels[own]], float(values.mean())
        for fixation, level in zip(np.flatnonzero(own), at, strict=True):
            below, at_most = values < level, values <= level
            n_below = np.count_nonzero(below)
            found["false"][fixation] = 1 - n_below / size
            found["auc"][fixation] = (n_below + np.count_nonzero(at_most)) / (2 * size)
            if shuffled is not None:
                twice = below.view(np.uint8) + at_most.view(np.uint8)
                found["sauc"][fixation] = float(negatives @ twice) / (2 * len(shuffled))
        found["nss"][own] = (at - mean) / (values.std() or np.inf)
        if everyone.baseline_bits is not None:
            found["ig"][own] = bits_over_uniform(at, 0, mean) - everyone.baseline_bits[own]
    return dict(found)


def _half_by_half(
    viewers: Indices, everyone: Gaze, map_of: _MapOf, fixated_share: float | None
) -> dict[str, float]:
    """Random halves of the viewers, each predicted by the other."""

    def gaze_of(chosen: Mask) -> Gaze:
        total = everyone.weights[chosen].sum()
        weights, density = everyone.weights[chosen] / total, map_of(chosen) / total
        region = fixated_region(density, fixated_share)
        return Gaze(everyone.pixels[chosen], weights, density, None, None, region)

    rng, n, found = np.random.default_rng(SEED), viewers.max() + 1, []
    for _ in range(SPLITS):
        first = rng.permutation(n)[viewers] < n // 2
        halves = gaze_of(first), gaze_of(~first)
        for seen, unseen in (halves, halves[::-1]):
            # A gaze map is zero far from its fixations, and KL would measure little but that.
            density = (1 - UNIFORM_SHARE) * seen.density + UNIFORM_SHARE / seen.density.size
            found.append(Comparison(density, unseen).scores(BETWEEN_MAPS))
    return {name: float(np.mean([scores[name] for scores in found])) for name in found[0]}
