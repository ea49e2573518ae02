"""Steps that Ctrl-C must neither cut in two nor leave traces of."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
