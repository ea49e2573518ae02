"""How good picks are, beside the constant pick and the oracle."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...stimuli.geometry import Floats
from ..bootstrap import ALPHA, Bootstrap, Estimate, bootstrap, holm
from ..maps import Indices
from ..scores import efficiency

CONSTANT, ORACLE = "constant", "oracle"
_MEANS = ("top1", "top2", "top3", "ef")


def outcomes(ef: Floats, picks: Indices) -> Floats:
    """(..., images, ``_MEANS``, pickers and the oracle), from Ef and (images, pickers)."""
    picked = ef[..., np.arange(len(picks))[:, None], picks]
    picked = np.concatenate([picked, ef.max(axis=-1, keepdims=True)], axis=-1)
    # A tie for a place counts as reaching it.
    best = -np.sort(-ef, axis=-1)[..., :3, None]
    return np.concatenate([picked[..., None, :] >= best, picked[..., None, :]], -2, dtype=float)


def over_images(ef: pd.DataFrame, picks: pd.DataFrame) -> Bootstrap:
    """New images for the same viewers. ``picks`` holds positions among the columns of ``ef``."""
    return bootstrap(ef.index, np.zeros(len(ef)), outcomes(ef.to_numpy(), picks.to_numpy()))


def over_viewers_too(
    viewer_scores: pd.DataFrame, cc: pd.DataFrame, picks: pd.DataFrame
) -> Bootstrap:
    """New images and new viewers. As in other comparisons, Ef keeps its CC."""
    rows = viewer_scores[viewer_scores["image"].isin(cc.index)]
    wide = rows[rows["model"].isin(cc.columns)].pivot(
        index=["image", "participant"], columns="model"
    )
    values = np.stack([wide[score][cc.columns] for score in ("auc", "nss")], axis=1)

    def per_image(means: Floats) -> Floats:
        scores = {"auc": means[:, :, 0], "nss": means[:, :, 1], "cc": cc.to_numpy()}
        return outcomes(efficiency(scores), picks.to_numpy())

    images, viewers = (wide.index.get_level_values(level) for level in (0, 1))
    return bootstrap(images, viewers, values, wide["weight"][cc.columns[0]], per_image)


def summarise(drawn: Bootstrap, pickers: list[str]) -> pd.DataFrame:
    """A row for each picker, of which the first is the constant one, and one for the oracle."""

    def gain(means: Floats) -> Floats:
        return means[..., -1, :] - means[..., -1, :1]

    estimates = {
        name: drawn.estimate(lambda means, i=i: means[..., i, :]) for i, name in enumerate(_MEANS)
    }
    estimates["gain"] = drawn.estimate(gain)
    estimates["gap_closed"] = _share_of_last(
        estimates["gain"], gain(drawn.draws), drawn.degrees_of_freedom
    )
    table = pd.DataFrame({"selector": [*pickers, ORACLE], "n_images": len(drawn.per_image)})
    for name, found in estimates.items():
        limits = (0, 1) if name.startswith("top") else (-np.inf, np.inf)
        for end, values in (("", found.value), ("_low", found.low), ("_high", found.high)):
            table[name + end] = np.clip(values, *limits)
    table["p_holm"] = np.r_[np.nan, holm(estimates["gain"].p[1:-1]), np.nan]
    return table


def _share_of_last(gains: Estimate, draws: Floats, degrees_of_freedom: float) -> Estimate:
    """Fieller's interval: each share for which the gain less that share of the last may be zero.

    So it holds zero just when the gain's does. There is none unless the last is clearly above zero.
    """
    value, whole = gains.value, gains.value[-1]
    spread = np.cov(draws, rowvar=False) * stdtrit(degrees_of_freedom, 1 - ALPHA / 2) ** 2
    a = whole**2 - spread[-1, -1] if gains.low[-1] > 0 else np.nan
    b, c = value * whole - spread[-1], value**2 - spread.diagonal()
    reach = np.sqrt(np.maximum(b**2 - a * c, 0))
    low, high = np.minimum([(b - reach) / a, (b + reach) / a], 1)
    return Estimate(value / (whole or np.nan), low, high, gains.p)
