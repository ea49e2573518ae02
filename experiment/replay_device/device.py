"""An ioHub eye tracker that watches a simulated eye in real time."""

import math
import random
from collections.abc import Iterator
from typing import Any

from psychopy.iohub.constants import EyeTrackerConstants
from psychopy.iohub.devices import Computer
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice

from ..eye import Look, Movement, movements
from ..iohub_names import BINOCULAR, BOTH_LOST, EVENT_CLASSES, EYE_CODES, emit, position_fields

_UNCALIBRATED_DEG = 1.0  # how far to the right the other eye is reported


class EyeTracker(EyeTrackerDevice):
    """Binocular samples of the fixations given to ``play``, with saccades, blinks and noise.

    Its events are the truth: each fixation is reported exactly as it was played.
    """

    EVENT_CLASS_NAMES = [cls.__name__ for cls in (BINOCULAR, *EVENT_CLASSES.values())]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings = kwargs["dconfig"]["runtime_settings"]
        self._interval_ms = 1000 / self._settings["sampling_rate"]
        self._eye, self._px_per_degree = "right", 1.0
        self._rng, self._noise = random.Random(0), random.Random(0)
        self._next_sample_ms = math.inf
        self._movement = Movement("away", 0, math.inf, (0, 0), (0, 0))
        self._coming: Iterator[Movement] = iter(())

    def calibrate(self, eye: str, px_per_degree: float) -> None:
        """Make ``eye`` the one that is reported without an offset."""
        self._eye, self._px_per_degree = eye, px_per_degree

    def play(self, looks: list[Look], seed: int) -> None:
        """Break off what the eye is doing, and start on ``looks``, in ioHub's pixels."""
        now_ms = self.trackerSec() * 1000
        self._sample_until(now_ms)
        self._rng, self._noise = random.Random(seed), random.Random(seed + 1)
        here = self._movement.position(now_ms)
        self._coming = movements(looks, now_ms, here, self._px_per_degree, self._rng)
        self._advance(now_ms)

    def trackerSec(self) -> Any:
        return Computer.getTime()

    trackerTime = trackerSec

    def isConnected(self) -> Any:
        return True

    def isRecordingEnabled(self) -> Any:
        return self.isReportingEvents()

    def setRecordingState(self, recording: bool) -> Any:
        self._poll()
        if recording != self.isRecordingEnabled():
            self._next_sample_ms = self.trackerSec() * 1000 if recording else math.inf
        return self.enableEventReporting(recording)

    def _poll(self) -> None:
        self._sample_until(self.trackerSec() * 1000)

    def _sample_until(self, now_ms: float) -> None:
        while (t_ms := self._next_sample_ms) <= now_ms:
            self._catch_up(t_ms)
            self._sample(t_ms)
            self._next_sample_ms += self._interval_ms
        self._catch_up(now_ms)

    def _catch_up(self, t_ms: float) -> None:
        while self._movement.end_ms <= t_ms:
            self._advance(self._movement.end_ms)

    def _advance(self, t_ms: float) -> None:
        """End the present movement at ``t_ms``, and begin the next."""
        self._report("end", t_ms)
        self._movement = next(self._coming)
        self._report("start", t_ms)

    def _report(self, edge: str, t_ms: float) -> None:
        if (kind := f"{self._movement.kind}_{edge}") in EVENT_CLASSES:
            fields = dict(zip(position_fields(kind), self._movement.position(t_ms), strict=True))
            fields["duration"] = (t_ms - self._movement.start_ms) / 1000
            emit(self, EVENT_CLASSES[kind], t_ms / 1000, {**fields, "eye": EYE_CODES[self._eye]})

    def _sample(self, t_ms: float) -> None:
        if not self._movement.visible or self._noise.random() < self._settings["loss"]:
            self._latest_gaze_position = None
            self._latest_sample = emit(self, BINOCULAR, t_ms / 1000, {"status": BOTH_LOST})
            return
        x, y = self._latest_gaze_position = self._movement.position(t_ms)
        noise_px, fields = self._settings["noise_deg"] * self._px_per_degree, {}
        for eye in EYE_CODES:
            offset_deg = self._settings["offset_deg"] + _UNCALIBRATED_DEG * (eye != self._eye)
            offset_px = offset_deg * self._px_per_degree
            fields[f"{eye}_gaze_x"] = self._noise.gauss(x + offset_px, noise_px)
            fields[f"{eye}_gaze_y"] = self._noise.gauss(y, noise_px)
            fields[f"{eye}_pupil_measure1"] = self._noise.gauss(
                4 + 0.3 * math.sin(t_ms / 900), 0.01
            )
            fields[f"{eye}_pupil_measure1_type"] = EyeTrackerConstants.PUPIL_DIAMETER_MM
        self._latest_sample = emit(self, BINOCULAR, t_ms / 1000, fields)
