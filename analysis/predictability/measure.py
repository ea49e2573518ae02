"""The one pass over the images, for the features and for the selector alike."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...stimuli import InputError, load_image
from ...stimuli.geometry import Floats
from ...stimuli.images import RGB, file_sha256, shrink
from ...stimuli.parallel import for_each_image
from ..bootstrap import SEED
from ..cache import Cache, open_cache
from ..combine import MAX_SIDE_PX, predict
from ..faces import find_faces
from ..jobs import ImageJob
from ..methods import Method
from ..selector import MODELS, Example, make_example
from .features import image_features
from .fixated import CONTROLS, measure_fixated


@dataclass(frozen=True, eq=False)
class Measured:
    """One image's features, the results of `measure_fixated`, and what the selector needs."""

    features: dict[str, float]
    spread: dict[str, float]
    parts: Floats
    example: Example | None


def measure_images(
    jobs: list[ImageJob], hashes: dict[str, str], examples: bool, cache: bool
) -> list[Measured]:
    """``hashes`` are those of the image files when they were scored."""
    # In a shuffled ring each image borrows the gaze of the next few, so that all lend equally.
    ring = np.random.default_rng(SEED).permutation(len(jobs))
    steps = np.arange(1, min(CONTROLS + 1, len(jobs)))
    lenders = ring[(ring.argsort()[:, None] + steps) % len(jobs)]
    with open_cache(cache) as store:
        work = [
            (job, [jobs[i] for i in others], hashes[job.name], examples, store)
            for job, others in zip(jobs, lenders, strict=True)
        ]
        return for_each_image(_measure, work, "Measuring features")


def load_unchanged(path: Path, sha256: str) -> RGB:
    rgb = load_image(path)
    if file_sha256(path) != sha256:
        raise InputError(f"{path}: changed after it was scored. Run again.")
    return rgb


def _measure(
    job: ImageJob, others: list[ImageJob], sha256: str, examples: bool, store: Cache
) -> Measured:
    weight = job.options.score_weight

    def make() -> Measured:
        original = load_unchanged(job.path, sha256)
        rgb, example = shrink(original, MAX_SIDE_PX), None
        features = image_features(rgb)
        if examples:
            maps = {model: predict(rgb, Method(model), store) for model in MODELS}
            boxes = find_faces(original, job.faces, store) * np.tile(job.scale(rgb.shape), 2)
            example = make_example(rgb, maps, boxes, features, job.on(rgb.shape, weight), sha256)
        return Measured(features, *measure_fixated(rgb, job, others), example)

    gaze = [(j.shape, j.on(j.shape, weight).tobytes()) for j in (job, *others)]
    return store.get(("predictability", sha256, gaze, job.faces_key, examples), make)
