"""Images back to back, each with its measured onset and offset."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from itertools import count
from typing import Any

from tqdm import tqdm

from ..stimuli.imageset import Stimulus
from ..stimuli.settings import Settings
from .hub import now_ms
from .recorder import Recorder
from .slides import Slide, load_ahead
from .stage import Stage

_LEAD_IN_MS = 500  # of blank screen before the first image, so that gaze is known at its onset
_LATENCY_MS = 80  # for a trial's last samples to arrive before it is saved


class Slideshow:
    """While an image is up, the trial before it is saved and the next image is drawn."""

    def __init__(self, settings: Settings, stage: Stage, recorder: Recorder) -> None:
        self._settings, self._stage, self._recorder = settings, stage, recorder
        self._trial_numbers = count()

    def run(self, images: list[Stimulus], facts: dict[str, Any], pause: Callable[[], None]) -> None:
        """Show ``images`` in one continuous recording. ``facts`` go into each trial's row.

        Escape calls ``pause``, once the image that is up has had its full time.
        """
        stage, recorder = self._stage, self._recorder
        # A flip waits for the next refresh, so asking half a frame early lands on the nearest.
        ask_after_ms = self._settings.protocol.duration_ms - stage.frame_ms / 2
        with (
            closing(load_ahead(images, recorder.header.screen, self._settings)) as slides,
            tqdm(total=len(images), leave=False, disable=None, unit="image") as bar,
            recorder.recording(),
        ):
            onset_ms, slide = None, next(slides, None)
            while slide:
                onset_ms = self._lead_in(slide) if onset_ms is None else onset_ms
                offset_ms = None
                try:
                    recorder.tracker.image_shown(recorder.hub, slide.image, slide.placement)
                    self._save(onset_ms)
                    if following := next(slides, None):
                        stage.draw_frame(following.frame)
                    recorder.collect_until(onset_ms + ask_after_ms)
                    if paused := stage.escape_pressed():
                        stage.clear()
                    offset_ms = stage.flip()
                finally:
                    recorder.add_trial(facts | self._row(slide, onset_ms, offset_ms))
                bar.update()
                if paused or not following:
                    self._save(offset_ms)
                if paused:
                    pause()
                onset_ms, slide = None if paused else offset_ms, following

    def _lead_in(self, slide: Slide) -> float:
        blank_ms = self._stage.flip()
        self._save(blank_ms)  # a long pause leaves many samples, which must not hold up a trial
        self._stage.draw_frame(slide.frame)
        self._recorder.collect_until(blank_ms + _LEAD_IN_MS)
        return self._stage.flip()

    def _save(self, last_offset_ms: float) -> None:
        self._recorder.collect_until(last_offset_ms + _LATENCY_MS)
        self._recorder.collect()
        self._recorder.save()

    def _row(self, slide: Slide, onset_ms: float, offset_ms: float | None) -> dict[str, Any]:
        return {
            "trial": next(self._trial_numbers),
            "role": slide.image.role,
            "image": slide.image.name,
            "group": slide.image.group,
            "sha256": slide.sha256,
            **asdict(slide.placement),
            "px_per_degree": slide.placement.px_per_degree(self._recorder.header.screen),
            "onset_ms": onset_ms,
            "offset_ms": now_ms() if offset_ms is None else offset_ms,
            "complete": offset_ms is not None,
        }
