"""The Itti-Koch model in Walther's variant.

References
----------
Itti, Koch and Niebur (1998), IEEE TPAMI 20, 1254-1259.
Walther and Koch (2006), Neural Networks 19, 1395-1407.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from ...stimuli import InputError
from ...stimuli.images import RGB
from ..maps import Map, resize_map, unit

_LEVELS = 9
_MAP_LEVEL = 4
_CENTRES_AND_SURROUNDS = [(c, c + delta) for c in (2, 3, 4) for delta in (3, 4)]
_TAPS = np.array([1, 5, 10, 10, 5, 1], np.float32) / 32
_FLAT = 1e-6  # a smaller range than this is round-off, which rescaling must not blow up
# A side must last until level 5, the first surround.
MIN_SIDE_PX = 2**5


@dataclass(frozen=True, eq=False)
class Channel:
    """A conspicuity map, and the stack of normalised feature maps that it was summed from."""

    conspicuity: Map
    features: Map


@dataclass(frozen=True, eq=False)
class IttiMaps:
    """The model's maps in cells of 16 pixels, and the (H, W) of their image."""

    saliency: Map
    channels: list[Channel]
    shape: tuple[int, ...]

    def at_image_size(self) -> Map:
        return unit(resize_map(self.saliency, self.shape))


def itti(rgb: RGB) -> Map:
    """Contrast in intensity, colour and orientation. Most of the map is exactly zero."""
    return itti_maps(rgb).at_image_size()


def itti_maps(rgb: RGB) -> IttiMaps:
    if min(rgb.shape[:2]) < MIN_SIDE_PX:
        raise InputError(f"itti needs {MIN_SIDE_PX} pixels a side, not {rgb.shape[:2]}.")
    r, g, b = cv2.split(rgb)
    intensity = _pyramid(
        cv2.transform(rgb.astype(np.float32), np.array([[0.2989, 0.587, 0.114]]) / 255)
    )
    shape = intensity[_MAP_LEVEL].shape
    groups = [
        [intensity],
        [{n: _gabor(v, a) for n, v in intensity.items()} for a in (0, 45, 90, 135)],
    ]
    if not (np.array_equal(r, g) and np.array_equal(g, b)):
        groups.append([_pyramid(opponent) for opponent in _opponents(r, g, b)])
    channels = []
    for pyramids in groups:
        features = _compete(_rescale(np.array([_contrasts(p, shape) for p in pyramids]), 10))
        sums = _compete(features.sum(axis=1))
        # A channel of several pyramids holds a second round, and is then their mean.
        conspicuity = _compete(sums.sum(axis=0)) / len(sums) if len(sums) > 1 else sums[0]
        channels.append(Channel(conspicuity / len(groups), features.reshape(-1, *shape)))
    total = np.sum([channel.conspicuity for channel in channels], axis=0)
    return IttiMaps(_compete(_rescale(total, 2)), channels, rgb.shape[:2])


def _opponents(r: np.ndarray, g: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """Red-green and blue-yellow over brightness, and zero where it is too dark to tell hue."""
    levels = np.arange(256)
    inverse = np.where(levels >= 25.5, 1 / np.maximum(levels, 1), 0).astype(np.float32)
    scale = cv2.LUT(np.maximum(np.maximum(r, g), b), inverse)
    pairs = [(r, g), (b, np.minimum(r, g))]
    return [cv2.subtract(p, q, dtype=cv2.CV_32F) * scale for p, q in pairs]


def _pyramid(image: np.ndarray) -> dict[int, Map]:
    """Levels 2 and up, each half the size of the one before."""
    levels = {}
    while len(levels) < _LEVELS - 1 and min(image.shape) > 1:
        levels[len(levels) + 1] = image = _halve(image)
    return {level: image for level, image in levels.items() if level >= 2}


def _halve(image: np.ndarray) -> Map:
    """Output i weights inputs 2i-2 to 2i+3. At an edge, the taps inside are scaled up to sum 1."""
    smooth = cv2.sepFilter2D(image, -1, _TAPS, _TAPS, anchor=(2, 2), borderType=cv2.BORDER_CONSTANT)
    down, across = (np.convolve(np.ones(n, np.float32), _TAPS)[3 : n + 2 : 2] for n in image.shape)
    return smooth[:-1:2, :-1:2] / np.outer(down, across)


def _gabor(image: Map, angle_deg: int) -> Map:
    even, odd = (
        np.abs(cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_CONSTANT))
        for kernel in _gabor_kernels(angle_deg)
    )
    return even + odd


