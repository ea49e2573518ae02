"""The ioHub plug-in ``eyetracker.gazelab_replay``. ioHub looks its classes up here by name."""

from psychopy.iohub.devices.eyetracker import (
    BinocularEyeSampleEvent,
    BlinkEndEvent,
    BlinkStartEvent,
    FixationEndEvent,
    FixationStartEvent,
    SaccadeEndEvent,
    SaccadeStartEvent,
)

from .device import EyeTracker

__all__ = [
    "BinocularEyeSampleEvent",
    "BlinkEndEvent",
    "BlinkStartEvent",
    "EyeTracker",
    "FixationEndEvent",
    "FixationStartEvent",
    "SaccadeEndEvent",
    "SaccadeStartEvent",
]
