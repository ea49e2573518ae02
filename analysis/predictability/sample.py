"""Means and correlations of anything that follows from Ef, with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...stimuli.geometry import Floats
from ..bootstrap import MIN_IMAGES, Bootstrap, Transform, bootstrap, holm
from ..results import Results
from ..scores import efficiency
from ..selector import METHODS

MIN_SORTED = 3 * MIN_IMAGES  # to tell easy images from middling and hard ones

# A column for each quantity and a row for each image: fixed, or a function of Ef. That gets
# Ef with the images and the methods in its last two axes.
Quantity = Callable[[Floats], Floats] | ArrayLike


def factor(ef: Floats) -> Floats:
    """The paper's F, as a single column: the mean Ef of the methods."""
    return ef.mean(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Sample:
    """The images and viewers of an analysis. Images are in the order of their names.

    Attributes
    ----------
    ef, cc
        A row for each image and a column for each of ``METHODS``.
    by_viewer
        ``weight``, ``auc`` and ``nss`` of each method, by image and participant.
    """

    ef: pd.DataFrame
    cc: pd.DataFrame
    by_viewer: pd.DataFrame

    @classmethod
    def of(cls, results: Results) -> Self:
        scores = results.scores.pivot(index="image", columns="model")
        by_viewer = results.viewer_scores.pivot(index=["image", "participant"], columns="model")
        ef, cc = (pd.DataFrame(scores[name])[METHODS] for name in ("ef", "cc"))
        return cls(ef.rename_axis(columns=None), cc, by_viewer)

    def means(self, of: Quantity) -> Bootstrap:
        """Each column's mean over the images on which it is not NaN."""
        return self._resample([of], lambda x: [x], lambda sums: sums[0])

    def correlations(self, of: Quantity, against: Quantity = factor) -> Bootstrap:
        """Pearson's r of each pair of columns, as Fisher's z. One column pairs with all."""

        def fisher_z(moments: Floats) -> Floats:
            x, y, xx, yy, xy = moments
            # What is constant still varies by round-off.
            spreads = [
                np.where(s - m * m > 1e-12 * s, s - m * m, np.nan) for m, s in ((x, xx), (y, yy))
            ]
            r = (xy - x * y) / np.sqrt(spreads[0] * spreads[1])
            return np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))

        return self._resample([of, against], lambda x, y: [x, y, x * x, y * y, x * y], fisher_z)

    def _resample(
        self, quantities: list[Quantity], moments: Callable[..., list[Floats]], statistic: Transform
    ) -> Bootstrap:
        def per_image(scores: Floats) -> Floats:
            auc, nss = np.moveaxis(scores, 2, 0)
            ef = efficiency({"auc": auc, "nss": nss, "cc": self.cc.to_numpy()})
            given = [q(ef) if callable(q) else np.asarray(q, float) for q in quantities]
            _, *columns = np.broadcast_arrays(factor(ef), *given)
            known = np.isfinite(columns).all(axis=0)
            return np.stack([known.astype(float), *moments(*np.where(known, columns, 0))], axis=2)

        rows = self.by_viewer
        images, viewers = (rows.index.get_level_values(level) for level in (0, 1))
        values = np.stack([rows[score][METHODS] for score in ("auc", "nss")], axis=1)
        drawn = bootstrap(images, viewers, values, rows["weight"][METHODS[0]], per_image)
        n = drawn.per_image[:, 0].sum(axis=0)
        means = np.moveaxis(np.concatenate([[drawn.per_image.mean(axis=0)], drawn.draws]), 1, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            found = np.where(n >= MIN_IMAGES, statistic(means[1:] / means[0]), np.nan)
        # The odd resample without any image of a small group must not void the interval.
        undefined = np.isnan(found)
        found = np.where(undefined & (undefined.mean(axis=0) < 0.01), found[0], found)
        freedom = np.minimum(
            drawn.degrees_of_freedom, n[n >= MIN_IMAGES].min(initial=len(self.ef)) - 1
        )
        return Bootstrap(found[:1], found[1:], freedom)


def tested(
    drawn: Bootstrap, name: str, statistic: Transform = np.asarray, back: Transform = np.asarray
) -> pd.DataFrame:
    """Columns ``name``, and after it ``_low``, ``_high`` and ``_p_holm``. The rows are a family."""
    found = drawn.estimate(statistic)
    ends = {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return pd.DataFrame({k: back(v) for k, v in ends.items()} | {f"{name}_p_holm": holm(found.p)})


def tested_r(drawn: Bootstrap, name: str = "r") -> pd.DataFrame:
    """`tested`, for `Sample.correlations`."""
    return tested(drawn, name, back=np.tanh)


def easiest_first(ease: ArrayLike) -> np.ndarray:
    """The places of the images, by falling ``ease``. Those without one are left out."""
    values = np.asarray(ease, float).ravel()
    return np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]


def levels(ease: ArrayLike) -> dict[str, Floats]:
    """Columns that are 1 on the easiest tenth, the middle and the hardest tenth, and else NaN."""
    order = easiest_first(ease)
    end = max(len(order) // 10, MIN_IMAGES)
    parts = {"easiest": order[:end], "middle": order[end:-end], "hardest": order[-end:]}
    masks = {name: np.full((np.size(ease), 1), np.nan) for name in parts}
    for name, places in parts.items() if len(order) >= MIN_SORTED else ():
        masks[name][places] = 1
    return masks
