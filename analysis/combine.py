"""Model names such as ``itti+face``, and the maps that they stand for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.errors import suggestion
from ..stimuli.images import RGB
from .faces import DETECTORS, face_map, load_detector
from .maps import Map, unit
from .models import MODELS

# The face map's share. Sharma et al. add it to the normalised map, which is a half. They
# also call it a fourth equal channel beside colour, intensity and orientation: a quarter.
FACE_WEIGHTS = {"face": 1 / 2, "face-channel": 1 / 4}


@dataclass(frozen=True)
class Method:
    """A model, and how much of the face map is mixed into it."""

    name: str
    model: str
    face_weight: float = 0.0


def parse_method(name: str) -> Method:
    name = name.lower().replace(" ", "").replace("center", "centre")
    known = [
        model + suffix for model in MODELS for suffix in ("", *map("+{}".format, FACE_WEIGHTS))
    ]
    if name not in known:
        raise InputError(f"This version has no model {name!r}. {suggestion(name, known)}")
    model, _, addition = name.partition("+")
    return Method(name, model, FACE_WEIGHTS.get(addition, 0.0))


def add_faces(saliency_map: Map, boxes: ArrayLike, weight: float = FACE_WEIGHTS["face"]) -> Map:
    """Mix a normalised map with a binary map of ``boxes``, and normalise again."""
    faces = face_map(boxes, saliency_map.shape)
    if not faces.any():  # not even round-off may set the two maps apart
        return unit(saliency_map)
    return unit((1 - weight) * unit(saliency_map) + weight * faces)


def saliency(rgb: RGB, model: str, *, faces: str | ArrayLike = DETECTORS[0]) -> Map:
    """Predict where people look.

    Parameters
    ----------
    rgb
        (H, W, 3) uint8, as from ``gazelab.stimuli.load_image``.
    model
        ``itti`` or ``centre``, alone or with ``+face`` or ``+face-channel``.
    faces
        For those two: ``yunet``, ``cascade``, or rows of (left, top, width, height) in pixels.

    Returns
    -------
    ndarray
        (H, W), in [0, 1].
    """
    method, rgb = parse_method(model), np.ascontiguousarray(rgb)
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or not rgb.size:
        raise InputError(
            f"The image must be (H, W, 3) uint8, not {rgb.shape} {rgb.dtype}. "
            "gazelab.stimuli.load_image reads any image file that way."
        )
    predicted = MODELS[method.model].predict(rgb)
    if not method.face_weight:
        return predicted
    boxes = load_detector(faces).detect(rgb) if isinstance(faces, str) else faces
    return add_faces(predicted, boxes, method.face_weight)
