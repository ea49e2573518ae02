"""The conversation with iView X: its replies, and its stream of samples on our clock."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import gevent

from ..tracker_clock import SteppingClock
from .calibration import Exchange
from .link import SAMPLE_FORMAT, Link, Sample, parse_sample

_RESTART_S = 0.5  # of silence, before the stream is asked for again


class Client:
    """Keeps the stream going while connected, and gives each sample and its time to ``report``."""

    def __init__(self, clock: Callable[[], float], report: Callable[[Sample, float], None]) -> None:
        self._clock, self._report = clock, report
        self._link: Link | None = None
        self.dater, self.exchange = SteppingClock[Sample](), Exchange()
        self._replies: dict[str, list[str]] = {}
        self._examples: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._stamps: deque[float] = deque(maxlen=64)
        self._problem, self._heard_s = "", -math.inf

    @property
    def connected(self) -> bool:
        return self._link is not None

    def connect(self, address: str, send_port: int, receive_port: int) -> None:
        """If this fails, ``describe`` says why."""
        try:
            link = self._link = Link(address, send_port, receive_port, self._clock)
        except OSError as error:
            self._problem = (
                f"Cannot listen for iView X on port {receive_port} ({error.strerror}). "
                "Check the network cable, and close any other program that uses the tracker."
            )
            return
        if not self.ask("ET_PNG", tries=10):
            self._problem = (
                f"iView X does not answer at {address}:{send_port}. In its communication "
                "settings, allow remote commands, and have it send to "
                f"{link.own_address}:{receive_port}."
            )
            link.close()
            self._link = None
            return
        self.ask("ET_SRT")
        for topic in ("dev", "ver"):
            if self.ask(f"ET_INF {topic}", tries=4):
                self._replies[topic] = [word for word in self._replies["ET_INF"] if word != topic]

    def disconnect(self) -> None:
        if link := self._link:
            self._link = None
            link.send("ET_EST")
            link.close()

    def describe(self) -> dict[str, Any]:
        """The tracker, its clock, and counts and examples of what it has sent."""
        rate = (self._replies.get("ET_SRT") or [""])[0]
        return {
            "connected": self.connected,
            "problem": self._problem,
            "device": " ".join(self._replies.get("dev", [])),
            "version": " ".join(self._replies.get("ver", [])),
            "rate_hz": float(rate) if rate.isdecimal() else 0.0,
            "clock_offset_s": self.dater.clock.offset_s,
            "clock_drift_ppm": self.dater.clock.drift * 1e6,
            "clock_steps": self.dater.n_steps,
            "impossible_stamps": self.dater.n_dropped,
            "counts": {**self._counts, "cut short": self._link.n_cut_short if self._link else 0},
            "examples": self._examples,
        }

    def send(self, command: str, quoted: str | None = None, times: int = 1) -> None:
        if self._link:
            for _ in range(times):
                self._link.send(command, quoted)

    def ask(self, command: str, tries: int = 6) -> bool:
        """Send until a reply with the command's name has come."""
        name = command.split()[0]
        self.poll()
        self._replies.pop(name, None)
        for _ in range(tries):
            self.send(command)
            for _ in range(30):
                gevent.sleep(0.01)
                self.poll()
                if name in self._replies:
                    return True
        return False

    def poll(self) -> None:
        while self._link and self._link.lines:
            arrival_s, words = self._link.lines.popleft()
            kind = self._hear(words, arrival_s)
            self._counts[kind] += 1
            self._examples[kind] = " ".join(words)[:200]
        if (now_s := self._clock()) - self._heard_s > _RESTART_S:
            self._heard_s = now_s
            self.send("ET_FRM", SAMPLE_FORMAT)
            self.send("ET_STR")

    def _hear(self, words: list[str], arrival_s: float) -> str:
        """Act on a line, and say what kind it was."""
        if not "".join(words).replace("°", "").isascii():
            return "unreadable"
        if words[0] == "ET_SPL":
            return (
                self._take(sample, arrival_s) if (sample := parse_sample(words)) else "unreadable"
            )
        kind = words[0] if words[0].startswith("ET_") and len(words[0]) == 6 else "unreadable"
        self._replies[kind] = words[1:]
        self.exchange.hear(words)
        return kind

    def _take(self, sample: Sample, arrival_s: float) -> str:
        self._heard_s = arrival_s
        if sample.tracker_s in self._stamps:
            return "repeated"
        self._stamps.append(sample.tracker_s)
        for t_s, dated in self.dater.date(sample.tracker_s, arrival_s, sample):
            self._report(dated, t_s)
        return f"sample with {' and '.join(sample.eyes) or 'no'} eye"
