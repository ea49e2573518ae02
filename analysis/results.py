"""What an analysis found, as tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .areas.tables import AreaTables
from .box_tables import BOX_COLUMNS
from .comparisons import HUMANS, compare
from .gains import gains
from .jobs import FALSE_POSITIVE_RATES, ImageResult, Options
from .scores import AT_FIXATIONS, BETWEEN_MAPS, SCORES

_SPLIT_HALF = {name: f"{name}_split_half" for name in (*BETWEEN_MAPS, "ef")}


@dataclass(frozen=True, eq=False)
class Results(AreaTables):
    """An analysis of one source. ``AreaTables`` documents its tables of faces and regions.

    Attributes
    ----------
    fixations
        Those that were analysed. ``start_ms`` is the onset or, as ``provenance["timing"]`` says,
        an estimate of it.
    notes
        What was left out or changed on the way, in plain words.
    exclusions
        The trials that the study's rules left out, each with its reason.
    provenance
        Everything that the numbers depend on: versions, settings, detector and hashes.
    true_faces, groups
        The true boxes that were given, if any, and each image's group in a study.
    """

    images: list[ImageResult]
    fixations: pd.DataFrame
    options: Options
    notes: list[str]
    exclusions: pd.DataFrame
    provenance: dict[str, Any]
    true_faces: pd.DataFrame | None
    groups: dict[str, str]

    @property
    def _columns(self) -> list[str]:
        usual = [name for name in SCORES if name != "auc_thresholded"]
        return [*usual, "ef", *(["auc_thresholded"] if self.options.fixated_share else [])]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each image and model. A score that is unavailable is NaN."""
        rows = [
            {"image": image.name, "model": model, **scores}
            for image in self.images
            for model, scores in image.scores.items()
        ]
        return pd.DataFrame(rows, columns=["image", "model", *self._columns])

    @cached_property
    def ceiling(self) -> pd.DataFrame:
        """How well viewers predict each other on each image, and NaN where it has one viewer.

        Scores between maps, and Ef with them, come from split halves and are named so.
        """
        rows = [{"image": i.name, "n_viewers": i.n_viewers, **i.ceiling} for i in self.images]
        table = pd.DataFrame(rows, columns=["image", "n_viewers", *self._columns])
        return table.rename(columns=_SPLIT_HALF)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """``means``, and below them the ceiling's: a row for each way in which it is found."""
        ceiling = self.ceiling.drop(columns=["image", "n_viewers"]).mean().set_axis(self._columns)
        halves = ceiling.index.isin(_SPLIT_HALF)
        rows = {
            "humans, each by the others": ceiling.mask(halves),
            "humans, split halves": ceiling.where(halves),
        }
        return pd.concat([self.means, pd.DataFrame(rows).T]).rename_axis("model")

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each model's scores, averaged over images."""
        return self.scores.drop(columns="image").groupby("model", sort=False).mean()

    @cached_property
    def viewer_scores(self) -> pd.DataFrame:
        """The scores at fixations, for each image, model and viewer. ``humans`` is the ceiling.

        Weighted by ``weight``, an image's rows give its scores.
        """
        parts = [(i, *found) for i in self.images for found in i.viewer_scores.items()]
        sizes = [image.n_viewers for image, _, _ in parts]
        columns = {
            "image": np.repeat([image.name for image, _, _ in parts], sizes),
            "model": np.repeat([model for _, model, _ in parts], sizes),
            "participant": [name for image, _, _ in parts for name in image.viewer_weights],
            "weight": [share for image, _, _ in parts for share in image.viewer_weights.values()],
        }
        known = parts[0][2]
        columns |= {name: np.concatenate([found[name] for _, _, found in parts]) for name in known}
        return pd.DataFrame(columns).reindex(columns=[*list(columns)[:4], *AT_FIXATIONS])

    @cached_property
    def _compared(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        cc = self.scores.pivot(index="image", columns="model", values="cc")
        cc[HUMANS] = self.ceiling.set_index("image")["cc_split_half"]
        return compare(self.viewer_scores, cc)

    @property
    def intervals(self) -> pd.DataFrame:
        """Each model's mean AUC, shuffled AUC, NSS, IG and Ef, with its 95% interval."""
        return self._compared[0]

    @property
    def comparisons(self) -> pd.DataFrame:
        """Those scores of ``model`` less those of ``other``, for every pair, paired by image."""
        return self._compared[1]

    @cached_property
    def gains(self) -> pd.DataFrame:
        """The relative gain in mean AUC from faces or areas, with its 95% confidence interval.

        Each ``model`` has its own ``baseline``: ``gbvs+face+text`` is held against ``gbvs+face``.
        """
        return gains(self.viewer_scores, self.options.methods, self.images)

    @cached_property
    def roc(self) -> pd.DataFrame:
        """Each model's true positive rate, averaged over images, by false positive rate."""
        curves = {
            method.name: np.mean([i.true_positive_rates[method.name] for i in self.images], axis=0)
            for method in self.options.methods
        }
        return pd.DataFrame({"false_positive_rate": FALSE_POSITIVE_RATES, **curves})

    @cached_property
    def faces(self) -> pd.DataFrame:
        """The boxes that were used."""
        rows = [(image.name, *box) for image in self.images for box in image.faces]
        return pd.DataFrame(rows, columns=["image", *BOX_COLUMNS])

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The winners of attention, in order, for the models built on Itti-Koch."""
        rows = [
            (image.name, model, rank, *winner)
            for image in self.images
            for model, winners in image.winners.items()
            for rank, winner in enumerate(winners, 1)
        ]
        return pd.DataFrame(rows, columns=["image", "model", "rank", "x", "y", "time_ms"])
