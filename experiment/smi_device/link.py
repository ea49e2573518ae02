"""iView X's remote commands: lines of text over UDP, with no acknowledgement."""

import math
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

SAMPLE_FORMAT = "%TU %ET %SX %SY %DX"
_EYES = {"l": ("left",), "r": ("right",), "b": ("left", "right")}


@dataclass(frozen=True)
class Sample:
    """The tracker's time, and x, y and pupil for each eye that was seen."""

    tracker_s: float
    eyes: dict[str, tuple[float, float, float]]


def parse_sample(words: list[str]) -> Sample | None:
    """Read an ``ET_SPL`` line in SAMPLE_FORMAT. With two eyes each value is doubled, left first."""
    eyes = _EYES.get(words[2].lower(), ()) if len(words) > 2 else ()
    if not eyes or len(words) != 3 + 3 * len(eyes):
        return None
    try:
        microseconds, values = int(words[1]), [float(word) for word in words[3:]]
    except ValueError:
        return None
    if not (0 <= microseconds < 2**63 and all(map(math.isfinite, values))):
        return None
    seen = {}
    for index, eye in enumerate(eyes):
        x, y, pupil = values[index :: len(eyes)]
        if (x or y) and pupil:  # a lost eye is sent as zeros
            seen[eye] = (x, y, pupil)
    return Sample(microseconds / 1e6, seen)


class Link:
    """A socket to one tracker. A thread stamps each line as it arrives."""

    def __init__(
        self, address: str, send_port: int, receive_port: int, clock: Callable[[], float]
    ) -> None:
        self.lines: deque[tuple[float, list[str]]] = deque()
        self.n_cut_short = 0
        self._tracker, self._clock, self._open = (address, send_port), clock, True
        # Listen only where the tracker is: connecting sends nothing, but picks that interface.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(self._tracker)
            self.own_address = probe.getsockname()[0]
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._socket.settimeout(0.2)
        self._socket.bind((self.own_address, receive_port))
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, command: str, quoted: str | None = None) -> None:
        """``quoted`` is text from elsewhere. Nothing in it can end the quotes or the line."""
        if quoted is not None:
            safe = "".join(c if " " <= c <= "~" and c != '"' else "_" for c in quoted)
            command = f'{command} "{safe[:250]}"'
        with suppress(OSError):  # a pulled cable shows as silence, like any other loss
            self._socket.sendto(f"{command}\n".encode("ascii", "replace"), self._tracker)

    def close(self) -> None:
        self._open = False

    def _listen(self) -> None:
        ends_lines = False
        with self._socket:
            while self._open:
                try:
                    data, (sender, _) = self._socket.recvfrom(65536)
                except OSError:  # a time-out, or on Windows word that a command went nowhere
                    continue
                arrival_s = self._clock()
                if sender not in (self._tracker[0], self.own_address):
                    continue
                # Not UTF-8: replies hold a one-byte degree sign.
                *lines, rest = data.decode("latin-1").split("\n")
                ends_lines |= bool(lines) and data.startswith(b"ET_PNG")
                if rest.strip("\0\r ") and ends_lines:
                    self.n_cut_short += 1  # its last number could look whole
                else:
                    lines.append(rest)
                self.lines.extend((arrival_s, words) for line in lines if (words := line.split()))
