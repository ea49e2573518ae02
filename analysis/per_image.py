"""Everything that the analysis does with one image."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..stimuli import InputError, load_image
from ..stimuli.geometry import Floats
from ..stimuli.images import RGB, shrink
from . import pictures
from .attention import Region, attend
from .combine import Method, add_faces
from .faces import Detector, face_map
from .maps import Map, gaze_map
from .models import MODELS
from .models.itti import itti_maps
from .scores import Comparison, Gaze

MAX_SIDE_PX = 2048
FALSE_POSITIVE_RATES = np.linspace(0, 1, 501)
_PICTURE_SIDE_PX = 360


@dataclass(frozen=True)
class Options:
    """What is the same for every image. Weights are ``count`` or ``duration``."""

    methods: tuple[Method, ...]
    sigma_deg: float
    score_weight: str
    picture_weight: str
    pictures: bool


@dataclass(frozen=True, eq=False)
class ImageResult:
    """One image's findings. Boxes and winners are in the image file's pixels."""

    name: str
    n_fixations: int
    n_viewers: int
    reduced: bool
    faces: Floats
    scores: dict[str, dict[str, float]]
    true_positive_rates: dict[str, Floats]  # at FALSE_POSITIVE_RATES
    winners: dict[str, list[tuple[float, float, float]]]  # x, y, time_ms
    pictures: dict[str, bytes]  # JPEG


def analyze_image(
    name: str, path: Path, fixations: pd.DataFrame, faces: Detector | Floats, options: Options
) -> ImageResult:
    """Score each method against ``fixations``, which must all lie on the image."""
    original = load_image(path)
    rgb = shrink(original, MAX_SIDE_PX)
    scale = np.divide(rgb.shape[1::-1], original.shape[1::-1])
    boxes = faces.detect(original) if isinstance(faces, Detector) else faces
    try:
        maps, regions = _predict(rgb, boxes * np.tile(scale, 2), options.methods)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

    x, y = _scaled(fixations, scale, rgb.shape)
    sigma_px = options.sigma_deg * fixations["px_per_degree"].to_numpy() * scale[0]
    gaze = Gaze(x, y, rgb.shape, sigma_px, _weights(fixations, options.score_weight))
    scores, curves = {}, {}
    for method, values in maps.items():
        comparison = Comparison(values, gaze)
        scores[method] = comparison.scores()
        curves[method] = np.interp(FALSE_POSITIVE_RATES, *comparison.roc())

    drawn: dict[str, RGB] = {}
    if options.pictures:
        small = shrink(rgb, _PICTURE_SIDE_PX)
        ratio = np.divide(small.shape[1::-1], original.shape[1::-1])
        zoom, weights = ratio[0] / scale[0], _weights(fixations, options.picture_weight)
        x, y = _scaled(fixations, ratio, small.shape)
        heat = gaze_map(x, y, small.shape, sigma_px * zoom, weights)
        drawn["image"] = pictures.with_faces(small, boxes * np.tile(ratio, 2))
        drawn["gaze"] = pictures.heat_map(small, heat)
        for method, values in maps.items():
            if method != "centre":  # the same blob for every image
                heat = pictures.heat_map(small, values)
                drawn[method] = pictures.with_regions(heat, regions.get(method, []), zoom)
    return ImageResult(
        name=name,
        n_fixations=len(fixations),
        n_viewers=fixations["participant"].nunique(),
        reduced=rgb is not original,
        faces=boxes,
        scores=scores,
        true_positive_rates=curves,
        winners={
            method: [(r.x_px / scale[0], r.y_px / scale[1], r.time_ms) for r in found]
            for method, found in regions.items()
        },
        pictures={label: pictures.jpeg(picture) for label, picture in drawn.items()},
    )


def _predict(
    rgb: RGB, boxes: Floats, methods: tuple[Method, ...]
) -> tuple[dict[str, Map], dict[str, list[Region]]]:
    """Each method's map, and the attended regions of those built on Itti-Koch."""
    models = {method.model for method in methods}
    # Attention needs that model's inner maps, so it is run here, and once.
    itti = itti_maps(rgb) if "itti" in models else None
    plain = {
        model: itti.at_image_size() if itti and model == "itti" else MODELS[model].predict(rgb)
        for model in models
    }
    maps, regions, by_weight = {}, {}, dict[float, list[Region]]()
    for method in methods:
        weight = method.face_weight if len(boxes) else 0
        base = plain[method.model]
        maps[method.name] = add_faces(base, boxes, weight) if weight else base
        if itti and method.model == "itti":
            if weight not in by_weight:
                faces = face_map(boxes, rgb.shape) if weight else None
                by_weight[weight] = attend(itti, faces=faces, weight=weight)
            regions[method.name] = by_weight[weight]
    return maps, regions


def _scaled(fixations: pd.DataFrame, scale: Floats, shape: tuple[int, ...]) -> Floats:
    """Rows x and y on a resized image. Round-off must not push one over the far edge."""
    return np.minimum(fixations[["x", "y"]].to_numpy() * scale, np.subtract(shape[1::-1], 1e-6)).T


def _weights(fixations: pd.DataFrame, weight: str) -> Floats | None:
    return fixations["duration_ms"].to_numpy() if weight == "duration" else None
