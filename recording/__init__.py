"""Session files, fixation detection, and every source of gaze as one fixation table."""

from .detection import detect_fixations
from .journal import read
from .session import Header, Recording
from .sources import Source, load_source

__all__ = ["Header", "Recording", "Source", "detect_fixations", "load_source", "read"]
