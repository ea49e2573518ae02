"""A simulated eye: from a list of fixations to where it points at each moment."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..stimuli.geometry import Point

Look = tuple[float, float, float]  # x_px, y_px, duration_ms

_BLINK_CHANCE = 0.04  # for each saccade: about ten blinks a minute
_BLINK_MS = (100, 200)


@dataclass(frozen=True)
class Movement:
    """A stretch of time in which the eye does one thing. ``away`` is out of the tracker's view."""

    kind: Literal["fixation", "saccade", "blink", "away"]
    start_ms: float
    end_ms: float
    origin: Point
    target: Point

    @property
    def visible(self) -> bool:
        return self.kind in ("fixation", "saccade")

    def position(self, t_ms: float) -> Point:
        done = min(max((t_ms - self.start_ms) / (self.end_ms - self.start_ms), 0), 1)
        way = done**3 * (10 - 15 * done + 6 * done**2)  # the path of least jerk
        (x0, y0), (x1, y1) = self.origin, self.target
        return x0 + way * (x1 - x0), y0 + way * (y1 - y0)


def movements(
    looks: Sequence[Look], t_ms: float, here: Point, px_per_degree: float, rng: random.Random
) -> Iterator[Movement]:
    """Move to each of ``looks`` in turn. After the last, the eye is away: nothing is made up."""
    for x_px, y_px, duration_ms in looks:
        target = (x_px, y_px)
        if rng.random() < _BLINK_CHANCE:
            move = Movement("blink", t_ms, t_ms + rng.uniform(*_BLINK_MS), here, target)
        else:  # a saccade's duration follows the main sequence
            saccade_ms = 21 + 2.2 * math.dist(here, target) / px_per_degree
            move = Movement("saccade", t_ms, t_ms + saccade_ms, here, target)
        yield move
        t_ms, here = move.end_ms + duration_ms, target
        yield Movement("fixation", move.end_ms, t_ms, target, target)
    yield Movement("away", t_ms, math.inf, here, here)


def wander(size_px: Point, px_per_degree: float, total_ms: float, rng: random.Random) -> list[Look]:
    """A viewer who cannot see: a random walk that is equally likely anywhere in ``size_px``.

    It knows nothing of the image and has no bias to the centre, so it favours no model.
    """
    width, height = size_px
    x, y, looks = rng.uniform(0, width), rng.uniform(0, height), list[Look]()
    while total_ms > 0:
        duration_ms = 80 + rng.gammavariate(3, 60)
        looks.append((_reflect(x, width), _reflect(y, height), duration_ms))
        step, angle = (1 + rng.gammavariate(2, 2.5)) * px_per_degree, rng.uniform(0, math.tau)
        x, y = x + step * math.cos(angle), y + step * math.sin(angle)
        total_ms -= duration_ms
    return looks


def _reflect(position: float, length: float) -> float:
    return length - abs(position % (2 * length) - length)
