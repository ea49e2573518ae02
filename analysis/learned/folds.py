"""Which readout must not see which image."""

import numpy as np

from ...stimuli import InputError
from ..maps import Indices, Mask


def assign_folds(group_of: Indices, earlier: list[int | None], n_folds: int, seed: int) -> Indices:
    """Deal images into even folds at random, with each group of copies in one.

    An image with an ``earlier`` fold stays in it: every other readout has seen it already.
    """
    n_groups = group_of.max() + 1
    if n_groups < n_folds:
        raise InputError(
            f"Training needs at least {n_folds} different pictures with fixations, to test on "
            f"some that it did not fit. Among these {len(group_of)} images, copies and near copies "
            f"aside, there are {n_groups}. Add images."
        )
    folds = np.array([-1 if fold is None else fold for fold in earlier])
    sizes = np.bincount(folds[folds >= 0], minlength=n_folds)
    for group in np.random.default_rng(seed).permutation(n_groups):
        members = group_of == group
        free = members & (folds < 0)
        fold = folds[members].max() if (members & ~free).any() else sizes.argmin()
        folds[free] = fold
        sizes[fold] += free.sum()
    return folds


def may_see(fold: int, folds: Indices, group_of: Indices) -> Mask:
    """The images that a fold's readouts are fitted to. Earlier folds may have parted copies."""
    return ~np.isin(group_of, group_of[folds == fold])
