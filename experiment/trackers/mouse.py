"""The mouse pointer as gaze, through ioHub's MouseGaze."""

import pandas as pd

from ...recording.session import Eye
from .base import StandIn


class MouseTracker(StandIn):
    name = "mouse"
    model = "the mouse pointer"
    rate_hz = 100.0
    pupil_unit = "none: the mouse reports a constant"
    shows_pointer = True
    gaze_source = "mouse pointer"
    devices = {
        "Mouse": {"stream_events": False},
        "eyetracker.hw.mouse.EyeTracker": {
            "name": "tracker",
            "event_buffer_length": 8192,
            "device_timer": {"interval": 0.002},
            "runtime_settings": {"sampling_rate": int(rate_hz)},
        },
    }

    def correct(self, rows: pd.DataFrame, eye: Eye) -> pd.DataFrame:
        """MouseGaze gives a pixel's corner, as the right eye. We want its centre, as the chosen."""
        rows = rows.assign(**{name: rows[name] + 0.5 for name in rows.filter(like="_px").columns})
        if "eye" in rows:
            return rows.assign(eye=eye)
        if eye == "left":
            left, right = rows.filter(like="left_").columns, rows.filter(like="right_").columns
            return rows.rename(columns=dict(zip([*left, *right], [*right, *left], strict=True)))
        return rows
