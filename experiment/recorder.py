"""From the ioHub server to the journal, without holding up the screen."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from ..recording import Header, Recording
from ..recording.journal import Journal
from ..recording.session import table
from .events import Events, event_table, is_sample, sample_table
from .hub import Hub, TrackerError, now_ms
from .trackers import Tracker

_POLL_MS = 20.0
_SILENCE_MS = 5000.0


class Recorder:
    """Collects the tracker's events, and writes them with each ``save`` as one journal part."""

    def __init__(self, hub: Hub, tracker: Tracker, journal: Journal, header: Header) -> None:
        self.header = header
        self.hub, self.tracker, self._journal = hub, tracker, journal
        self._events: Events = []
        self._trials: list[dict[str, Any]] = []
        self._last_sample_ms = 0.0
        self._writer = ThreadPoolExecutor(1)
        self._writes: list[Future[None]] = []

    def note(self, **facts: Any) -> None:
        """Change the header, from the next save on."""
        self.header = replace(self.header, **facts)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record without a break for as long as the block lasts."""
        if self.hub.tracker("setRecordingState", True) is not True:
            raise TrackerError("The tracker did not start recording. Check its connection.")
        self._last_sample_ms = now_ms()
        try:
            yield
        except TrackerError:
            raise
        except BaseException:
            with suppress(TrackerError):
                self._stop()
            raise
        self._stop()

    def collect_until(self, t_ms: float) -> None:
        """Fetch events until ``t_ms``. The last moments are left free, to be on time."""
        while (left_ms := t_ms - now_ms()) > 2 * _POLL_MS:
            self.collect()
            time.sleep(min(_POLL_MS, left_ms - 2 * _POLL_MS) / 1000)
        time.sleep(max(t_ms - now_ms(), 0) / 1000)

    def collect(self) -> None:
        events = self.hub.take_events()
        self._events += events
        if any(map(is_sample, events)):
            self._last_sample_ms = now_ms()
        elif now_ms() - self._last_sample_ms > _SILENCE_MS:
            raise TrackerError(
                f"The tracker has sent nothing for {_SILENCE_MS / 1000:g} s. Check its connection."
            )
        self._check_writes()

    def add_trial(self, row: dict[str, Any]) -> None:
        self._trials.append(row)

    def unsaved_samples(self) -> pd.DataFrame:
        return self.tracker.correct(sample_table(self._events, self.header.screen))

    def save(self, **tables: pd.DataFrame) -> None:
        """Write ``tables`` and every event and trial so far, in the background."""
        events = self.tracker.correct(event_table(self._events, self.header.screen))
        trials = table("trials", self._trials)
        part = Recording(self.header, self.unsaved_samples(), events, trials, **tables)
        self._events, self._trials = [], []
        self._writes.append(self._writer.submit(self._journal.append, part))

    def close(self) -> None:
        """Save what is left, and wait until all of it is on disk."""
        self.save()
        self._writer.shutdown()
        self._check_writes()

    def _stop(self) -> None:
        self.hub.tracker("setRecordingState", False)
        self._events += self.hub.take_events()

    def _check_writes(self) -> None:
        while self._writes and self._writes[0].done():
            self._writes.pop(0).result()
