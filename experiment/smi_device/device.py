"""An ioHub eye tracker for SMI's iView X, with no vendor library."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

import gevent
from psychopy.iohub.constants import EyeTrackerConstants
from psychopy.iohub.devices import Computer
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice

from ...stimuli.geometry import Point
from ..iohub_names import BINOCULAR, CALIBRATION_TYPES, LOST_STATUS, emit
from .calibration import Exchange, lead_calibration
from .client import Client
from .link import Sample

_REPEATS = 3  # of a command that does no harm twice, since any datagram can be lost


class EyeTracker(EyeTrackerDevice):
    """Streams both eyes from the moment it connects, and reports them while recording."""

    EVENT_CLASS_NAMES = [BINOCULAR.__name__]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings: Any = kwargs["dconfig"]
        self._client = Client(Computer.getTime, self._report)
        self._latest_sample = self._latest_gaze_position = None
        self.setConnectionState(True)

    def setConnectionState(self, enable: bool) -> Any:
        if enable and not self.isConnected():
            self._client.connect(**self._settings["network_settings"])
        elif not enable and self.isConnected():
            self.setRecordingState(False)
            self._client.disconnect()
        return self.isConnected()

    def isConnected(self) -> Any:
        return self._client.connected

    def describe(self) -> dict[str, Any]:
        return self._client.describe()

    def trackerSec(self) -> Any:
        return Computer.getTime() - self._client.dater.clock.offset_s

    trackerTime = trackerSec

    def sendCommand(self, key: str, value: Any = None) -> Any:
        """Send any remote command, such as ``ET_INC``."""
        return self._send(key if value is None else f"{key} {value}")

    def sendMessage(self, message_contents: str, time_offset: Any = None) -> Any:
        """Put a marker in iView X's own file."""
        return self._send("ET_REM", message_contents)

    def isRecordingEnabled(self) -> Any:
        return self.isReportingEvents()

    def setRecordingState(self, recording: bool) -> Any:
        """Report samples, and record them into iView X's memory too."""
        if self.isConnected() and recording != self.isRecordingEnabled():
            self._poll()
            self._send("ET_REC" if recording else "ET_STP", times=_REPEATS)
            self.enableEventReporting(recording)
        return self.isRecordingEnabled()

    def clearRecording(self) -> None:
        """Empty iView X's memory."""
        self._send("ET_STP", times=_REPEATS)
        self._send("ET_CLR", times=_REPEATS)

    def saveRecording(self, path: str) -> bool:
        """Ask iView X to save its memory to a new file on its own computer, if it answers."""
        self.setRecordingState(False)
        if not self._client.ask("ET_PNG"):
            return False
        self._send("ET_STP", times=_REPEATS)  # a crashed client leaves it recording
        self._send("ET_SAV", path, times=_REPEATS)
        return True

    def startCalibration(self, n_points: int, eye: str = "") -> list[int]:
        """Start on both eyes, or on ``left`` or ``right``. Returns the screen's size."""
        left, top, right, bottom = self._bounds()
        area_px = [right - left, bottom - top]
        # Wait for valid data, and accept points without a key.
        for command in ("ET_CSZ {} {}".format(*area_px), "ET_DEF", "ET_CPA 0 1", "ET_CPA 2 1"):
            self._send(command, times=_REPEATS)
        gevent.sleep(0.1)  # for the last words of an earlier attempt
        self._poll()
        self._client.exchange = Exchange()
        self._send(f"ET_CAL {n_points}" + {"right": " 1", "left": " 2"}.get(eye, ""))
        return area_px

    def calibrationState(self) -> dict[str, Any]:
        self._poll()
        return asdict(self._client.exchange)

    def runSetupProcedure(self, calibration_args: Any = None) -> Any:
        """Calibrate in a window of its own. ``type`` is ``FIVE_POINTS``, nine or thirteen."""
        from ..scene import Dot
        from ..stage import Stage

        left, top, right, bottom = self._bounds()
        wanted = (calibration_args or {}).get("type", self._settings["calibration"]["type"])
        n_points = {name: n for n, name in CALIBRATION_TYPES.items()}[wanted]
        display: Any = self._display_device
        with closing(Stage((right - left, bottom - top), display.getIndex(), 128)) as stage:

            def show(point: Point | None) -> None:
                x, y = point or (0, 0)
                at = (x / (right - left), y / (bottom - top))
                stage.draw([Dot(*at, 0.015, "white"), Dot(*at, 0.005, "black")] if point else [])
                stage.flip()

            def device(method: str, *arguments: Any) -> Any:
                return getattr(self, method)(*arguments)

            problem = lead_calibration(device, n_points, "", show, stage.next_key)
        return {
            "RESULT": "CALIBRATION_ABORTED" if problem else "CALIBRATION_OK",
            "message": problem,
        }

    def _send(self, command: str, quoted: str | None = None, times: int = 1) -> int:
        if not self.isConnected():
            return EyeTrackerConstants.EYETRACKER_ERROR
        self._client.send(command, quoted, times)
        return EyeTrackerConstants.EYETRACKER_OK

    def _poll(self) -> None:
        self._client.poll()

    def _report(self, sample: Sample, t_s: float) -> None:
        swap = self._settings["runtime_settings"]["swap_eyes"]
        fields: dict[str, float] = {
            "device_time": sample.tracker_s,
            "status": sum(LOST_STATUS.values()),
        }
        positions = []
        for sent_as, (x_px, y_px, pupil) in sample.eyes.items():
            eye = {"left": "right", "right": "left"}[sent_as] if swap else sent_as
            positions.append(position := self._eyeTrackerToDisplayCoords((x_px, y_px)))
            fields[f"{eye}_gaze_x"], fields[f"{eye}_gaze_y"] = position
            fields[f"{eye}_pupil_measure1"] = pupil
            fields[f"{eye}_pupil_measure1_type"] = EyeTrackerConstants.PUPIL_DIAMETER
            fields["status"] -= LOST_STATUS[eye]
        mean = tuple(sum(axis) / len(positions) for axis in zip(*positions, strict=True))
        self._latest_gaze_position = mean or None
        self._latest_sample = emit(self, BINOCULAR, t_s, fields)

    def _bounds(self) -> tuple[int, int, int, int]:
        display: Any = self._display_device
        return display.getBounds()

    def _eyeTrackerToDisplayCoords(self, eyetracker_point: Point) -> Any:
        (left, top, right, bottom), (x_px, y_px) = self._bounds(), eyetracker_point
        display: Any = self._display_device
        if display.getCoordinateType() is None:  # ioHub has no window's units, and would give 0, 0
            return x_px - (right - left) / 2, (bottom - top) / 2 - y_px
        return super()._eyeTrackerToDisplayCoords((x_px + left, y_px + top))

    def _close(self) -> None:
        self.setConnectionState(False)
        super()._close()
