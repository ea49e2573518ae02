"""What the study of predictability found, as tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..cache import Cache
from ..jobs import ImageJob
from ..results import Results
from . import correlations, findings, fixated, winners
from .features import TONES
from .measure import Measured
from .sample import Sample

if TYPE_CHECKING:
    from ..selector import Selection


def _stored(make: Callable[[Any], pd.DataFrame]) -> "cached_property[pd.DataFrame]":
    """A table that takes resampling, and so is worth keeping for a repeated run."""

    @wraps(make)
    def table(study: "Predictability") -> pd.DataFrame:
        return study.store.get((study.key, make.__name__), partial(make, study))

    return cached_property(table)


@dataclass(frozen=True, eq=False)
class Predictability:
    """The study of Nascimento et al. on one source. What is unavailable is NaN.

    Attributes
    ----------
    results
        The analysis of the nine methods, with its ``scores``, ``intervals`` and ``comparisons``.
    selection
        The selectors, cross-validated, and a fitted one. None if the images are too few.
    key
        A hash of all that the tables follow from, under which ``store`` keeps them.
    """

    results: Results
    jobs: dict[str, ImageJob]
    measured: dict[str, Measured]
    selection: "Selection | None"
    notes: list[str]
    provenance: dict[str, Any]
    store: Cache
    key: str

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.results)

    @cached_property
    def _features(self) -> pd.DataFrame:
        names = self.sample.ef.index
        return pd.DataFrame([self.measured[name].features for name in names], names)

    @cached_property
    def _spread(self) -> pd.DataFrame:
        names = self.sample.ef.index
        return pd.DataFrame([self.measured[name].spread for name in names], names)

    @cached_property
    def features(self) -> pd.DataFrame:
        """A row for each image, with its 21 features."""
        return self._features.reset_index()

    @cached_property
    def images(self) -> pd.DataFrame:
        """The easiest first: F, the best method, the fixated regions, and each method's Ef."""
        ef = self.sample.ef
        table = pd.DataFrame({"f": ef.mean(axis=1), "best": ef.idxmax(axis=1)})
        table = table.join([self._spread, ef]).sort_values("f", ascending=False, kind="stable")
        table.insert(0, "rank", np.arange(len(table)) + 1)
        return table.reset_index()

    @_stored
    def correlations(self) -> pd.DataFrame:
        """Table I: each feature against F, per image, binned and smoothed, beside the paper."""
        return correlations.correlations(self.sample, self._features)

    @_stored
    def smoothing(self) -> pd.DataFrame:
        """How the largest correlation grows with smoothing, and how that of noise does."""
        return correlations.smoothing(self.sample, self._features)

    @cached_property
    def fixated(self) -> pd.DataFrame:
        """A row for each image and feature: inside the fixated regions, outside, and a control."""
        rows = [
            (name, feature, *values)
            for name, measured in self.measured.items()
            for feature, values in zip(TONES, measured.parts, strict=True)
        ]
        return pd.DataFrame(rows, columns=["image", "feature", *fixated.PARTS])

    @_stored
    def inside_outside(self) -> pd.DataFrame:
        """``fixated`` over all images, with intervals, and how the differences go with F."""
        return fixated.inside_outside(self.sample, self.fixated)

    @_stored
    def spread(self) -> pd.DataFrame:
        """The number and the area of fixated regions against F."""
        return fixated.spread(self.sample, self._spread)

    @_stored
    def winners(self) -> pd.DataFrame:
        """How often each method is the best, and how its Ef goes with entropy."""
        return winners.winners(self.sample, self._features)

    @_stored
    def profiles(self) -> pd.DataFrame:
        """The features of the images on which each method is the best."""
        return winners.profiles(self.sample, self._features)

    @_stored
    def difficulty(self) -> pd.DataFrame:
        """Each method against the centre on the easiest, the middling and the hardest images."""
        return winners.by_difficulty(self.sample)

    @_stored
    def centre(self) -> pd.DataFrame:
        """What adding the centre gains, and from where, by F and by three controls."""
        humans = self.results.ceiling.set_index("image")["nss"].reindex(self.sample.ef.index)
        return winners.centre_help(self.sample, self._features, humans.astype(float))

    @cached_property
    def selector(self) -> pd.DataFrame:
        """How good each selector's picks are on images that it never saw."""
        if self.selection:
            return self.selection.summary
        measures = dict.fromkeys(["top1", "top2", "top3", "ef", "gain", "gap_closed"], np.nan)
        return pd.DataFrame([{"selector": "unavailable", "n_images": len(self.jobs), **measures}])

    @_stored
    def findings(self) -> pd.DataFrame:
        """Each claim of the paper, whether it holds on these data, and the evidence."""
        return findings.findings(self)
