"""The ioHub server's process: ioHub's own, with three changes made at run time.

- It binds a free port on loopback, where ioHub would bind a fixed one on every interface.
- Events wait in a queue without a limit, where ioHub's buffers would drop the oldest.
- It ends when the process that started it does, however that one ends.

``hub.py`` starts it with a folder that holds ``iohub.yaml``, and finds the port there.
"""

import os
import shutil
import sys
import threading
from collections import deque
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from psychopy import clock
from psychopy.iohub import server as iohub
from psychopy.iohub import start_iohub_process as stock
from psychopy.iohub.devices import Computer

from .children import parent_pipe

_events: deque[list[Any]] = deque()


class _Server(iohub.ioServer):
    def __init__(self, *arguments: Any) -> None:
        # No sooner: plug-ins copy settings of ioHub's when they are imported.
        if extension := sys.argv[3]:
            import_module(extension)
        super().__init__(*arguments)

    def _handleEvent(self, event: list[Any]) -> None:
        _events.append(event)


class _Service(iohub.udpServer):
    """Each public method is a call that the client can make."""

    reuse_addr = None
    _client: Any = None

    def __init__(self, server: _Server, _every_interface: str) -> None:
        super().__init__(server, ("127.0.0.1", 0))

    def start(self) -> None:
        super().start()
        Path(sys.argv[1], "port").write_text(f"{self.server_port}\n")

    def handle(self, request: bytes, replyTo: Any) -> Any:
        # ioHub has no authentication, so no other program on this computer gets a word in.
        self._client = self._client or replyTo
        return super().handle(request, replyTo) if replyTo == self._client else None

    def take_events(self, most: int) -> list[list[Any]]:
        for monitor in self.iohub.deviceMonitors:  # after a stall, they may not have had a turn
            monitor.device._poll()
        self.iohub.processDeviceEvents()
        return [_events.popleft() for _ in range(min(most, len(_events)))]

    def shutDown(self) -> None:
        self.iohub.shutdown()
        os._exit(0)  # ioHub would go on waiting for its X event thread


def _exit_with_parent(pipe: BinaryIO) -> None:
    pipe.read()
    shutil.rmtree(sys.argv[1], ignore_errors=True)  # a parent that was killed cannot
    os._exit(0)


def main() -> None:
    folder, clock_zero_s = sys.argv[1], float(sys.argv[2])
    threading.Thread(target=_exit_with_parent, args=[parent_pipe()], daemon=True).start()
    iohub.udpServer, stock.ioServer = _Service, _Server
    Computer.global_clock = clock.MonotonicClock(clock_zero_s)
    stock.run(folder, str(Path(folder, "iohub.yaml")))
    os._exit(1)


if __name__ == "__main__":
    main()
