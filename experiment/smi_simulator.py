"""A stand-in for iView X on loopback, to rehearse with and to test against.

It follows the protocol as public clients describe it, and was never compared with the real
program. Its eye obeys markers: it looks at ``target X Y``, hides on ``cover left``, ``right``
or ``both``, and otherwise wanders.
"""

import heapq
import logging
import random
import select
import shlex
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PureWindowsPath

from ..calibration.targets import calibration_targets
from ..stimuli import InputError, Screen
from .eye import Look, Movement, movements, wander

log = logging.getLogger(__name__)

SIMULATOR = "gazelab iView X simulator"
_POINT_S = 0.5
_SCREEN_DEG = 30


@dataclass
class Faults:
    """What goes wrong. Shares are of datagrams, from 0 to 1. They can be changed while it runs."""

    drop: float = 0  # in both directions
    garble: float = 0
    delay_ms: float = 0  # each is held for up to this long, so they overtake each other
    lost_eye: str = ""
    silent: bool = False
    average: bool = False
    drift_ppm: float = 0
    noise_px: float = 1
    offset_px: float = 0


class Simulator:
    """Call ``serve`` to run it, and set ``running`` to False to end it."""

    def __init__(
        self,
        port: int,
        reply_port: int,
        faults: Faults,
        *,
        rate_hz: int = 250,
        folder: Path | None = None,
    ) -> None:
        self.faults, self.running = faults, True
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(("127.0.0.1", port))
        except OSError as error:
            self._socket.close()
            raise InputError(
                f"Cannot listen on port {port} ({error.strerror}). "
                "End the simulator that has it, or name another --port."
            ) from error
        self.port = self._socket.getsockname()[1]
        self._client, self._rate_hz, self._folder = ("127.0.0.1", reply_port), rate_hz, folder
        self._rng, self._start_s = random.Random(0), time.perf_counter()
        self._outbox: list[tuple[float, int, bytes]] = []
        self._order = count()
        self._area_px, self._format = (1280, 1024), "%TS %SX %SY"
        self._streaming = self._recording = False
        self._memory: list[str] = []
        self._covered = ""
        self._point, self._n_points, self._point_ends_s = 0, 0, 0.0
        self._movement = Movement("away", 0, 0, (640, 512), (640, 512))
        self._coming = iter(())

    def serve(self) -> None:
        next_sample_s = 0.0
        with self._socket:
            while self.running:
                while next_sample_s <= (now_s := self._now_s()):
                    self._sample(next_sample_s)
                    next_sample_s += 1 / self._rate_hz
                if self._point and now_s > self._point_ends_s:
                    self._next_point()
                while self._outbox and self._outbox[0][0] <= now_s:
                    with suppress(OSError):
                        self._socket.sendto(heapq.heappop(self._outbox)[2], self._client)
                if select.select([self._socket], [], [], 0.001)[0]:
                    with suppress(OSError, ValueError):
                        line = self._socket.recv(4096).decode("latin-1")
                        if not self.faults.silent and self._rng.random() >= self.faults.drop:
                            self._obey(shlex.split(line.replace("\\", "\\\\")))

    def _now_s(self) -> float:
        return time.perf_counter() - self._start_s

    def _obey(self, words: list[str]) -> None:
        match words:
            case ["ET_PNG"]:
                self._say("ET_PNG")
            case ["ET_SRT"]:
                self._say(f"ET_SRT {self._rate_hz}")
            case ["ET_INF", topic]:
                self._say(f"ET_INF {SIMULATOR}" + ("" if topic == "dev" else " 1.0"))
            case ["ET_FRM", layout]:
                self._format = layout
            case ["ET_STR" | "ET_EST" as word, *_]:
                self._streaming = word == "ET_STR"
            case ["ET_REC" | "ET_STP" as word]:
                self._recording = word == "ET_REC"
            case ["ET_CLR"]:
                self._memory = []
            case ["ET_REM", text]:
                self._marker(text)
            case ["ET_SAV", path]:
                self._save(PureWindowsPath(path).name)
            case ["ET_CSZ", width, height]:
                self._area_px = (int(width), int(height))
            case ["ET_CAL", n, *_]:
                self._calibrate(int(n))
            case ["ET_ACC"] if self._point:
                self._next_point()
            case ["ET_BRK"]:
                self._point = 0

    def _calibrate(self, n_points: int) -> None:
        log.info("Calibration at %d points", n_points)
        self._say(f"ET_CAL {n_points}")
        self._say("ET_CSZ {} {}".format(*self._area_px))
        for number, (x, y) in enumerate(
            calibration_targets(n_points, Screen(*self._area_px, 1, 1, 1)), 1
        ):
            self._say(f"ET_PNT {number} {x:.0f} {y:.0f}")
        self._point, self._n_points = 0, n_points
        self._next_point()

    def _next_point(self) -> None:
        if self._point:
            self._say("ET_ACC")
        self._point = (self._point + 1) % (self._n_points + 1)
        self._point_ends_s = self._now_s() + _POINT_S
        self._say(f"ET_CHG {self._point}" if self._point else "ET_FIN")

    def _marker(self, text: str) -> None:
        if self._recording:
            self._memory.append(f"MSG {text}")
        match text.split():
            case ["target", x, y]:
                self._look([(float(x), float(y), 60_000)])
            case ["cover", eye]:
                self._covered = eye
            case _:
                self._look([])

    def _look(self, looks: list[Look]) -> None:
        now_ms, px_per_degree = self._now_s() * 1000, self._area_px[0] / _SCREEN_DEG
        looks = looks or wander(self._area_px, px_per_degree, 60_000, self._rng)
        here = self._movement.position(now_ms) if self._movement.visible else self._movement.target
        self._coming = movements(looks, now_ms, here, px_per_degree, self._rng)
        self._movement = next(self._coming)

    def _save(self, name: str) -> None:
        log.info("Asked to save %d lines as %s", len(self._memory), name)
        if self._folder and not (self._folder / name).exists():
            (self._folder / name).write_text("\n".join(self._memory), encoding="latin-1")

    def _sample(self, t_s: float) -> None:
        while self._movement.kind == "away" or self._movement.end_ms <= t_s * 1000:
            if self._movement.kind == "away":
                self._look([])
            else:
                self._movement = next(self._coming)
        faults, (x, y) = self.faults, self._movement.position(t_s * 1000)
        eyes = []
        for eye in ("left", "right"):
            hidden = {eye, "both"} & {faults.lost_eye, self._covered} or not self._movement.visible
            gaze = (
                self._rng.gauss(x + faults.offset_px, faults.noise_px),
                self._rng.gauss(y, faults.noise_px),
            )
            eyes.append((0, 0, 0) if hidden else (*gaze, 12.5))
        if faults.average:
            eyes = [eyes[0]] * 2
        microseconds = round((3600 + t_s * (1 + faults.drift_ppm / 1e6)) * 1e6)
        values = {"%TU": microseconds, "%TS": microseconds // 1000, "%ET": "b"}
        for token, (left, right) in zip(
            ("%SX", "%SY", "%DX"), zip(*eyes, strict=True), strict=True
        ):
            values[token] = f"{left:.2f} {right:.2f}"
        line = " ".join(str(values.get(token, 0)) for token in self._format.split())
        if self._recording:
            self._memory.append(line)
        if self._streaming:
            self._say(f"ET_SPL {line}")

    def _say(self, line: str) -> None:
        faults, rng, data = self.faults, self._rng, f"{line}\n".encode("latin-1")
        if faults.silent or rng.random() < faults.drop:
            return
        if rng.random() < faults.garble:
            cut = rng.randrange(len(data) - 1)
            data = rng.choice(
                [data[:cut], rng.randbytes(20), data[:cut] + b"\xfe" + data[cut + 1 :]]
            )
        due_s = self._now_s() + rng.uniform(0, faults.delay_ms) / 1000
        heapq.heappush(self._outbox, (due_s, next(self._order), data))
