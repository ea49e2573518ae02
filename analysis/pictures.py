"""Heat maps, and the small pictures from which the report's script draws its own."""

from dataclasses import dataclass
from functools import cache
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from ..stimuli.images import RGB, shrink
from .attention import Region
from .maps import Map, resize_map

PHOTO_PX, _MIN_PHOTO_PX, _MAP_PX, _OUTLINE_PX = 640, 224, 128, 256
_FULL_SIZE_PHOTOS = 1200


@dataclass(frozen=True)
class Picture:
    """A WebP file, and each attended region's polygons as x, y, x, y ... in shares of the sides."""

    webp: bytes
    outlines: tuple[list[list[float]], ...] = ()


def photo_px(n_images: int) -> int:
    """The photographs' longer side. Very many share the pixels of fewer, so a report opens."""
    return max(_MIN_PHOTO_PX, round(PHOTO_PX * min(1, _FULL_SIZE_PHOTOS / n_images) ** 0.5))


def of_image(rgb: RGB, side_px: int) -> Picture:
    return Picture(_webp(shrink(rgb, side_px), 45))


def of_map(values: Map, regions: list[Region]) -> Picture:
    """A method's map in grey, from zero to its peak."""
    step = max(1, max(values.shape) // (3 * _MAP_PX))  # nine samples a cell are plenty
    levels = _levels(
        resize_map(values[step // 2 :: step, step // 2 :: step], _fitted(values.shape, _MAP_PX))
    )
    shape = _fitted(values.shape, _OUTLINE_PX)
    return Picture(_webp(levels, 80), tuple(_outline(region, shape) for region in regions))


def heat_map(rgb: RGB, values: Map) -> RGB:
    """Colour a map, from zero to its peak, over a grey copy of the image."""
    level = _levels(resize_map(values, rgb.shape))
    grey = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    colours = cv2.cvtColor(cv2.applyColorMap(level, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    opacity = np.asarray(cv2.LUT(level, opacities()))
    return np.asarray(cv2.blendLinear(colours, grey, opacity, 1 - opacity), np.uint8)


@cache
def opacities() -> np.ndarray:
    """Low values dim the image a little, and high ones nearly cover it."""
    return (0.3 + 0.55 * np.sqrt(np.arange(256) / 255)).astype(np.float32)


def _levels(values: Map) -> np.ndarray:
    return (values * (255 / (values.max() or 1))).clip(0, 255).astype(np.uint8)


def _fitted(shape: tuple[int, ...], long_side_px: int) -> tuple[int, ...]:
    return tuple(max(2, round(n * long_side_px / max(shape))) for n in shape)


def _outline(region: Region, shape: tuple[int, ...]) -> list[list[float]]:
    mask = region.mask(shape).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = (np.asarray(cv2.approxPolyDP(c, 0.7, True))[:, 0] + 0.5 for c in contours)
    return [(points / shape[::-1]).round(3).ravel().tolist() for points in corners]


def _webp(pixels: np.ndarray, quality: int) -> bytes:
    # The encoder's default effort takes three times as long, for a slightly smaller file.
    Image.fromarray(pixels).save(file := BytesIO(), "WEBP", quality=quality, method=2)
    return file.getvalue()
