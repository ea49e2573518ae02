"""Any other tracker that has an ioHub plug-in, from its block in the study file."""

from ...recording.session import Eye
from ...stimuli import InputError, Screen
from ..hub import Hub, TrackerError
from ..iohub_names import CALIBRATION_TYPES
from ..screens import Screens
from .base import Outcome, Request, Tracker

# A plug-in's own window reads keys and the mouse through these, whichever window has focus.
INPUT_DEVICES = {"Keyboard": {"stream_events": False}, "Mouse": {"stream_events": False}}
SET_UP_TIMEOUT_S = 3600.0


class IoHubTracker(Tracker):
    name = "iohub"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        if not (device := self.settings.iohub.device).endswith(".EyeTracker"):
            raise InputError(
                f"{request.study.file}: iohub.device must name an ioHub tracker, "
                'such as "eyetracker.tobii.EyeTracker".'
            )
        config = {"name": "tracker", "event_buffer_length": 2048, **self.settings.iohub.config}
        self.devices = {**INPUT_DEVICES, device: config}
        self.model = f"ioHub's {device}"
        self.shows_pointer = ".mouse." in device
        self.simulated = self.shows_pointer or "replay" in device

    def connect(self, hub: Hub, screen: Screen) -> None:
        super().connect(hub, screen)
        hub.tracker("setConnectionState", True)
        if hub.tracker("isConnected") is not True:
            raise TrackerError(f"{self.model} cannot reach its tracker. Check that it is on.")

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        # ioHub's own procedure fails on the target settings of its YAML files; these work.
        look = {"__module__": "psychopy.visual", "__class__": "TargetStim", "win": None}
        look |= {"radius": 14, "innerRadius": 4, "units": "pix"}
        look |= {"animate": {"enable": False, "expansion_ratio": 1.0, "contract_only": False}}
        arguments = {
            "type": CALIBRATION_TYPES[self.settings.calibration.points],
            "target_duration": self.settings.calibration.target_ms / 1000,
            "target_attributes": look,
            "color_type": "rgb255",
            "screen_background_color": [self.settings.screen.background_grey] * 3,
        }
        with screens.handed_over():
            result = self.hub.tracker("runSetupProcedure", arguments, timeout_s=SET_UP_TIMEOUT_S)
        # Plug-ins report in ways of their own, so all but a plain abort goes on to validation.
        return Outcome("ABORT" not in str(result).upper(), str(result)[:200])

    def mark(self, text: str) -> None:
        self.hub.tracker("sendMessage", text)
