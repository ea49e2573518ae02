"""What maps are scored against: one image's fixations, and their baselines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.geometry import Floats
from .maps import Indices, Map, Mask, checked_map, fixated_pixels, gaze_map

# A map of 0 at one fixation would lose infinitely many bits, so this share is spread evenly.
UNIFORM_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Gaze:
    """Pixels are indices into the flattened image. What a score needs may be absent.

    Attributes
    ----------
    weights, density
        The fixations' weights and their gaze map. Each sums to 1.
    other_pixels
        Where other images were fixated.
    baseline_bits
        What the baseline gains over a uniform density, at each fixation.
    region
        The pixels that count as fixated once the gaze map is thresholded.
    """

    pixels: Indices
    weights: Floats
    density: Floats
    other_pixels: Indices | None
    baseline_bits: Floats | None
    region: Mask | None


def prepare_gaze(
    x: ArrayLike,
    y: ArrayLike,
    shape: tuple[int, ...],
    sigma_px: ArrayLike,
    weights: ArrayLike | None = None,
    other_fixations: tuple[ArrayLike, ArrayLike] | Floats | None = None,
    baseline: ArrayLike | None = None,
    fixated_share: float | None = None,
) -> Gaze:
    """Do once what the scores of every map share. The arguments are those of ``score``."""
    rows, columns, shares = fixation_shares(x, y, shape, weights)
    density = gaze_map(x, y, shape, sigma_px, shares).ravel()
    other_pixels = bits = None
    if other_fixations is not None:
        if len(other_fixations) != 2 or not np.size(other_fixations[0]):
            raise InputError("other_fixations must be a pair (x, y), with at least one fixation.")
        other_x, other_y = other_fixations
        other_rows, other_columns, _ = fixated_pixels(other_x, other_y, shape, None)
        other_pixels = other_rows * shape[1] + other_columns
    if baseline is not None:
        prior = checked_map(baseline, "The baseline")
        if prior.min() < 0:
            raise InputError("The baseline has negative values. If it is a log density, take exp.")
        cells = (
            (2 * at + 1) * n // (2 * size)
            for at, n, size in zip((rows, columns), prior.shape, shape, strict=False)
        )
        bits = bits_over_uniform(prior[*cells], 0, float(prior.mean(dtype=float)))
    region = fixated_region(density, fixated_share)
    return Gaze(rows * shape[1] + columns, shares, density, other_pixels, bits, region)


def fixation_shares(
    x: ArrayLike, y: ArrayLike, shape: tuple[int, ...], weights: ArrayLike | None
) -> tuple[Indices, Indices, Floats]:
    """Each fixation's row, column and share of the weight."""
    rows, columns, given = fixated_pixels(x, y, shape, weights)
    if not given.sum() > 0:
        raise InputError("There are no fixations to score against. Give at least one.")
    return rows, columns, given / given.sum()


def fixated_region(density: Floats, share: float | None) -> Mask | None:
    """That share of the pixels where the gaze map is highest, less any that tie at its edge."""
    if share is None:
        return None
    require_share(share)
    rest = min(round((1 - share) * density.size), density.size - 1)
    return density > np.partition(density, rest - 1)[rest - 1]


def require_share(fixated_share: float) -> None:
    if not 0.001 <= fixated_share <= 0.9:
        raise InputError(
            f"A fixated share of {fixated_share} is out of range. Give 0.001 to 0.9, such as 0.2."
        )


def scaled_to_mean(values: Map, lowest: float, mean: float, target: float) -> Floats:
    """Some values of a map, once it is raised to zero if negative and given the mean ``target``."""
    floor = min(lowest, 0)
    if mean <= floor:
        return np.full(values.shape, target)
    raised = np.subtract(values, floor, dtype=float) if floor else values
    return np.multiply(raised, target / (mean - floor), dtype=float)


def bits_over_uniform(
    values: Map, lowest: float, mean: float, uniform_share: float = UNIFORM_SHARE
) -> Floats:
    return np.log2(scaled_to_mean(values, lowest, mean, 1 - uniform_share) + uniform_share)