@cache
def _gabor_kernels(angle_deg: int) -> list[Map]:
    y, x = np.mgrid[-4:5, -4:5]
    across = y * np.cos(np.radians(angle_deg)) - x * np.sin(np.radians(angle_deg))
    envelope = np.exp(-(x * x + y * y) / (2 * (7 / 3) ** 2))
    kernels = [wave(2 * np.pi * across / 7) * envelope for wave in (np.cos, np.sin)]
    kernels = [kernel - kernel.mean() for kernel in kernels]
    return [(kernel / np.linalg.norm(kernel)).astype(np.float32) for kernel in kernels]


def _contrasts(pyramid: dict[int, Map], shape: tuple[int, ...]) -> Map:
    """Centre-surround differences at the map's size, faded towards its edges."""
    levels = {}
    for level, image in pyramid.items():
        rows, columns = (
            (2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(shape, image.shape, strict=True)
        )
        levels[level] = image[rows][:, columns]
    differences = [levels[c] - levels[s] for c, s in _CENTRES_AND_SURROUNDS if s in levels]
    border = min(int(max(shape) / 20 + 0.5), min(shape) // 2)
    down, across = (
        np.minimum(np.minimum(np.arange(1, n + 1), np.arange(n, 0, -1)) / (border + 1), 1)
        for n in shape
    )
    return np.abs(differences) * np.outer(down, across).astype(np.float32)


def _rescale(maps: Map, top: float) -> Map:
    """Stretch each map in a stack to [0, top]."""
    low, high = maps.min(axis=(-2, -1), keepdims=True), maps.max(axis=(-2, -1), keepdims=True)
    return (maps - low) * (top / np.where(high - low > _FLAT, high - low, np.inf))


def _compete(maps: Map) -> Map:
    """Three rounds of near excitation and far inhibition, which leave only isolated peaks."""
    shape = maps.shape[-2:]
    (near_y, near_x), (far_y, far_x) = _lateral(shape, 0.5, 0.02), _lateral(shape, 1.5, 0.25)
    for _ in range(3):
        floor = 0.02 * maps.max(axis=(-2, -1), keepdims=True)
        maps = np.maximum(maps + near_y @ maps @ near_x.T - far_y @ maps @ far_x.T - floor, 0)
    return maps


@lru_cache(maxsize=32)
def _lateral(shape: tuple[int, int], gain: float, width: float) -> list[Map]:
    """A Gaussian filter as one matrix for each axis. At an edge its taps keep their full sum."""
    sigma = width * max(shape)
    radius, cap = int(3.035 * sigma), min(shape) // 2 - 1
    # The cap cuts inhibition short, and the model relies on that: the taps are not rescaled.
    radius = min(radius, cap) if cap >= 1 else radius

    def taps(distance: np.ndarray) -> np.ndarray:
        gaussian = gain / (sigma * np.sqrt(2 * np.pi)) * np.exp(-0.5 * (distance / sigma) ** 2)
        return gaussian * (np.abs(distance) <= radius)

    total = taps(np.arange(-radius, radius + 1)).sum()
    matrices = [taps(np.subtract.outer(np.arange(n), np.arange(n))) for n in shape]
    return [(m * total / m.sum(axis=1, keepdims=True)).astype(np.float32) for m in matrices]
