"""Where targets go, as fractions of the screen, in the order in which they are shown."""

from ..stimuli.geometry import Point, Screen

# The first 5, 9 or 13 make up a layout.
_CALIBRATION = [
    *[(0.5, 0.5), (0.1, 0.1), (0.9, 0.9), (0.9, 0.1), (0.1, 0.9)],
    *[(0.5, 0.1), (0.9, 0.5), (0.5, 0.9), (0.1, 0.5)],
    *[(0.7, 0.3), (0.3, 0.7), (0.3, 0.3), (0.7, 0.7)],
]
# The first 4 or 8. They lie between the usual calibration points, where a fit is weakest.
_VALIDATION = [
    *[(0.35, 0.2), (0.8, 0.35), (0.65, 0.8), (0.2, 0.65)],
    *[(0.6, 0.4), (0.15, 0.3), (0.4, 0.6), (0.85, 0.7)],
]


def calibration_targets(n_points: int, screen: Screen) -> list[Point]:
    return _in_pixels(_CALIBRATION[:n_points], screen)


def validation_targets(n_points: int, screen: Screen) -> list[Point]:
    return _in_pixels(_VALIDATION[:n_points], screen)


def _in_pixels(points: list[Point], screen: Screen) -> list[Point]:
    return [(x * screen.width_px, y * screen.height_px) for x, y in points]
