"""Screen pixels, image pixels and degrees of visual angle.

Positions have their origin at the top left, with y down; pixel i covers [i, i+1).
Degrees are measured from the screen's centre, which the eye is taken to face.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Point = tuple[float, float]


@dataclass(frozen=True)
class Screen:
    """A display's pixel grid, its visible area and the viewer's distance from it."""

    width_px: int
    height_px: int
    width_cm: float
    height_cm: float
    distance_cm: float

    @property
    def _focal_px(self) -> tuple[float, float]:
        """The viewing distance in horizontal and in vertical pixels."""
        return (
            self.distance_cm * self.width_px / self.width_cm,
            self.distance_cm * self.height_px / self.height_cm,
        )

    @property
    def size_deg(self) -> tuple[float, float]:
        right_deg, bottom_deg = self.to_degrees(self.width_px, self.height_px)
        return 2 * float(right_deg), 2 * float(bottom_deg)

    def to_degrees(self, x_px: ArrayLike, y_px: ArrayLike) -> tuple[Floats, Floats]:
        focal_x, focal_y = self._focal_px
        return (
            np.degrees(np.arctan((np.asarray(x_px, float) - self.width_px / 2) / focal_x)),
            np.degrees(np.arctan((np.asarray(y_px, float) - self.height_px / 2) / focal_y)),
        )

    def to_pixels(self, x_deg: ArrayLike, y_deg: ArrayLike) -> tuple[Floats, Floats]:
        focal_x, focal_y = self._focal_px
        return (
            self.width_px / 2 + focal_x * np.tan(np.radians(np.asarray(x_deg, float))),
            self.height_px / 2 + focal_y * np.tan(np.radians(np.asarray(y_deg, float))),
        )


@dataclass(frozen=True)
class Placement:
    """An image's own size, and the rectangle of the screen that it is drawn in."""

    image_width_px: int
    image_height_px: int
    left_px: int
    top_px: int
    width_px: int
    height_px: int

    def to_image(self, x_px: ArrayLike, y_px: ArrayLike) -> tuple[Floats, Floats]:
        return (
            (np.asarray(x_px, float) - self.left_px) * self.image_width_px / self.width_px,
            (np.asarray(y_px, float) - self.top_px) * self.image_height_px / self.height_px,
        )

    def px_per_degree(self, screen: Screen) -> float:
        """The image's width in its own pixels over the angle that it subtends."""
        edges_deg, _ = screen.to_degrees([self.left_px, self.left_px + self.width_px], 0)
        return self.image_width_px / float(edges_deg[1] - edges_deg[0])


def display_area(screen: Screen, size_deg: tuple[float, float] | None) -> tuple[int, int]:
    """Width and height in pixels of a centred area of ``size_deg``; None is the whole screen."""
    if size_deg is None:
        return screen.width_px, screen.height_px
    right_px, bottom_px = screen.to_pixels(size_deg[0] / 2, size_deg[1] / 2)
    return (
        min(round(2 * float(right_px) - screen.width_px), screen.width_px),
        min(round(2 * float(bottom_px) - screen.height_px), screen.height_px),
    )


def place(
    shape: tuple[int, ...], screen: Screen, size_deg: tuple[float, float] | None = None
) -> Placement:
    """Centre an image of ``shape`` (rows, columns), as large as fits without distortion."""
    rows, columns = shape[:2]
    area_width, area_height = display_area(screen, size_deg)
    scale = min(area_width / columns, area_height / rows)
    width, height = max(1, round(columns * scale)), max(1, round(rows * scale))
    left, top = (screen.width_px - width) // 2, (screen.height_px - height) // 2
    return Placement(columns, rows, left, top, width, height)


def subtense_deg(extent_cm: float, distance_cm: float) -> float:
    """The angle of a length that is centred on the line of sight."""
    return math.degrees(2 * math.atan(extent_cm / 2 / distance_cm))
