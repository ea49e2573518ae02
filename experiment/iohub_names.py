"""ioHub's codes and events, shared by our devices and the code that reads any device."""

from typing import Any

from psychopy.iohub.constants import EyeTrackerConstants
from psychopy.iohub.devices import Device, eyetracker
from psychopy.iohub.devices.eyetracker.eye_events import GazepointSampleEvent

EYE_CODES = {"left": EyeTrackerConstants.LEFT_EYE, "right": EyeTrackerConstants.RIGHT_EYE}
# A binocular sample's status is the sum of these for the eyes that were lost.
LOST_STATUS = {"left": 20, "right": 2}
BOTH_LOST = sum(LOST_STATUS.values())
CALIBRATION_TYPES = {5: "FIVE_POINTS", 9: "NINE_POINTS", 13: "THIRTEEN_POINTS"}

MONOCULAR: Any = eyetracker.MonocularEyeSampleEvent
BINOCULAR: Any = eyetracker.BinocularEyeSampleEvent
GAZEPOINT: Any = GazepointSampleEvent  # binocular too, in a layout of its own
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


def emit(device: Any, cls: Any, t_s: float, fields: dict[str, float]) -> list[float]:
    """Report an event of class ``cls`` from ``device``. Fields that are not given are 0."""
    usual = {"event_id": Device._getNextEventID(), "type": cls.EVENT_TYPE_ID}
    fields = usual | dict.fromkeys(("device_time", "logged_time", "time"), t_s) | fields
    event = [fields.get(name, 0) for name in cls.CLASS_ATTRIBUTE_NAMES]
    device._addNativeEventToBuffer(event)
    keep_up(device)
    return event


def keep_up(device: Any) -> None:
    """Pass a full buffer on, so that catching up after a stall drops nothing."""
    if len(device._native_event_buffer) == device._native_event_buffer.maxlen:
        device._iohub_server.processDeviceEvents()
