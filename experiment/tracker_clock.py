"""A tracker's clock in terms of ours."""

from collections import deque
from typing import Generic, TypeVar

import numpy as np

_BLOCK_S = 1.0
_BLOCKS = 90
_MIN_BLOCKS_FOR_DRIFT = 10
_QUICKEST = 0.05  # a quantile and not the minimum, so that one garbled stamp does no harm
_MAX_DRIFT = 0.002
# Corrections are spread over time, as a share of it, so that time never runs backwards.
_FINE_SLEW, _COARSE_SLEW, _COARSE_S = 0.02, 0.9, 0.005
_ODD_S, _LATE_FOR_S, _MAX_BEHIND_S, _WITNESSES = 0.05, 0.7, 2.0, 5

T = TypeVar("T")


class TrackerClock:
    """Estimates offset and drift from stamps and their times of arrival.

    Arrival is the stamp plus the offset plus a delay that is never negative. So the
    quickest arrivals of each second trace the offset, and a line through them gives the
    drift. The least delay cannot be told from the offset, and stays in it.
    """

    def __init__(self) -> None:
        self.drift = 0.0
        self._blocks: deque[tuple[float, float]] = deque(maxlen=_BLOCKS)
        self._block: list[tuple[float, float]] = []
        self._anchor: tuple[float, float] | None = None  # a tracker time and the offset there
        self.latest_s = self.offset_s = 0.0

    @property
    def started(self) -> bool:
        return self._anchor is not None

    def observe(self, tracker_s: float, arrival_s: float) -> None:
        lag_s = arrival_s - tracker_s
        if self._anchor is None:
            self._anchor, self.latest_s, self.offset_s = (tracker_s, lag_s), tracker_s, lag_s
        elif not self._blocks and lag_s < self._anchor[1]:
            self._anchor = (tracker_s, lag_s)
        self._block.append((tracker_s, lag_s))
        if tracker_s - self._block[0][0] >= _BLOCK_S:
            self._close_block()
        if (step_s := tracker_s - self.latest_s) > 0:
            error_s = self._anchor[1] + self.drift * (tracker_s - self._anchor[0]) - self.offset_s
            most_s = step_s * (_COARSE_SLEW if abs(error_s) > _COARSE_S else _FINE_SLEW)
            self.offset_s += min(max(error_s, -most_s), most_s)
            self.latest_s = tracker_s

    def to_ours(self, tracker_s: float) -> float:
        return tracker_s + self.offset_s

    def _close_block(self) -> None:
        stamps, lags = np.transpose(self._block)
        self._blocks.append((float(np.median(stamps)), float(np.quantile(lags, _QUICKEST))))
        self._block = []
        stamps, lags = np.transpose(self._blocks)
        if len(stamps) >= _MIN_BLOCKS_FOR_DRIFT:
            # Theil and Sen's slope: seconds in which all samples were held up do not tilt it.
            a, b = np.triu_indices(len(stamps), 1)
            slope = np.median((lags[b] - lags[a]) / np.maximum(stamps[b] - stamps[a], 1e-3))
            self.drift = float(np.clip(slope, -_MAX_DRIFT, _MAX_DRIFT))
        levelled = lags - self.drift * (stamps - stamps[-1])
        self._anchor = (float(stamps[-1]), float(np.quantile(levelled, 0.25, method="lower")))


class SteppingClock(Generic[T]):
    """Dates items from a tracker whose clock may also stop, jump or be garbled.

    An item that arrives far from when its stamp says is held back until the next ones tell
    which it was: a delay, a bad stamp, or a step in the clock.
    """

    def __init__(self) -> None:
        self.clock = TrackerClock()
        self.n_steps = self.n_dropped = 0
        self._held: list[tuple[float, float, T]] = []

    def date(self, tracker_s: float, arrival_s: float, item: T) -> list[tuple[float, T]]:
        """The items that can be dated now, each with its time on our clock."""
        self._held.append((tracker_s, arrival_s, item))
        if self.clock.started and abs(self._delay_s(self._held[-1])) > _ODD_S:
            if not (stepped := self._after_step()):
                return []
            self.clock, self.n_steps = TrackerClock(), self.n_steps + 1
            self.clock.observe(*min(stepped, key=lambda entry: entry[1] - entry[0])[:2])
            ready = stepped
        else:
            ready = [
                entry for entry in self._held if not self.clock.started or self._is_delayed(entry)
            ]
        self.n_dropped += len(self._held) - len(ready)
        self._held, dated = [], []
        for stamp_s, came_s, each in ready:
            self.clock.observe(stamp_s, came_s)
            dated.append((self.clock.to_ours(stamp_s), each))
        return dated

    def _delay_s(self, entry: tuple[float, float, T]) -> float:
        return entry[1] - self.clock.to_ours(entry[0])

    def _is_delayed(self, entry: tuple[float, float, T]) -> bool:
        """It is not from the future, nor from long before what has been seen already."""
        return self._delay_s(entry) >= -_ODD_S and entry[0] > self.clock.latest_s - _MAX_BEHIND_S

    def _after_step(self) -> list[tuple[float, float, T]]:
        """The held items that agree on a new offset, if they are enough to prove a step."""
        newest = self._held[-1]
        delay_s = self._delay_s(newest)
        # Nothing arrives early, but lateness must last, and steadily: a backlog drains at once.
        since_s = newest[1] - (_LATE_FOR_S if delay_s > 0 else 0)
        if self._held[0][1] > since_s:
            return []
        alike = [entry for entry in self._held if abs(self._delay_s(entry) - delay_s) < _ODD_S]
        return alike if sum(entry[1] <= since_s for entry in alike) >= _WITNESSES else []
