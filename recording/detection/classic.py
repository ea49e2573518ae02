"""I-VT and I-DT, after Salvucci and Goldberg (2000). docs/scores.md defines both exactly."""

from bisect import bisect

import numpy as np
from pydantic import PositiveFloat

from ...stimuli.geometry import Floats
from .base import (
    DROPOUT_MS,
    ROUNDING_MS,
    Detector,
    Gaze,
    Indices,
    Milliseconds,
    Spans,
    runs,
)

_USUAL_MS = 600  # most fixations end within this


class _Classic(Detector):
    max_gap_ms: Milliseconds = DROPOUT_MS

    def _source(self) -> str:
        return f"Salvucci and Goldberg, 2000), bridging gaps of up to {self.max_gap_ms:g} ms"


class Ivt(_Classic):
    """A fixation is a run of samples that are slower than a threshold."""

    name = "ivt"
    version = 1

    threshold_deg_s: PositiveFloat = 30
    window_ms: Milliseconds = 0

    def find(self, gaze: Gaze) -> Spans:
        n = len(gaze.t_ms)
        ahead = max(1, round(min(self.window_ms / 2 / gaze.interval_ms, n))) * (self.window_ms > 0)
        back = max(1, ahead)
        span = back + ahead
        stretch = gaze.stretches(gaze.gaps(self.max_gap_ms))
        dt, dx, dy, crossed = (
            values[span:] - values[:-span]
            for values in (gaze.t_ms, gaze.x_deg, gaze.y_deg, stretch)
        )
        slow = np.sqrt(dx * dx + dy * dy) * 1000 < self.threshold_deg_s * dt
        start, stop = runs(slow & (crossed == 0))
        return start + back, stop + back - 1

    def describe(self) -> str:
        over = f"over {self.window_ms:g} ms" if self.window_ms else "from sample to sample"
        return f"a velocity threshold of {self.threshold_deg_s:g}°/s {over} (I-VT; {self._source()}"


class Idt(_Classic):
    """A fixation is a window that grows for as long as its width plus its height stay small."""

    name = "idt"
    version = 1

    min_duration_ms: Milliseconds = 100
    dispersion_deg: PositiveFloat = 1

    def find(self, gaze: Gaze) -> Spans:
        n = len(gaze.t_ms)
        # The maxima of these four add up to the dispersion.
        sides = np.stack([gaze.x_deg, -gaze.x_deg, gaze.y_deg, -gaze.y_deg])
        # For each sample: where the next gap is, and where its shortest window stops.
        bounds = np.append(np.flatnonzero(gaze.gaps(self.max_gap_ms)) + 1, n)
        limit = bounds.repeat(np.diff(bounds, prepend=0))
        shortest = gaze.end_ms.searchsorted(gaze.t_ms + (self.min_duration_ms - ROUNDING_MS)) + 1
        shortest = np.maximum(shortest, np.arange(1, n + 1))
        starts = np.flatnonzero(shortest <= limit)
        starts = starts[_dispersions(sides, starts, shortest[starts]) <= self.dispersion_deg]

        spans, stop, usual = [], 0, round(_USUAL_MS / gaze.interval_ms) + 1
        next_start = np.append(starts, n).repeat(np.diff(starts, prepend=-1, append=n))
        while (first := next_start.item(stop)) < n:
            stop = self._grow(sides, first, limit.item(first), usual)
            spans += first, stop - 1
        edges = np.array(spans, np.intp)
        return edges[::2], edges[1::2]

    def _grow(self, sides: Floats, first: int, limit: int, n: int) -> int:
        """Where the window from ``first`` stops. It looks at ``n`` samples, and then at more."""
        while True:
            maxima = np.maximum.accumulate(sides[:, first : min(first + n, limit)], 1)
            if (length := bisect(np.add.reduce(maxima).data, self.dispersion_deg)) < n:
                return first + length
            n *= 3

    def describe(self) -> str:
        return f"a dispersion threshold of {self.dispersion_deg:g}° (I-DT; {self._source()}"


def _dispersions(sides: Floats, start: Indices, stop: Indices) -> Floats:
    """Each window's dispersion. Two blocks whose size is a power of two cover any window."""
    level = np.frexp(stop - start)[1] - 1
    maxima, total = sides, np.empty(len(start))
    for k, used in enumerate(np.bincount(level)):
        if k:
            maxima = np.maximum(maxima[:, : -(2 ** (k - 1))], maxima[:, 2 ** (k - 1) :])
        if used:
            own = level == k
            left, right = maxima.take(start[own], 1), maxima.take(stop[own] - 2**k, 1)
            total[own] = np.maximum(left, right, out=left).sum(0)
    return total
