"""Where calibration targets go, and how far from them the gaze fell."""

import numpy as np
import pandas as pd

from ..recording.session import Eye
from ..stimuli import Screen

# As fractions of the screen. The first 5, 9 or 13 make up a layout.
_POINTS = [
    *[(0.5, 0.5), (0.1, 0.1), (0.9, 0.9), (0.9, 0.1), (0.1, 0.9)],
    *[(0.5, 0.1), (0.9, 0.5), (0.5, 0.9), (0.1, 0.5)],
    *[(0.7, 0.3), (0.3, 0.7), (0.3, 0.3), (0.7, 0.7)],
]


def target_positions(n_points: int, screen: Screen) -> list[tuple[float, float]]:
    """The targets in screen pixels, in the order in which they are shown."""
    return [(x * screen.width_px, y * screen.height_px) for x, y in _POINTS[:n_points]]


def measure_targets(
    targets: pd.DataFrame, samples: pd.DataFrame, eye: Eye, screen: Screen
) -> pd.DataFrame:
    """Add ``gaze_x_px``, ``gaze_y_px`` and ``error_deg`` to a table of shown targets.

    Gaze is the median over the last third of a target's time, when the eye has settled.
    It is NaN where the eye was not seen.
    """
    gaze = samples[[f"{eye}_x_px", f"{eye}_y_px"]]
    gaze_x, gaze_y = np.transpose(
        [
            gaze[samples["t_ms"].between((onset + 2 * offset) / 3, offset)].dropna().median()
            for onset, offset in zip(targets["onset_ms"], targets["offset_ms"], strict=True)
        ]
    )
    target_deg = screen.to_degrees(targets["target_x_px"], targets["target_y_px"])
    error_deg = np.hypot(*np.subtract(screen.to_degrees(gaze_x, gaze_y), target_deg))
    return targets.assign(gaze_x_px=gaze_x, gaze_y_px=gaze_y, error_deg=error_deg)
