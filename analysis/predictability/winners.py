"""Which method does best on which images, and where adding the centre starts to help."""

from functools import partial

import numpy as np
import pandas as pd

from ...stimuli.geometry import Floats
from ..selector import METHODS, MODELS
from .sample import MIN_SORTED, Sample, easiest_first, factor, levels, tested, tested_r

# What images can be sorted by. Only F holds the two scores whose difference is the gain.
ORDERS = {
    "f": "F",
    "f_of_others": "F of the other seven",
    "human_nss": "viewers' agreement",
    "low_entropy": "low entropy",
}


def is_best(ef: Floats) -> Floats:
    """1 for each image's best method, and 0 for the rest."""
    return np.eye(ef.shape[-1])[ef.argmax(axis=-1)]


def centre_gain(ef: Floats) -> Floats:
    """Each model's Ef with the centre, less that without."""
    return ef[..., 4:8] - ef[..., :4]


def winners(sample: Sample, features: pd.DataFrame) -> pd.DataFrame:
    """A row for each method: how often it is the best, and how its Ef goes with entropy."""
    counts = is_best(sample.ef.to_numpy()).sum(axis=0).astype(int)
    shares = tested(sample.means(is_best), "share_best").iloc[:, :3].clip(0, 1)
    entropy = tested_r(sample.correlations(np.asarray, features[["entropy"]]), "r_entropy")
    return pd.concat([pd.DataFrame({"model": METHODS, "n_best": counts}), shares, entropy], axis=1)


def profiles(sample: Sample, features: pd.DataFrame) -> pd.DataFrame:
    """Each feature on the images that a method wins: its mean, and its mean percentile less 50."""
    best, tables = sample.ef.idxmax(axis=1), []
    percentiles = 100 * (features.rank() - 0.5) / len(features) - 50
    for method in METHODS:
        won = best == method
        shift = tested(sample.means(percentiles.where(won, axis=0)), "shift")
        about = {"model": method, "n_images": won.sum(), "feature": features.columns}
        means = features[won].mean().to_numpy()
        tables.append(pd.DataFrame(about | {"mean": means}).join(shift))
    return pd.concat(tables, ignore_index=True)


def by_difficulty(sample: Sample) -> pd.DataFrame:
    """Each method's Ef, and its lead over the centre, on easy, middling and hard images."""
    tables = []
    for level, mask in levels(factor(sample.ef.to_numpy())).items():
        lead = sample.means(lambda ef, mask=mask: (ef[..., :-1] - ef[..., -1:]) * mask)
        about = {"images": level, "model": METHODS, "n_images": int(np.nansum(mask))}
        means = (sample.ef * mask).mean().to_numpy()
        tables.append(pd.DataFrame(about | {"ef": means}).join(tested(lead, "over_centre")))
    return pd.concat(tables, ignore_index=True)


def centre_help(sample: Sample, features: pd.DataFrame, human_nss: pd.Series) -> pd.DataFrame:
    """What each model gains from the centre, with the images sorted in each of `ORDERS`."""

    def ease(order: str, ef: Floats) -> Floats:
        values = {
            "f": factor(ef),
            "f_of_others": (ef.sum(axis=-1, keepdims=True) - ef[..., :4] - ef[..., 4:8]) / 7,
            "human_nss": human_nss.to_numpy()[:, None],
            "low_entropy": -features[["entropy"]].to_numpy(),
        }[order]
        return np.broadcast_to(values, ef[..., :4].shape)

    observed, tables = sample.ef.to_numpy(), []
    for order in ORDERS:
        columns = ease(order, observed).T
        starts = [
            start_of_help(*pair) for pair in zip(centre_gain(observed).T, columns, strict=True)
        ]
        table = pd.DataFrame(starts, columns=["helps_from_rank", "helps_from_value"])
        for level in ("easiest", "hardest"):
            mask = np.hstack([levels(column)[level] for column in columns])
            gain = sample.means(lambda ef, mask=mask: centre_gain(ef) * mask)
            table = table.join(tested(gain, f"gain_{level}"))
        table = table.join(tested_r(sample.correlations(centre_gain, partial(ease, order))))
        about = {"sorted_by": order, "model": MODELS, "n_images": np.isfinite(columns).sum(axis=1)}
        tables.append(pd.DataFrame(about).join(table))
    return pd.concat(tables, ignore_index=True)


def start_of_help(gain: Floats, ease: Floats) -> tuple[float, float]:
    """The rank, and its ease, from which adding the centre gives the highest total Ef.

    A smooth curve of the gain would cross zero there, but this needs no smoothing. Rank 1 is
    always; one past the last is never, and has no ease.
    """
    order = easiest_first(ease)
    if len(order) < MIN_SORTED:
        return np.nan, np.nan
    start = int(np.cumsum(np.append(0, gain[order])).argmin())
    return start + 1, np.append(ease[order], np.nan)[start]
