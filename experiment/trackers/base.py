"""What a session needs to know of a tracker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...recording.session import Eye
from ...stimuli import InputError, Placement, Plan, Screen, Study
from ...stimuli.imageset import Stimulus
from ..hub import Hub


@dataclass(frozen=True)
class Request:
    """The session that a tracker is wanted for."""

    study: Study
    participant: str
    plan: Plan
    replay: Path | None = None


class Tracker:
    """One kind of tracker. Making it checks what can be checked before ioHub starts."""

    devices: dict[str, dict[str, Any]]  # ioHub's configuration, by device
    rate_hz: float
    pupil_unit: str
    simulated = False
    shows_pointer = False
    gaze_source = ""

    def __init__(self, request: Request) -> None:
        if request.replay:
            raise InputError("--replay plays through the replay tracker. Add --tracker replay.")

    def calibrate(self, hub: Hub, eye: Eye, screen: Screen) -> None:
        """Set the tracker up for ``eye``. The session then measures its error at targets."""

    def target_shown(self, hub: Hub, x_px: float, y_px: float) -> None:
        """A calibration target has just appeared."""

    def image_shown(self, hub: Hub, image: Stimulus, placement: Placement) -> None:
        """An image has just appeared."""

    def correct(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Mend a table of samples or events where this device departs from our conventions."""
        return rows
