"""An ioHub eye tracker for SMI's iView X, with no vendor library."""

import math
from collections import Counter, deque
from contextlib import closing
from dataclasses import asdict
from typing import Any

import gevent
from psychopy.iohub.constants import EyeTrackerConstants
from psychopy.iohub.devices import Computer
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice

from ..iohub_names import BINOCULAR, CALIBRATION_TYPES, LOST_STATUS, emit
from ..tracker_clock import SteppingClock
from .calibration import Exchange, Point, lead_calibration
from .link import SAMPLE_FORMAT, Link, Sample, parse_sample

_RESTART_S = 0.5  # of silence, before the stream is asked for again
_REPEATS = 3  # of a command that does no harm twice, since any datagram can be lost


class EyeTracker(EyeTrackerDevice):
    """Streams both eyes from the moment it connects, and reports them while recording."""

    EVENT_CLASS_NAMES = [BINOCULAR.__name__]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings: Any = kwargs["dconfig"]
        self._link: Link | None = None
        self._dater, self._exchange = SteppingClock[Sample](), Exchange()
        self._replies: dict[str, list[str]] = {}
        self._examples: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._stamps: deque[float] = deque(maxlen=64)
        self._problem, self._heard_s = "", -math.inf
        self._latest_sample = self._latest_gaze_position = None
        self.setConnectionState(True)

    def setConnectionState(self, enable: bool) -> Any:
        if enable and not self._link:
            self._connect()
        elif not enable and self._link:
            self.setRecordingState(False)
            link, self._link = self._link, None
            link.send("ET_EST")
            link.close()
        return self.isConnected()

    def isConnected(self) -> Any:
        return self._link is not None

    def describe(self) -> dict[str, Any]:
        """The tracker, its clock, and counts and examples of what it has sent."""
        rate = self._replies.get("ET_SRT", [""])[0]
        return {
            "connected": self.isConnected(),
            "problem": self._problem,
            "device": " ".join(self._replies.get("dev", [])),
            "version": " ".join(self._replies.get("ver", [])),
            "rate_hz": float(rate) if rate.isdecimal() else 0.0,
            "clock_offset_s": self._dater.clock.offset_s,
            "clock_drift_ppm": self._dater.clock.drift * 1e6,
            "clock_steps": self._dater.n_steps,
            "impossible_stamps": self._dater.n_dropped,
            "counts": {**self._counts, "cut short": self._link.n_cut_short if self._link else 0},
            "examples": self._examples,
        }

    def trackerSec(self) -> Any:
        return Computer.getTime() - self._dater.clock.offset_s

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
        if self._link and recording != self.isRecordingEnabled():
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
        if not self._ask("ET_PNG"):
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
        self._exchange = Exchange()
        self._send(f"ET_CAL {n_points}" + {"right": " 1", "left": " 2"}.get(eye, ""))
        return area_px

    def calibrationState(self) -> dict[str, Any]:
        self._poll()
        return asdict(self._exchange)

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

    def _connect(self) -> None:
        network = self._settings["network_settings"]
        try:
            link = self._link = Link(**network, clock=Computer.getTime)
        except OSError as error:
            self._problem = (
                f"Cannot listen for iView X on port {network['receive_port']} ({error.strerror}). "
                "Check the network cable, and close any other program that uses the tracker."
            )
            return
        if not self._ask("ET_PNG", tries=10):
            self._problem = (
                f"iView X does not answer at {network['address']}:{network['send_port']}. In its "
                "communication settings, allow remote commands, and have it send to "
                f"{link.own_address}:{network['receive_port']}."
            )
            link.close()
            self._link = None
            return
        self._ask("ET_SRT")
        for topic in ("dev", "ver"):
            if self._ask(f"ET_INF {topic}", tries=4):
                self._replies[topic] = [word for word in self._replies["ET_INF"] if word != topic]

    def _ask(self, command: str, tries: int = 6) -> bool:
        """Send until a reply with the command's name has come."""
        name = command.split()[0]
        self._poll()
        self._replies.pop(name, None)
        for _ in range(tries):
            self._send(command)
            for _ in range(30):
                gevent.sleep(0.01)
                self._poll()
                if name in self._replies:
                    return True
        return False

    def _send(self, command: str, quoted: str | None = None, times: int = 1) -> int:
        if not self._link:
            return EyeTrackerConstants.EYETRACKER_ERROR
        for _ in range(times):
            self._link.send(command, quoted)
        return EyeTrackerConstants.EYETRACKER_OK

    def _poll(self) -> None:
        while self._link and self._link.lines:
            arrival_s, words = self._link.lines.popleft()
            if not "".join(words).replace("°", "").isascii():
                kind = "unreadable"
            elif words[0] != "ET_SPL":
                kind = (
                    words[0] if words[0].startswith("ET_") and len(words[0]) == 6 else "unreadable"
                )
                self._replies[kind] = words[1:]
                self._exchange.hear(words)
            elif sample := parse_sample(words):
                kind = self._take(sample, arrival_s)
            else:
                kind = "unreadable"
            self._counts[kind] += 1
            self._examples[kind] = " ".join(words)[:200]
        if (now_s := Computer.getTime()) - self._heard_s > _RESTART_S:
            self._heard_s = now_s
            self._send("ET_FRM", SAMPLE_FORMAT)
            self._send("ET_STR")

    def _take(self, sample: Sample, arrival_s: float) -> str:
        """Pass a sample on, and say what kind of line it was."""
        self._heard_s = arrival_s
        if sample.tracker_s in self._stamps:
            return "repeated"
        self._stamps.append(sample.tracker_s)
        for t_s, dated in self._dater.date(sample.tracker_s, arrival_s, sample):
            self._report(dated, t_s)
        return f"sample with {' and '.join(sample.eyes) or 'no'} eye"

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
