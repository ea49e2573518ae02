"""A tracker's clock in terms of ours."""

from collections import deque

import numpy as np

_BLOCK_S = 1.0
_BLOCKS = 90
_MIN_BLOCKS_FOR_DRIFT = 10
_QUICKEST = 0.05  # a quantile and not the minimum, so that one garbled stamp does no harm
_MAX_DRIFT = 0.002
# Corrections are spread over time, as a share of it, so that time never runs backwards.
_FINE_SLEW, _COARSE_SLEW, _COARSE_S = 0.02, 0.9, 0.005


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
