"""iView X leads its calibration, and the client draws what it is told."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...stimuli.geometry import Point

_START_S = 1.5
_POINT_S = 20.0
_STARTS = 4
_NO_ANSWER = "iView X did not start the calibration"
_LOST = "a message of the calibration was lost"


@dataclass
class Exchange:
    """What the tracker has said since ``ET_CAL``."""

    area_px: list[int] = field(default_factory=list)
    points: dict[str, Point] = field(default_factory=dict)
    current: str = ""
    ended: str = ""

    def hear(self, words: list[str]) -> None:
        with suppress(ValueError):  # garbled
            match words:
                case ["ET_CSZ", width, height]:
                    self.area_px = [int(width), int(height)]
                case ["ET_PNT", number, x, y]:
                    self.points[str(int(number))] = (float(x), float(y))
                case ["ET_CHG", number]:
                    self.current = str(int(number))
                case ["ET_FIN" | "ET_BRK" as word, *_] if self.current:
                    self.ended = word


def lead_calibration(
    device: Callable[..., Any],
    n_points: int,
    eye: str,
    show: Callable[[Point | None], None],
    next_key: Callable[[], str],
) -> str:
    """Run a calibration, and return what went wrong, or an empty string.

    ``device(method, *arguments)`` calls the device. ``show`` draws a target, in pixels from
    the top left. Space accepts a point and Escape breaks off. Every wait has a limit.
    """
    problem = ""
    for _ in range(_STARTS):
        show(None)
        area_px = device("startCalibration", n_points, eye)
        if problem := _follow(device, n_points, area_px, show, next_key):
            device("sendCommand", "ET_BRK")
        if problem not in (_NO_ANSWER, _LOST):
            break
    return problem


def _follow(
    device: Callable[..., Any],
    n_points: int,
    area_px: list[int],
    show: Callable[[Point | None], None],
    next_key: Callable[[], str],
) -> str:
    shown, changed_at = list[str](), time.monotonic()
    while True:
        heard, waited_s = Exchange(**device("calibrationState")), time.monotonic() - changed_at
        if heard.area_px and heard.area_px != list(area_px):
            return "iView X calibrates {}×{} pixels, but the screen has {}×{}".format(
                *heard.area_px, *area_px
            )
        if heard.ended:
            return (
                "iView X broke it off"
                if heard.ended == "ET_BRK"
                else _LOST * (len(set(shown)) < n_points)
            )
        if heard.current in heard.points and [heard.current] != shown[-1:]:
            show(heard.points[heard.current])
            shown.append(heard.current)
            changed_at = time.monotonic()
        elif not shown and waited_s > _START_S:
            return _LOST if heard.current or heard.points else _NO_ANSWER
        elif waited_s > _POINT_S:
            return f"iView X did not accept point {shown[-1]} within {_POINT_S:g} s"
        match next_key():
            case " " | "space":
                device("sendCommand", "ET_ACC")
            case "escape":
                return "the operator broke it off"
        time.sleep(0.01)
