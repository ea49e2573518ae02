"""What the analysis of one image is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..stimuli.geometry import Floats
from ..stimuli.images import file_sha256
from .areas.boxes import Marks
from .baselines import Baselines
from .faces import Detector
from .gaze import Gaze, prepare_gaze
from .methods import Method
from .pictures import PHOTO_PX, Picture

Weight = Literal["count", "duration"]

FALSE_POSITIVE_RATES = np.linspace(0, 1, 501)


@dataclass(frozen=True)
class Options:
    """What is the same for every image."""

    methods: tuple[Method, ...]
    sigma_deg: float
    score_weight: Weight
    picture_weight: Weight
    fixated_share: float | None
    pictures: bool
    photo_px: int = PHOTO_PX


@dataclass(frozen=True, eq=False)
class ImageJob:
    """One image's inputs. Its fixations must all lie on it, and its paths be absolute."""

    name: str
    path: Path
    shape: tuple[int, int]
    fixations: pd.DataFrame
    faces: Detector | Floats
    map_files: dict[str, Path]
    options: Options
    marks: Marks = field(default_factory=Marks)

    @property
    def px_per_degree(self) -> float:
        """The median, should the image have been shown at several sizes."""
        return float(self.fixations["px_per_degree"].median())

    @property
    def faces_key(self) -> object:
        """What its faces depend on, besides the image."""
        return self.faces.description if isinstance(self.faces, Detector) else self.faces.tolist()

    def hashes(self) -> tuple[str, dict[str, str]]:
        """Of the image's file, and of each folder's map."""
        return file_sha256(self.path), {k: file_sha256(path) for k, path in self.map_files.items()}

    def scale(self, shape: tuple[int, ...]) -> Floats:
        """From the file's pixels to those of a resized image, across and down."""
        return np.divide(shape[1::-1], self.shape[::-1])

    def on(self, shape: tuple[int, ...], weight: Weight) -> Floats:
        """The fixations on a resized image, as rows x, y, sigma_px and weight."""
        (across, down), table = self.scale(shape), self.fixations
        # Round-off must not push one over the far edge.
        x = np.minimum(table["x"].to_numpy() * across, shape[1] - 1e-6)
        y = np.minimum(table["y"].to_numpy() * down, shape[0] - 1e-6)
        sigma_px = self.options.sigma_deg * table["px_per_degree"].to_numpy() * across
        weights = table["duration_ms"].to_numpy() if weight == "duration" else np.ones(len(x))
        return np.array([x, y, sigma_px, weights])

    def gaze(self, shape: tuple[int, ...], baselines: Baselines | None) -> Gaze:
        """What maps of that size are scored against."""
        x, y, sigma_px, weights = self.on(shape, self.options.score_weight)
        others = baselines and baselines.other_fixations(self.name, shape)
        bias = baselines and baselines.centre_bias(self.name)
        share = self.options.fixated_share
        return prepare_gaze(x, y, shape, sigma_px, weights, others, bias, share)


def baselines_of(jobs: list[ImageJob]) -> Baselines | None:
    """One image has no others to be held against."""
    places = {job.name: (job.fixations[["x", "y"]].to_numpy() / job.shape[::-1]).T for job in jobs}
    return Baselines(places) if len(jobs) > 1 else None


@dataclass(frozen=True, eq=False)
class ImageResult:
    """One image's findings. Boxes and winners are in the image file's pixels.

    Attributes
    ----------
    faces, detected
        The boxes that were used, and those before the analyst's corrections.
    areas
        The analyst's boxes, by label.
    peaks
        The regions of ``gaze`` and of each model, highest first: rows x, y in fractions of the
        image's sides. Each is a disc of ``areas.regions.RADIUS_DEG``.
    """

    name: str
    shape: tuple[int, int]
    sha256: str
    maps_sha256: dict[str, str]
    map_changes: dict[str, list[str]]
    held_out: set[str]  # the learned models that have it among their training images
    n_fixations: int
    n_viewers: int
    px_per_degree: float
    grey: bool
    faces: Floats
    detected: Floats
    areas: dict[str, Floats]
    peaks: dict[str, Floats]
    scores: dict[str, dict[str, float]]
    ceiling: dict[str, float]
    viewer_weights: dict[str, float]  # each viewer's share of the fixations
    viewer_scores: dict[str, dict[str, Floats]]  # in that order
    true_positive_rates: dict[str, Floats]  # at FALSE_POSITIVE_RATES
    winners: dict[str, list[tuple[float, float, float]]]  # x, y, time_ms
    pictures: dict[str, Picture]
