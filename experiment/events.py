"""ioHub's eye events as our tables: origin top left, milliseconds, and NaN for lost gaze."""

from typing import Any

import numpy as np
import pandas as pd
from psychopy.iohub.devices import DeviceEvent

from ..recording.session import EYES, Eye, table
from ..stimuli import Screen
from .iohub_names import (
    BINOCULAR,
    BOTH_LOST,
    EVENT_CLASSES,
    EYE_CODES,
    GAZEPOINT,
    LOST_STATUS,
    MONOCULAR,
    position_fields,
)

_TYPE = DeviceEvent.EVENT_TYPE_ID_INDEX

Events = list[list[Any]]


def is_sample(event: list[Any]) -> bool:
    return event[_TYPE] in (
        MONOCULAR.EVENT_TYPE_ID,
        BINOCULAR.EVENT_TYPE_ID,
        GAZEPOINT.EVENT_TYPE_ID,
    )


def time_ms(event: list[Any]) -> float:
    return event[DeviceEvent.EVENT_HUB_TIME_INDEX] * 1000


def to_iohub(x_px: float, y_px: float, screen: Screen) -> tuple[float, float]:
    """ioHub's pixels start at the screen's centre, with y up."""
    return x_px - screen.width_px / 2, screen.height_px / 2 - y_px


def from_iohub(x: Any, y: Any, screen: Screen) -> tuple[Any, Any]:
    return x + screen.width_px / 2, screen.height_px / 2 - y


def sample_table(events: Events, screen: Screen, chosen: Eye) -> pd.DataFrame:
    """A row for each sample among ``events``. An eye that a sample lacks is NaN.

    A single eye that the tracker does not name is taken for the ``chosen`` one.
    """
    parts = []
    for cls in (MONOCULAR, BINOCULAR, GAZEPOINT):
        if rows := [event for event in events if event[_TYPE] == cls.EVENT_TYPE_ID]:
            fields = dict(zip(cls.CLASS_ATTRIBUTE_NAMES, np.array(rows, float).T, strict=True))
            columns = {"t_ms": fields["time"] * 1000, "tracker_ms": fields["device_time"] * 1000}
            for eye in EYES:
                if cls is MONOCULAR:
                    unnamed = ~np.isin(fields["eye"], list(EYE_CODES.values())) & (eye == chosen)
                    seen = ((fields["eye"] == EYE_CODES[eye]) | unnamed) & (fields["status"] == 0)
                else:
                    seen = ~np.isin(fields["status"], [LOST_STATUS[eye], BOTH_LOST])
                stem = "" if cls is MONOCULAR else f"{eye}_"
                names = ("gaze_x", "gaze_y", "pupil_measure1")
                x, y, pupil = (np.where(seen, fields[stem + name], np.nan) for name in names)
                columns[f"{eye}_x_px"], columns[f"{eye}_y_px"] = from_iohub(x, y, screen)
                columns[f"{eye}_pupil"] = pupil
            parts.append(table("samples", columns))
    if not parts:
        return table("samples")
    return pd.concat(parts).sort_values("t_ms", kind="stable", ignore_index=True)


def event_table(events: Events, screen: Screen) -> pd.DataFrame:
    """A row for each start and end of a fixation, saccade or blink that the tracker reported."""
    kinds = {cls.EVENT_TYPE_ID: (kind, cls) for kind, cls in EVENT_CLASSES.items()}
    eyes: dict[int, Eye] = {EYE_CODES[eye]: eye for eye in EYES}
    rows = []
    for values in events:
        if values[_TYPE] in kinds:
            kind, cls = kinds[values[_TYPE]]
            event = dict(zip(cls.CLASS_ATTRIBUTE_NAMES, values, strict=False))
            x, y = (event.get(name, np.nan) for name in position_fields(kind))
            x, y = from_iohub(x, y, screen)
            duration_ms = event.get("duration", np.nan) * 1000
            rows.append((event["time"] * 1000, kind, eyes.get(event["eye"], ""), duration_ms, x, y))
    return table("events", rows)
