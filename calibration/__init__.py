"""The dominant eye, and calibration targets with the error measured at each."""

from .porta import Dominance, dominant_eye
from .targets import measure_targets, target_positions

__all__ = ["Dominance", "dominant_eye", "measure_targets", "target_positions"]
