"""A method's map: its model's, with faces, other areas and the centre mixed in."""

from collections.abc import Mapping
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.images import RGB, require_size, shrink
from .cache import NO_CACHE, Cache
from .faces import DETECTORS, face_map, load_detector
from .maps import Map, at_image_size, checked_map, density_at_image_size, unit
from .methods import WEIGHTS, Method, parse_method
from .models.centre import centre

MAX_SIDE_PX = 2048  # larger images are reduced to this before their maps are made


def saliency(
    rgb: RGB,
    model: str,
    *,
    faces: str | ArrayLike = DETECTORS[0],
    areas: Mapping[str, ArrayLike] = {},
) -> Map:
    """Predict where people look.

    Parameters
    ----------
    rgb
        (H, W, 3) uint8, as from ``gazelab.stimuli.load_image``.
    model
        ``itti``, ``gbvs``, ``aws``, ``context-aware``, ``wmap``, ``bms``, ``centre``,
        ``learned``, ``learned-fast`` or a file from ``train``. It may have parameters and
        additions: ``wmap:blur=0.04``, ``gbvs+centre``, ``itti+face:0.3``.
    faces
        For ``+face``: ``yunet``, ``cascade``, or rows of (left, top, width, height) in pixels.
    areas
        Such rows by label. ``{"text": boxes}`` serves ``gbvs+text`` and ``gbvs+areas``.

    Returns
    -------
    ndarray
        (H, W), in [0, 1]. A learned model's map is a density once it is divided by its sum.
    """
    method, rgb = parse_method(str(model), labels=areas), np.ascontiguousarray(rgb)
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or not rgb.size:
        raise InputError(
            f"The image must be (H, W, 3) uint8, not {rgb.shape} {rgb.dtype}. "
            "gazelab.stimuli.load_image reads any image file that way."
        )
    if method.model != "centre":
        require_size(rgb.shape[1], rgb.shape[0], "The image")
    if method.face_weight and isinstance(faces, str):
        faces = load_detector(faces).detect(rgb)
    return full_map(rgb, method, faces, NO_CACHE, areas)


def full_map(
    original: RGB,
    method: Method,
    boxes: ArrayLike,
    cache: Cache,
    areas: Mapping[str, ArrayLike] = {},
) -> Map:
    """A method's map at the size of the image, however large that is."""
    rgb = shrink(original, MAX_SIDE_PX)
    values = predict(rgb, method, cache)
    if rgb is not original:
        values = _as_given(values, original.shape, method)
    return blend(values, method, boxes, areas)


def predict(rgb: RGB, method: Method, cache: Cache) -> Map:
    """The map of a method's model, before anything is mixed in."""
    model = method.implementation
    run = partial(model.predict, **dict(method.parameters))
    cache = cache if model.worth_caching else NO_CACHE
    what = method.file.key if method.file else method.plain.name
    values = checked_map(cache.of_image(rgb, what, run), f"The map of {method.model}")
    if model.density and values.min() <= 0:
        raise InputError(f"{method.model} is registered as a density, but is not above zero.")
    return _as_given(values, rgb.shape, method)


def _as_given(values: Map, shape: tuple[int, ...], method: Method) -> Map:
    return (density_at_image_size if method.plain.is_density else at_image_size)(values, shape)


def blend(
    values: Map, method: Method, boxes: ArrayLike, areas: Mapping[str, ArrayLike] = {}
) -> Map:
    for added in method.additions:
        if added.kind == "centre":
            values = add_centre(values, added.weight)
        elif added.weight:
            chosen = added.boxes(areas) if added in method.areas else [boxes]
            values = _add_boxes(values, chosen, added.weight)
    return values


def add_faces(saliency_map: ArrayLike, boxes: ArrayLike, weight: float = WEIGHTS["face"]) -> Map:
    """Mix a normalised map with a binary map of ``boxes``, and normalise again."""
    return _add_boxes(checked_map(saliency_map), [boxes], weight)


def add_centre(saliency_map: ArrayLike, weight: float = WEIGHTS["centre"]) -> Map:
    """Mix a normalised map with the ``centre`` map, and normalise again."""
    values = checked_map(saliency_map)
    return _mix(values, centre(values), weight)


def _add_boxes(values: Map, sets: list[ArrayLike], weight: float) -> Map:
    inside = reduce(np.maximum, (face_map(boxes, values.shape) for boxes in sets or [[]]))
    # Without boxes, not even round-off may set the two maps apart.
    return _mix(values, inside, weight) if inside.any() else unit(values)


def _mix(values: Map, other: Map, weight: float) -> Map:
    if not 0 <= weight <= 1:
        raise InputError(f"The weight must lie between 0 and 1, not {weight}.")
    mixed = unit(values)
    mixed *= 1 - weight
    mixed += weight * other
    return unit(mixed, out=mixed)
