"""ioHub's codes and event classes, shared by our device and the code that reads any device."""

from typing import Any

from psychopy.iohub.constants import EyeTrackerConstants
from psychopy.iohub.devices import eyetracker

EYE_CODES = {"left": EyeTrackerConstants.LEFT_EYE, "right": EyeTrackerConstants.RIGHT_EYE}
# A binocular sample's status is the sum of these for the eyes that were lost.
LOST_STATUS = {"left": 20, "right": 2}
BOTH_LOST = sum(LOST_STATUS.values())

MONOCULAR: Any = eyetracker.MonocularEyeSampleEvent
BINOCULAR: Any = eyetracker.BinocularEyeSampleEvent
EVENT_CLASSES: dict[str, Any] = {
    "fixation_start": eyetracker.FixationStartEvent,
    "fixation_end": eyetracker.FixationEndEvent,
    "saccade_start": eyetracker.SaccadeStartEvent,
    "saccade_end": eyetracker.SaccadeEndEvent,
    "blink_start": eyetracker.BlinkStartEvent,
    "blink_end": eyetracker.BlinkEndEvent,
}


def position_fields(kind: str) -> tuple[str, str]:
    """The two fields that say where an event was."""
    stem = {"fixation_end": "average_gaze", "saccade_end": "end_gaze"}.get(kind, "gaze")
    return f"{stem}_x", f"{stem}_y"
