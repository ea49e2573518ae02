"""A phase's images, each with its measured onset and offset."""

import math
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, Literal

from ..calibration.validation import gaze_error_deg
from ..recording import Recording
from ..recording.pages import degrees
from .clock import now_ms
from .eye_setup import EyeSetup
from .hub import TrackerError
from .resume import Item
from .rig import Rig
from .scene import Picture, cross
from .slides import Slide, load_ahead

LATE_MS = 1000 / 60
_BLANK_MS = 500  # before a run of images, so that gaze is known at its first onset
_STRAGGLERS_MS = 120  # for a trial's last samples to arrive
_SILENCE_MS = 1000
_STEADY_MS = 200  # of gaze near the cross, to pass a drift check


@dataclass(frozen=True)
class _Pause:
    """Why the images have stopped, and what the operator and the log are told."""

    cause: Literal["escape", "skip", "lost eye", "silence", "drift"]
    text: str = ""


_ESCAPE, _SKIP = _Pause("escape"), _Pause("skip", "Skipped one image")
_SILENCE = _Pause(
    "silence",
    "The tracker has stopped sending samples, so the last image may lack gaze. Check the "
    "participant and the connection. If the tracker was restarted, calibrate again.",
)


class Slideshow:
    """While an image is up, the trial before it is saved and the next image is drawn."""

    def __init__(self, rig: Rig, setup: EyeSetup, past: Recording, n_images: int) -> None:
        self._rig, self._setup, self._n_images = rig, setup, n_images
        self._recorder, self._screens = rig.recorder, rig.screens
        self._protocol = rig.settings.protocol
        self._last_calibration = -1  # that a trial has used
        self._trial_numbers = count(max([-1, *past.trials["trial"]]) + 1)

    def run(self, items: list[Item]) -> None:
        """Show ``items`` in one recording, which only a recalibration interrupts.

        A pause begins once the image that is up has had its full time.
        """
        back_to_back = self._protocol.between_trials == "none"
        with closing(load_ahead(items, self._screens.screen, self._rig.settings)) as slides:
            slide, onset_ms, pause = next(slides, None), None, None
            while slide:
                drift_deg, ended = math.nan, onset_ms is not None
                if onset_ms is None:
                    if (drift_deg := self._get_ready(slide, pause)) is None:
                        slide, pause = next(slides, None), _SKIP
                        continue
                    onset_ms = self._screens.stage.flip()
                row: dict[str, Any] = self._begin(slide, onset_ms) | {"drift_deg": drift_deg}
                try:
                    self._recorder.save()  # before anything that could wait on the tracker
                    if ended:
                        self._recorder.tracker.image_ended()
                    self._recorder.tracker.image_shown(row["trial"], slide)
                    self._save_stragglers(onset_ms)
                    following = next(slides, None)
                    offset_ms, pause = self._hold(onset_ms, following if back_to_back else None)
                    late = abs(offset_ms - onset_ms - self._protocol.duration_ms) > LATE_MS
                    row |= {"offset_ms": offset_ms, "complete": True, "late": late}
                finally:
                    self._recorder.add("trials", {"offset_ms": now_ms()} | row)
                slide, onset_ms = following, offset_ms
                if pause or not (back_to_back and following):
                    self._screens.mirror([])
                    self._recorder.save()
                    self._recorder.tracker.image_ended()
                    self._save_stragglers(offset_ms)
                    onset_ms = None
            if pause and pause != _SKIP:
                self._rig.prompts.menu(self._explain(pause), {" ": "go on"})

    def _begin(self, slide: Slide, onset_ms: float) -> dict[str, Any]:
        """Tell the log and the operator that an image is up, and start its row."""
        item, recorder, number = slide.item, self._recorder, next(self._trial_numbers)
        self._last_calibration = self._setup.calibration
        recorder.log("image", f"{item.position} {item.image.name}")
        self._rig.live.progress(f"Image {item.position + 1} of {self._n_images}")
        self._screens.mirror([Picture(slide.thumbnail)])
        return {
            "trial": number,
            "position": item.position,
            "phase": item.phase,
            "role": item.image.role,
            "image": item.image.name,
            "group": item.image.group,
            "sha256": slide.sha256,
            **asdict(slide.placement),
            "px_per_degree": slide.placement.px_per_degree(self._screens.screen),
            "onset_ms": onset_ms,
            "eye": recorder.eye,
            "calibration": self._setup.calibration,
            "complete": False,
            "repeated": item.seen_before,
            "late": False,
        }

    def _hold(self, onset_ms: float, following: Slide | None) -> tuple[float, _Pause | None]:
        """Keep the image up for its time. Returns its offset, and the reason to pause, if any."""
        stage, recorder = self._screens.stage, self._recorder
        stage.draw([Picture(following.frame)] if following else [])
        # A flip waits for the next refresh, so asking half a frame early lands on the nearest.
        recorder.collect_until(onset_ms + self._protocol.duration_ms - self._rig.frame_ms / 2)
        pause = _ESCAPE if self._screens.escape_pressed() else None
        # With one monitor, this is the only way for the operator to learn of it in time.
        lost_s, limit_s = self._rig.live.lost_s, self._protocol.pause_when_lost_s
        if 0 < limit_s <= lost_s and not self._rig.prompts.unattended:
            pause = _Pause("lost eye", f"The {recorder.eye} eye has been lost for {lost_s} s.")
        if now_ms() - recorder.last_sample_ms > _SILENCE_MS:
            recorder.collect()  # the silence may have been our own stall
        if now_ms() - recorder.last_sample_ms > _SILENCE_MS or recorder.last_sample_ms < onset_ms:
            pause = _SILENCE
        if pause:
            stage.draw([])
        return stage.flip(), pause

    def _get_ready(self, slide: Slide, pause: _Pause | None) -> float | None:
        """Go through a pause and the lead-in, and leave the image drawn.

        Returns the drift if it was measured, and None if the operator skips the image.
        """
        while True:
            choice = self._pause_menu(pause, slide) if pause else " "
            if choice == "s":
                return None
            if pause:
                self._rig.live.lost_s = 0
            if pause == _SILENCE:  # the tracker may have stopped recording by itself
                self._recorder.stop()
            drift_deg, pause = self._lead_in(slide, check=choice != "o")
            if not pause:
                return drift_deg

    def _pause_menu(self, pause: _Pause, slide: Slide) -> str:
        recorder, item = self._recorder, slide.item
        options = {" ": "go on", "c": "calibrate again", "e": "change to the other eye"}
        options["s"] = "skip the next image"
        if pause.cause == "drift":
            if self._rig.prompts.unattended:
                recorder.log("paused", pause.text)
                return "o"
            options["o"] = "show the next image without the check"
        match choice := self._rig.prompts.menu(self._explain(pause), options):
            case "s":
                recorder.log("skipped", f"{item.position} {item.image.name}")
            case "o":
                recorder.log("drift check passed over", item.image.name)
            case "c" | "e":
                # Drift may be the very reason, and then the trials so far must show it.
                if self._last_calibration == self._setup.calibration and not self._eye_is_gone():
                    self._setup.measure_drift(max(item.phase, 1))
                if choice == "e":
                    self._setup.change_eye()
                self._setup.calibrate(max(item.phase, 1))
                self._rig.prompts.message(self._rig.settings.texts.phase)
        return choice

    def _eye_is_gone(self) -> bool:
        recorder = self._recorder
        return bool(recorder.samples_since(now_ms() - 1000)[f"{recorder.eye}_x_px"].isna().all())

    def _explain(self, pause: _Pause) -> str:
        self._recorder.log("paused", pause.text)
        self._recorder.save()
        if pause == _SILENCE and self._rig.prompts.unattended:
            raise TrackerError(pause.text)
        return pause.text or "Paused"

    def _lead_in(self, slide: Slide, *, check: bool) -> tuple[float, _Pause | None]:
        """Show a blank screen or the cross. Returns the drift, and the reason to pause, if any."""
        recorder, screen, kind = self._recorder, self._screens.screen, self._protocol.between_trials
        recorder.start()
        grey = self._rig.settings.screen.background_grey
        centre = (screen.width_px / 2, screen.height_px / 2)
        start_ms = self._screens.show([] if kind == "none" else cross(screen, grey))
        if kind != "none":
            recorder.tracker.target_shown(*centre)
        self._screens.stage.draw([Picture(slide.frame)])
        recorder.collect_until(
            start_ms + (_BLANK_MS if kind == "none" else self._protocol.cross_ms)
        )
        while not self._screens.escape_pressed():
            asked_ms = now_ms()  # before the fetch, so that a stall cannot empty the window
            recorder.collect()
            if now_ms() - recorder.last_sample_ms > min(_SILENCE_MS, now_ms() - start_ms):
                return math.nan, _SILENCE
            if kind == "none":
                return math.nan, None
            samples = recorder.samples_since(asked_ms - _STEADY_MS)
            drift_deg = gaze_error_deg(samples, recorder.eye, centre, screen)
            if kind == "cross" or not check or drift_deg <= self._protocol.drift_limit_deg:
                return drift_deg, None
            if now_ms() - start_ms > self._protocol.drift_timeout_ms:
                text = f"Drift check failed. Distance of gaze from the cross: {degrees(drift_deg)}"
                return drift_deg, _Pause("drift", text)
            recorder.collect_until(now_ms() + 20)
        return math.nan, _ESCAPE

    def _save_stragglers(self, last_offset_ms: float) -> None:
        self._recorder.collect_until(last_offset_ms + _STRAGGLERS_MS)
        self._recorder.collect()
        self._recorder.save()
