"""Steps that Ctrl-C must neither cut in two nor leave traces of."""

import _thread
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, a polite kill and a closed terminal until the block has ended."""
    came: list[int] = []
    # Only the main thread is ever interrupted, and only handlers set by Python can be put back.
    main = threading.current_thread() is threading.main_thread()
    held = [s for s in _STOPS if main and signal.getsignal(s) not in (None, signal.SIG_IGN)]
    handlers = {stop: signal.signal(stop, lambda number, _: came.append(number)) for stop in held}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if came:
            signal.raise_signal(came[0])


@contextmanager
def scratch_folder(within: Path | None = None) -> Iterator[Path]:
    """A hidden folder that is gone afterwards, whenever Ctrl-C comes."""
    folder = None
    try:
        with uninterrupted():
            folder = Path(tempfile.mkdtemp(".tmp", ".gazelab-", within)).absolute()
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
    except BaseException:  # which may have come during that removal
        if folder:
            with uninterrupted():
                shutil.rmtree(folder, ignore_errors=True)
        raise


def end_quietly_on_interrupt() -> None:
    """For a command: Ctrl-C ends it without a traceback, even if it comes within a library.

    During an import it may turn into another error, and in a finaliser Python would drop it.
    """
    came: list[int] = []
    show, show_dropped = sys.excepthook, sys.unraisablehook

    def interrupt(number: int, _: object) -> None:
        came.append(number)
        raise KeyboardInterrupt

    def dropped(what: Any) -> None:
        if what.exc_type is not KeyboardInterrupt:
            show_dropped(what)
        elif threading.main_thread().is_alive():  # again, once the finaliser has ended
            threading.Timer(0.05, _thread.interrupt_main, came[:1]).start()

    for stop in _STOPS:
        if signal.getsignal(stop) is signal.default_int_handler:
            signal.signal(stop, interrupt)
    sys.excepthook = lambda *error: None if came else show(*error)
    sys.unraisablehook = dropped
