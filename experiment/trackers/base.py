"""What a session needs to know of a tracker."""

import math
import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...calibration import calibration_targets
from ...recording.session import Eye
from ...stimuli import Plan, Screen, Study
from ..clock import now_ms
from ..hub import Hub, TrackerError
from ..scene import target
from ..screens import Screens
from ..slides import Slide


@dataclass(frozen=True)
class Request:
    """What a tracker is wanted for.

    Attributes
    ----------
    records
        A session is to be recorded, and not just a check made or a file fetched.
    """

    study: Study
    participant: str
    plan: Plan
    replay: Path | None = None
    unattended: bool = False
    records: bool = True


@dataclass(frozen=True)
class Outcome:
    """How the tracker's own calibration went, in its own words."""

    ok: bool
    text: str


class Tracker:
    """One kind of tracker. Making it checks what can be checked before ioHub starts."""

    name: str
    devices: dict[str, dict[str, Any]]  # ioHub's configuration, by device
    extension = ""  # a module for the server to import before it loads them
    model = ""
    rate_hz = math.nan  # if it stays unknown, it is measured
    pupil_unit = "unknown"
    native_name = ""  # of the file that the tracker itself records
    simulated = False
    shows_pointer = False
    gaze_source = ""

    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.study.settings

    def connect(self, hub: Hub, screen: Screen) -> None:
        """Raise TrackerError unless the tracker is really there."""
        self.hub, self.screen = hub, screen

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        """Set the tracker up for ``eye``. The session validates it afterwards."""
        raise NotImplementedError

    def record(self, on: bool) -> None:
        self.hub.tracker("setRecordingState", on)
        if on and not self.hub.tracker("isRecordingEnabled"):
            raise TrackerError("The tracker did not start recording. Check its connection.")

    def mark(self, text: str) -> None:
        """Write ``text`` into the tracker's own file, if it has one."""

    def target_shown(self, x_px: float, y_px: float) -> None:
        self.mark(f"target {x_px:.1f} {y_px:.1f}")

    def image_shown(self, trial: int, slide: Slide) -> None:
        """An image has just appeared."""

    def image_ended(self) -> None:
        """It has just gone."""

    def save_native(self, names: list[str], session: Path) -> Iterator[str]:
        """Secure the tracker's own files of a session, saying what became of each."""
        return iter(())

    def diagnostics(self) -> dict[str, Any]:
        """Whatever helps to find a fault on a rig."""
        return {}

    def correct(self, rows: pd.DataFrame, eye: Eye) -> pd.DataFrame:
        """Mend a table of samples or events where this device departs from our conventions."""
        return rows


class StandIn(Tracker):
    """A tracker without an eye. It has nothing to fit, so its calibration is only a rehearsal."""

    simulated = True

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        settings = self.settings.calibration
        for x_px, y_px in calibration_targets(settings.points, self.screen):
            end_ms = screens.show(target(x_px, y_px, self.screen)) + settings.target_ms
            while not self.request.unattended and now_ms() < end_ms:
                if screens.escape_pressed():
                    return Outcome(False, "the operator broke it off")
                time.sleep(0.01)
        return Outcome(True, "nothing to fit")


def plain(text: str, most: int = 60) -> str:
    """Text as one ASCII word that no tracker can take for a command or choke on."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return re.sub(r"[^A-Za-z0-9._-]", "_", letters)[-most:]
