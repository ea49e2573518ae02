"""What the operator sees while gaze is recorded: progress, gaze and tracking loss."""

import math

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..recording.quality import share_lost
from ..recording.session import EYES, Eye
from .clock import now_ms
from .recorder import Recorder
from .scene import Dot, Line, Scene, Text, fractions
from .screens import Screens

_EVERY_MS = 100
_STATUS_MS = 1000  # how often the figures change, and the time that they cover
_LAG_MS = 50  # samples newer than this may still be on their way
EYE_COLOURS = {"left": "deepskyblue", "right": "orange"}


class LiveView:
    """Draws on the operator's window if there is one, and keeps a line in the terminal."""

    def __init__(self, recorder: Recorder, screens: Screens) -> None:
        self._recorder, self._screens = recorder, screens
        self._drawn_ms = self._status_ms = -math.inf
        self._progress = self._status = ""
        self._lost = False
        self.lost_s = 0  # for how many seconds in a row the eye has been mostly lost
        self._line = tqdm(bar_format="{desc}", leave=False, disable=None)

    def progress(self, text: str) -> None:
        self._progress = text

    def update(self) -> None:
        recorder, t_ms = self._recorder, now_ms()
        if not recorder.is_recording:
            if self._status:
                self._status = ""
                self._line.set_description_str("")
            return
        if t_ms - self._status_ms >= _STATUS_MS:
            self._status_ms = t_ms
            self._refresh_status(t_ms - _LAG_MS)
        if self._screens.has_operator and t_ms - self._drawn_ms >= _EVERY_MS:
            self._drawn_ms = t_ms
            self._screens.overlay(self._scene(t_ms))

    def close(self) -> None:
        self._line.close()

    def _refresh_status(self, end_ms: float) -> None:
        recorder = self._recorder
        start_ms = max(end_ms - _STATUS_MS, recorder.started_ms + 2 * _LAG_MS)
        if end_ms - start_ms < _STATUS_MS / 4:
            return
        samples = recorder.samples_since(start_ms).query("t_ms < @end_ms")
        gaze = _seen_gaze(samples, recorder.eye)
        loss = float(share_lost(len(gaze), end_ms - start_ms, recorder.header.rate_hz))
        self._lost = loss > 0.5
        self.lost_s = self.lost_s + 1 if self._lost else 0
        state = (
            "TRACKING LOST" if self._lost else "tracked" if math.isnan(loss) else f"{loss:.0%} lost"
        )
        self._status = f"{self._progress}   {recorder.eye} eye: {state}".strip()
        place = f"   gaze at {gaze[-1, 0]:.0f}, {gaze[-1, 1]:.0f}" if len(gaze) else ""
        self._line.set_description_str(self._status + place)

    def _scene(self, t_ms: float) -> Scene:
        recorder = self._recorder
        samples = recorder.samples_since(t_ms - _EVERY_MS - _LAG_MS)
        band = "firebrick" if self._lost else "black"
        scene: Scene = [Line((0, 0.015 * n), (1, 0.015 * n), band, 20) for n in range(4)]
        scene.append(Text(self._status or self._progress, 0.025, 0.03, colour="white"))
        for eye in EYES:
            gaze = _seen_gaze(samples, eye)
            if len(gaze):
                x, y = fractions(gaze[-1, 0], gaze[-1, 1], recorder.header.screen)
                scene.append(Dot(x, y, 0.02 if eye == recorder.eye else 0.009, EYE_COLOURS[eye]))
        return scene


def _seen_gaze(samples: pd.DataFrame, eye: Eye) -> np.ndarray:
    return samples[[f"{eye}_x_px", f"{eye}_y_px"]].dropna().to_numpy()
