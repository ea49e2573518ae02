"""What can be known of an image before anyone has looked at it."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.geometry import Floats
from ...stimuli.images import RGB
from ..maps import Map, resize_map, unit
from ..methods import GROUPS
from ..models.centre import centre

METHODS = GROUPS["nascimento"]  # four models, the same with the centre, and the centre
MODELS = METHODS[:4]
CUES, FACE_CUES = 34, 4  # those of faces come last

_CELLS = 40  # along the longer side: a cell is a little under a degree in the usual data sets
_DETAIL = 8  # pixels per cell, in the copy whose texture is measured


@dataclass(frozen=True, eq=False)
class Scene:
    """An image without its fixations.

    Attributes
    ----------
    maps
        Those of ``MODELS`` on a coarse grid: (4, rows, columns).
    cues
        What may draw the eye, with a row for each cell of that grid.
    """

    maps: Map
    cues: Map


def describe(rgb: RGB, maps: Mapping[str, Map], boxes: ArrayLike) -> Scene:
    """``maps`` are by model, and ``boxes`` are faces in the pixels of ``rgb``."""
    grid = grid_of(rgb.shape, _CELLS)
    small = np.stack([unit(resize_map(maps[model], grid)) for model in MODELS]).astype(np.float32)
    scale = np.divide(grid[::-1], rgb.shape[1::-1])
    faces = np.asarray(boxes, float).reshape(-1, 4) * np.tile(scale, 2)
    places = _place_cues(centre(small[0]))
    cues = [*_map_cues(small), *places, *_picture_cues(rgb, grid), *_face_cues(faces, grid)]
    return Scene(small, np.stack(cues, axis=-1).reshape(-1, len(cues)).astype(np.float16))


def grid_of(shape: tuple[int, ...], cells: int) -> tuple[int, int]:
    """Rows and columns with the image's proportions, and ``cells`` along its longer side."""
    rows, columns = (max(round(n * cells / max(shape[:2])), 4) for n in shape[:2])
    return rows, columns


def standardised(values: Map) -> Map:
    """Each map in the last two axes, with mean 0 and SD 1. A flat one becomes all zeros."""
    centred = values - values.mean(axis=(-2, -1), keepdims=True)
    return centred / np.maximum(centred.std(axis=(-2, -1), keepdims=True), 1e-5)


def blurred(values: Map, sigma_cells: float) -> Map:
    smooth = cv2.GaussianBlur(values, (0, 0), sigma_cells, borderType=cv2.BORDER_REFLECT)
    return np.asarray(smooth, values.dtype)


def _map_cues(maps: Map) -> list[Map]:
    """Each map, how far it stands out, and its surroundings."""
    return [*maps, *(scores := standardised(maps)), *(blurred(values, 3) for values in scores)]


def _place_cues(middle: Map) -> list[Map]:
    down, across = np.indices(middle.shape) + 0.5 - np.reshape(middle.shape, (2, 1, 1)) / 2
    return [middle, down / _CELLS, across / _CELLS, np.hypot(down, across) / _CELLS]


def _picture_cues(rgb: RGB, grid: tuple[int, int]) -> list[Map]:
    """Colour, and edges by their direction: print and eyes have them both ways at once."""
    size = (grid[1] * _DETAIL, grid[0] * _DETAIL)
    copy = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(copy, cv2.COLOR_RGB2Lab).astype(np.float32) / 255
    light, red, yellow = np.moveaxis(resize_map(lab, grid), 2, 0)
    dx, dy = (cv2.Sobel(lab[..., 0], cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (resize_map(np.asarray(v, np.float32), grid) for v in (dx * dx, dy * dy, dx * dy))
    edges, corners = np.sqrt(xx + yy), np.maximum(xx * yy - xy * xy, 0) ** 0.25
    rarity = np.sqrt(sum((c - c.mean()) ** 2 for c in (light, red, yellow)))
    relative = standardised(np.stack([np.sqrt(xx), np.sqrt(yy), corners, red, rarity]))
    return [light, red, yellow, edges, corners, *relative, *(blurred(v, 2) for v in relative[:4])]


def _face_cues(faces: Floats, grid: tuple[int, int]) -> list[Map]:
    """A blob on each face, its share of all the blobs, the body below, and the faces' number."""
    down, across = np.indices(grid) + 0.5
    heads, bodies = np.zeros((2, *grid))
    for left, top, width, height in faces:
        x, y = across - left - width / 2, down - top - height / 2
        sigma = np.hypot(max(width, height) / 4, 0.8)
        heads = np.maximum(heads, np.exp(-(x**2 + y**2) / (2 * sigma**2)))
        bodies = np.maximum(bodies, np.exp(-(x**2 + (y - 1.5 * height) ** 2) / (18 * sigma**2)))
    share = np.log1p(heads / max(heads.mean(), 1e-3))
    return [heads, share, bodies, np.full(grid, np.log1p(len(faces)))]
