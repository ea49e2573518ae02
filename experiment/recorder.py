"""From the ioHub server to the journal, without holding up the screen."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

import pandas as pd

from ..recording import Header, Recording
from ..recording.journal import Journal
from ..recording.session import Eye, table
from .clock import now_ms
from .events import Events, event_table, is_sample, sample_table, time_ms
from .hub import TrackerError
from .trackers import Tracker

_POLL_MS = 20.0
_MARKERS_FIRST_S = 0.01  # writing holds the interpreter, and an onset's markers must not wait
_RECENT_SAMPLES = 24_000  # the longest target at the highest rate
_MAX_UNSAVED_EVENTS = 20_000


class Recorder:
    """Collects the tracker's events and the session's rows. Each ``save`` is one journal part.

    Without a journal nothing is kept, which is all that a check of the rig needs.
    """

    def __init__(self, tracker: Tracker, journal: Journal | None, header: Header) -> None:
        self.header, self.tracker = header, tracker
        self.eye: Eye = "right"
        self.watch: Callable[[], None] = lambda: None  # called after each collection
        self.is_recording = self.has_images = False
        self.started_ms = self.last_sample_ms = 0.0
        self._journal = journal
        self._events: Events = []
        self._recent: deque[list[Any]] = deque(maxlen=_RECENT_SAMPLES)
        self._rows: dict[str, list[Any]] = {}
        self._writer = ThreadPoolExecutor(1)
        self._writes: deque[Future[None]] = deque()

    def note(self, **facts: Any) -> None:
        """Change the header, from the next save on."""
        self.header = replace(self.header, **facts)

    def add(self, name: str, *rows: Any) -> None:
        """Add rows to the table ``name``, with the next save."""
        self._rows.setdefault(name, []).extend(rows)

    def log(self, action: str, detail: object = "") -> None:
        self.has_images |= action == "image"
        self.add("log", (now_ms(), action, str(detail)))

    def start(self) -> None:
        if not self.is_recording:
            self.tracker.record(True)
            self.is_recording, self.started_ms = True, now_ms()

    def stop(self) -> None:
        if self.is_recording:
            self.is_recording = False
            self.tracker.record(False)
            self._fetch()

    def collect_until(self, t_ms: float) -> None:
        """Fetch events until ``t_ms``. The last moments are left free, to be on time."""
        while t_ms - now_ms() > 2 * _POLL_MS:
            self.collect(can_save=t_ms - now_ms() > 500)
            time.sleep(min(max(t_ms - now_ms() - 2 * _POLL_MS, 0), _POLL_MS) / 1000)
        time.sleep(max(t_ms - now_ms(), 0) / 1000)

    def collect(self, *, can_save: bool = True) -> None:
        """Fetch events, and raise what has gone wrong with the server or the disk."""
        self._fetch()
        if can_save and len(self._events) > _MAX_UNSAVED_EVENTS:
            self.save()
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()
        self.watch()

    def samples_since(self, t_ms: float) -> pd.DataFrame:
        newest_first = takewhile(lambda event: time_ms(event) > t_ms - 200, reversed(self._recent))
        samples = self._sample_table(list(newest_first)[::-1], self.eye)
        return samples[samples["t_ms"] >= t_ms]

    def save(self) -> None:
        """Write every event and row so far, in the background."""
        if self._journal:
            unsaved = (self.header, self.eye, self._events, self._rows)
            self._writes.append(self._writer.submit(self._write, self._journal, *unsaved))
        self._events, self._rows = [], {}

    def flush(self) -> None:
        """Stop recording, and wait until all that is left is on disk."""
        try:
            with suppress(TrackerError):
                self.stop()
        finally:
            if self._events or self._rows:
                self.save()
            wait(self._writes)
        while self._writes:
            self._writes.popleft().result()

    def close(self) -> None:
        with self._writer:
            self.flush()

    def _fetch(self) -> None:
        events = self.tracker.hub.take_events()
        self._events += events
        if samples := list(filter(is_sample, events)):
            self._recent.extend(samples)
            self.last_sample_ms = now_ms()

    def _write(
        self, journal: Journal, header: Header, eye: Eye, events: Events, rows: dict[str, list[Any]]
    ) -> None:
        time.sleep(_MARKERS_FIRST_S)
        tables = {name: table(name, own) for name, own in rows.items()}
        reported = self.tracker.correct(event_table(events, header.screen), eye)
        journal.append(Recording(header, self._sample_table(events, eye), reported, **tables))

    def _sample_table(self, events: Events, eye: Eye) -> pd.DataFrame:
        return self.tracker.correct(sample_table(events, self.header.screen, eye), eye)
