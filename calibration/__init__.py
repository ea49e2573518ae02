"""The dominant eye, calibration targets, and the quality measured at them."""

from .porta import Dominance, dominant_eye
from .targets import calibration_targets, validation_targets
from .validation import measure_targets

__all__ = [
    "Dominance",
    "calibration_targets",
    "dominant_eye",
    "measure_targets",
    "validation_targets",
]
