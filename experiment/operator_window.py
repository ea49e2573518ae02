"""The operator's window on a second monitor.

It runs in a process of its own, so that drawing it can never delay the participant's
screen. Scenes go to it through one pipe, and key presses come back through another.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO, Any

from .children import parent_pipe
from .scene import Scene


class OperatorWindow:
    """The session's end of the pipes. No method ever waits for the window."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process, self._ready = process, False
        self._newest: deque[Scene] = deque(maxlen=1)
        self._keys: deque[str] = deque()
        for work, pipe in ((self._send, process.stdin), (self._receive, process.stdout)):
            threading.Thread(target=work, args=[pipe], daemon=True).start()

    @property
    def is_open(self) -> bool:
        return self._ready and self._process.poll() is None

    def wait_until_open(self, timeout_s: float = 30) -> None:
        deadline = time.monotonic() + timeout_s
        while not self._ready and self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)

    def show(self, scene: Scene) -> None:
        self._newest.append(scene)

    def next_key(self) -> str:
        return self._keys.popleft() if self._keys else ""

    def _send(self, pipe: IO[bytes]) -> None:
        with suppress(OSError, ValueError):
            while self._process.poll() is None:
                if self._newest:
                    pickle.dump(self._newest.pop(), pipe)
                    pipe.flush()
                time.sleep(0.02)

    def _receive(self, pipe: IO[bytes]) -> None:
        with suppress(OSError, ValueError):
            for line in pipe:
                self._ready |= line.startswith(b"ready")
                if line.startswith(b"key "):
                    self._keys.append(bytes.fromhex(line[4:].decode()).decode())


def _take_scenes(pipe: Any, newest: deque[Scene]) -> None:
    try:
        while True:
            newest.append(pickle.load(pipe))
    finally:
        os._exit(0)


def main() -> None:
    newest: deque[Scene] = deque(maxlen=1)
    threading.Thread(target=_take_scenes, args=[parent_pipe(), newest], daemon=True).start()
    from .stage import Stage

    width, height, number, grey = map(int, sys.argv[1:])
    stage = Stage((width, height), number, grey, full_screen=False, pointer=True)
    print("ready", flush=True)
    scene, shown_at = Scene(), 0.0
    while True:
        # Redrawn now and then in any case, since another window may have covered it.
        if newest or time.monotonic() - shown_at > 0.5:
            scene, shown_at = newest.pop() if newest else scene, time.monotonic()
            stage.draw(scene)
            stage.flip()
        for pressed in iter(stage.next_key, ""):
            print("key", pressed.encode().hex(), flush=True)
        time.sleep(0.01)


if __name__ == "__main__":
    main()
