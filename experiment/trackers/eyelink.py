"""SR Research's EyeLink, through PsychoPy's ioHub plug-in and pylink."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ...recording.session import Eye
from ...stimuli import InputError, Screen
from ...stimuli.extras import require_extra
from ...stimuli.files import whole_file
from ..hub import Hub, TrackerError
from ..iohub_names import CALIBRATION_TYPES
from ..screens import Screens
from ..slides import Slide
from .base import Outcome, Request, Tracker, plain
from .iohub import INPUT_DEVICES, SET_UP_TIMEOUT_S

_EDF_SIGNATURE = b"SR_RESEARCH"
_SCRATCH_NAME = "GAZELAB"  # the plug-in always opens a file, and the Host PC overwrites it
_RESULTS = {0: "good", 1: "poor", -1: "failed", 27: "aborted", 1000: "no result"}


class EyeLinkTracker(Tracker):
    name = "eyelink"
    extension = f"{__package__}.eyelink_device"
    pupil_unit = "area, in the camera's units"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        for module in ("pylink", "psychopy_eyetracker_sr_research"):
            require_extra(
                "eyelink", module, "EyeLink, whose pylink is for SR Research's licensees,"
            )
        if (own := self.settings.eyelink).address is None:
            raise InputError(
                f"{request.study.file}: eyelink.address is not set. Enter the Host PC's address, "
                "which is usually 100.1.1.1."
            )
        if request.records:  # seven characters at most, and never one that was used before
            self.native_name = "G" + "".join(
                secrets.choice("0123456789ABCDEFGHJKLMNPQRSTUVWXYZ") for _ in range(6)
            )
        self.devices = {
            **INPUT_DEVICES,
            "eyetracker.eyelink.EyeTracker": {
                "network_settings": str(own.address),
                "default_native_data_file_name": self.native_name or _SCRATCH_NAME,
                "event_buffer_length": 8192,
                "calibration": {"type": CALIBRATION_TYPES[self.settings.calibration.points]},
                "runtime_settings": {
                    "sampling_rate": own.rate_hz,
                    "track_eyes": "BOTH" if own.both_eyes else "RIGHT_EYE",
                },
            },
        }

    def connect(self, hub: Hub, screen: Screen) -> None:
        super().connect(hub, screen)
        link = hub.tracker("describe")
        if not link["connected"]:  # the plug-in has fallen back to a dummy that records nothing
            raise TrackerError(
                f"No EyeLink answers at {self.settings.eyelink.address}. Check that the Host PC "
                "runs the tracker software, the cable, and this computer's own address."
            )
        if not link["set_up"]:
            raise hub.failure("The EyeLink could not be set up, or could not open its data file")
        self.model = f"SR Research {link['version']}"

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        if not self.settings.eyelink.both_eyes:
            self.hub.tracker("useEye", eye)
        look = {
            "color_type": "rgb255",
            "screen_background_color": [self.settings.screen.background_grey] * 3,
        }
        with screens.handed_over():
            reply = self.hub.tracker("runSetupProcedure", look, timeout_s=SET_UP_TIMEOUT_S)
        if not isinstance(reply, dict):
            raise self.hub.failure("The EyeLink's set-up screen failed")
        # The Host PC may repeat an older result, so only our validation decides.
        result = _RESULTS.get(reply["result"], reply["result"])
        return Outcome(True, f"{result} {reply['message'] or ''}".strip())

    def mark(self, text: str) -> None:
        self.hub.tracker("sendMessage", text)

    def image_shown(self, trial: int, slide: Slide) -> None:
        item, at = slide.item, slide.placement
        # Data Viewer looks for the image from the EDF's folder, and cuts its path at a space.
        path = item.image.name
        with suppress(ValueError):  # on Windows, there is no path from one drive to another
            path = os.path.relpath(
                item.image.path.resolve(), self.request.study.session_folder.resolve()
            )
        path = "/".join(map(plain, Path(path).parts))[-90:]
        variables = {"image": plain(item.image.name), "phase": item.phase, "role": item.image.role}
        self.mark(f"TRIALID {trial}")
        self.mark("IMAGE_ONSET")
        self.mark(
            f"!V IMGLOAD TOP_LEFT {path} {at.left_px} {at.top_px} {at.width_px} {at.height_px}"
        )
        for name, value in {"participant": plain(self.request.participant), **variables}.items():
            self.mark(f"!V TRIAL_VAR {name} {value}")

    def image_ended(self) -> None:
        self.mark("IMAGE_OFFSET")
        self.mark("TRIAL_RESULT 0")

    def save_native(self, names: list[str], session: Path) -> Iterator[str]:
        """Each start of a session has a file of its own, which stays on the Host PC as well."""
        failures = []
        for name in reversed(names):
            number = names.index(name) + 1
            path = session.with_name(session.stem + (f"+{number}.edf" if number > 1 else ".edf"))
            if path.exists():
                yield f"{path} is here already."
            elif problem := self._fetch(f"{name}.EDF", path):
                failures.append(f"{name}.EDF {problem}.")
            else:
                yield f"Fetched {path} ({path.stat().st_size:,} bytes)."
        if failures:
            raise TrackerError(" ".join(failures))

    def correct(self, rows: pd.DataFrame, eye: Eye) -> pd.DataFrame:
        """In events, the plug-in passes on the huge number that stands for lost gaze."""
        if "kind" in rows:
            rows.loc[rows["x_px"].abs() > 30_000, ["x_px", "y_px"]] = float("nan")
        return rows

    def _fetch(self, name: str, path: Path) -> str:
        # Into the server's folder first: a transfer that hangs or stops short leaves nothing.
        arrived, timeout_s = self.hub.folder / name, self.settings.eyelink.fetch_timeout_s
        size = self.hub.tracker("fetchDataFile", name, str(arrived), timeout_s=timeout_s)
        if size <= 0 or not arrived.is_file():
            return "was not sent by the Host PC"
        if arrived.stat().st_size != size:
            return f"came with {arrived.stat().st_size} of {size} bytes"
        with arrived.open("rb") as file:
            if file.read(len(_EDF_SIGNATURE)) != _EDF_SIGNATURE:
                return "is not an EDF file"
        with whole_file(path) as temporary:
            shutil.copyfile(arrived, temporary)
        return ""
