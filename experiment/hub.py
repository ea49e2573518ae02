"""Start, ask and end the ioHub server.

This speaks ioHub's protocol through ioHub's own connection class. The stock client above
that class is not used: it waits for ever on a dead server, and returns errors as values.
"""

import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from psychopy.iohub.net import UDPClientConnection

from ..stimuli import GazelabError
from ..stimuli.settings import ScreenSettings
from .children import child
from .clock import clock_zero_s

_START_S = 120.0
_REPLY_S = 10.0
# Small enough that a reply always fits the socket's buffer, where a part of it could be lost.
_EVENTS_PER_REPLY = 100


class TrackerError(GazelabError):
    """The tracker, or the server that reads it, has failed."""


class Hub:
    """A running ioHub server with one eye tracker."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self._process, self.folder = process, folder
        self._link: Any = None
        self._waiting = False  # for a reply, which must never be taken for a later one's

    def connect(self) -> None:
        """Wait until the server is up and has its tracker."""
        port_file, deadline = self.folder / "port", time.monotonic() + _START_S
        while not (port_file.exists() and (port := port_file.read_text()).endswith("\n")):
            self._require_alive(deadline)
            time.sleep(0.02)
        self._link = UDPClientConnection(remote_port=int(port), timeout=0.1)
        self._link.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        self._link.sock.bind(("127.0.0.1", 0))
        # ioHub starts even if a device failed to load.
        if "EyeTracker" not in dict(self._ask("EXP_DEVICE", "GET_DEVICE_LIST")).values():
            raise self.failure("ioHub could not load the tracker")

    def tracker(self, method: str, *arguments: Any, timeout_s: float = _REPLY_S) -> Any:
        """Call a method of the tracker's device."""
        return self._ask(
            "EXP_DEVICE", "DEV_RPC", "EyeTracker", method, arguments, {}, timeout_s=timeout_s
        )

    def take_events(self) -> list[list[Any]]:
        """Every event since the last call."""
        events: list[list[Any]] = []
        while True:
            batch = self._ask("RPC", "take_events", [_EVENTS_PER_REPLY])
            events += batch
            if len(batch) < _EVENTS_PER_REPLY:
                return events

    def stop(self) -> None:
        """Give the server a moment to close its devices."""
        if self._link:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._link.sendTo(["STOP_IOHUB_SERVER"])
                self._process.wait(0 if self._waiting else 5)
            self._link.close()

    def _ask(self, *request: Any, timeout_s: float = _REPLY_S) -> Any:
        if self._waiting and self._link.receive() is None:
            raise self.failure("The ioHub server has ended or is still busy")
        deadline, self._waiting = time.monotonic() + timeout_s, True
        self._link.sendTo(request)
        while (received := self._link.receive()) is None:
            self._require_alive(deadline)
        self._waiting = False
        reply, _ = received
        if isinstance(reply, str):  # an error's name, in place of a list
            raise self.failure(f"ioHub answered {reply}")
        return reply[-1]

    def _require_alive(self, deadline: float) -> None:
        if self._process.poll() is not None:
            raise self.failure("The ioHub server has ended")
        if time.monotonic() > deadline:
            raise self.failure("The tracker's ioHub server did not answer in time")

    def failure(self, what: str) -> TrackerError:
        lines = (self.folder / "log").read_text(errors="replace").splitlines()
        last = [line for line in lines if "Error" in line or "ERROR" in line][-3:]
        # ioHub follows the exception that caused a failure with general complaints of its own.
        cause = [line for line in lines if re.match(r"[\w.]+Error: ", line)][:1]
        said = dict.fromkeys([f"{what}. Check the tracker and its set-up.", *cause, *last])
        return TrackerError("\n  ioHub: ".join(said))


@contextmanager
def start_hub(
    devices: dict[str, dict[str, Any]], screen: ScreenSettings, extension: str
) -> Iterator[Hub]:
    """Launch a server with ioHub ``devices``. It starts up while the caller opens its window."""
    display = {
        "device_number": screen.number,
        "reporting_unit_type": "pix",
        "psychopy_monitor_name": "gazelab",
        "override_using_psycho_settings": False,
        "physical_dimensions": {
            "width": round(screen.width_cm * 10),
            "height": round(screen.height_cm * 10),
            "unit_type": "mm",
        },
        "default_eye_distance": {
            "surface_center": round(screen.distance_cm * 10),
            "unit_type": "mm",
        },
    }
    listed = [{name: config} for name, config in {"Display": display, **devices}.items()]
    with TemporaryDirectory(prefix="gazelab-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "iohub.yaml").write_text(json.dumps({"monitor_devices": listed}))
        with (
            (folder / "log").open("wb") as log,
            child(
                "server", name, repr(clock_zero_s()), extension, stdout=log, stderr=log
            ) as process,
        ):
            hub = Hub(process, folder)
            try:
                yield hub
            finally:
                hub.stop()
