"""SMI's RED and other iView X trackers, through our own ioHub device."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from psychopy import prefs

from ...recording.session import Eye
from ...stimuli.geometry import Point, Screen
from ..hub import Hub, TrackerError
from ..scene import Scene, Text, hint, target
from ..screens import Screens
from ..slides import Slide
from ..smi_device.calibration import lead_calibration
from ..smi_simulator import SIMULATOR
from .base import Outcome, Request, Tracker, plain


class SmiTracker(Tracker):
    name = "smi"
    pupil_unit = "diameter as iView X sends it, in an unknown unit"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        own = self.settings.smi
        if request.records:  # iView X does not overwrite, so the name must be new
            self.native_name = f"{plain(request.participant)}_{datetime.now():%Y%m%d_%H%M%S}.idf"
        network = {
            "address": str(own.address),
            "send_port": own.send_port,
            "receive_port": own.receive_port,
        }
        self.devices = {
            "eyetracker.gazelab_smi.EyeTracker": {
                "network_settings": network,
                "runtime_settings": {"swap_eyes": own.swap_eyes},
            }
        }

    def connect(self, hub: Hub, screen: Screen) -> None:
        super().connect(hub, screen)
        if not (found := self.diagnostics())["connected"]:
            raise TrackerError(found["problem"])
        self.model = f"SMI {found['device'] or 'tracker'} (iView X {found['version'] or '?'})"
        self.rate_hz = found["rate_hz"] or self.rate_hz
        if SIMULATOR in found["device"]:
            self.simulated, self.gaze_source, self.model = True, SIMULATOR, SIMULATOR
        if self.native_name:
            # Whatever became of the last session, its data is saved before it is cleared.
            if owner := self._owner():
                self.save_memory(owner)
            hub.tracker("clearRecording")
            self._owner_file.write_text(self.remote_path(self.native_name), encoding="ascii")

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        def show(point: Point | None) -> None:
            scene: Scene = (
                target(*point, self.screen) if point else [Text(self.settings.texts.wait)]
            )
            screens.show(scene)
            screens.mirror([*scene, hint("Space: accept this point      Esc: break off")])

        only = eye if self.settings.smi.calibrate_one_eye else ""
        problem = lead_calibration(
            self.hub.tracker, self.settings.calibration.points, only, show, screens.next_key
        )
        return Outcome(not problem, problem or "finished")

    def record(self, on: bool) -> None:
        super().record(on)
        if on:
            self.mark(f"participant {plain(self.request.participant)}")

    def mark(self, text: str) -> None:
        self.hub.tracker("sendMessage", text)

    def image_shown(self, trial: int, slide: Slide) -> None:
        self.mark(plain(slide.item.image.name))  # BeGaze starts a trial at an image's name
        self.mark(f"trial {trial}")

    def save_native(self, names: list[str], session: Path) -> Iterator[str]:
        if PureWindowsPath(owner := self._owner()).name not in names:
            raise TrackerError(
                "iView X's memory has gone to a later session. It was asked to save "
                f"{', '.join(names)} before that: look on its computer."
            )
        yield self.save_memory(owner)

    def save_memory(self, path: str) -> str:
        """iView X leaves an existing file as it is, so asking twice does no harm."""
        if not self.hub.tracker("saveRecording", path):
            raise TrackerError("iView X does not answer.")
        return f"Asked iView X to save {path} on its own computer. It does not confirm that."

    def remote_path(self, name: str) -> str:
        return str(PureWindowsPath(self.settings.smi.folder, name))

    @property
    def _owner_file(self) -> Path:
        """It names the file that the tracker's memory belongs in, whichever study used it last."""
        return Path(prefs.paths["userPrefsDir"], f"gazelab-iview-{self.settings.smi.address}.txt")

    def _owner(self) -> str:
        return self._owner_file.read_text(encoding="ascii") if self._owner_file.exists() else ""

    def diagnostics(self) -> dict[str, Any]:
        return self.hub.tracker("describe")
