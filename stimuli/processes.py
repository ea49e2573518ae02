"""Worker processes on this machine, which never outlive the work or their parent.

They are loky's: unlike the standard library's, they do not run the user's script again.
"""

import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe, resource_tracker
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals.loky import ProcessPoolExecutor

from .errors import GazelabError
from .interrupts import scratch_folder, uninterrupted
from .workers import ONE_THREAD, Jobs, Outcome, do_job, sent_ahead

_ENVIRONMENT = ONE_THREAD | {
    # A user's own select.py or random.py in the working folder must not be imported.
    "PYTHONSAFEPATH": "1",
    # Linux keeps an image's freed arrays for the next, which saves thousands of page faults.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


def in_processes(work: Callable[..., Any], jobs: Jobs, n_cores: int) -> Generator[Any]:
    n_workers, (lifeline, held) = min(n_cores, len(jobs)), Pipe(duplex=False)
    # loky replaces a worker that has grown, as one does by loading PyTorch. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    with scratch_folder() as folder, lifeline, held:
        (file := folder / "work").write_bytes(cloudpickle.dumps(work))
        with _unseen_by_new_processes():
            pool = ProcessPoolExecutor(
                n_workers, initializer=_end_with, initargs=(lifeline,), env=_ENVIRONMENT
            )

        def submit(job: bytes) -> Future[Outcome]:
            with _unseen_by_new_processes():
                future = pool.submit(_do_job, file, job)
                # loky fails at shutdown on a job that it has not queued. It has room for ours.
                while not (future.running() or future.done()):
                    time.sleep(0.001)
                return future

        try:
            for future in sent_ahead(submit, jobs, lambda: 2 * n_workers):
                yield future.result().deliver()
        except BrokenExecutor as error:
            raise GazelabError(
                "A worker process died, most likely for lack of memory. Close other programs, or "
                f"set LOKY_MAX_CPU_COUNT to fewer than {n_workers} workers, and run again."
            ) from error
        finally:
            with uninterrupted():
                pool.shutdown(kill_workers=True)


@contextmanager
def _unseen_by_new_processes() -> Iterator[None]:
    """Ctrl-C is the parent's to act on. A worker inherits this mask, so has it from its start."""
    with uninterrupted():
        if os.name != "posix":
            yield
            return
        resource_tracker.ensure_running()  # its start would lift the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_with(lifeline: Any) -> None:
    """In a worker: leave when the parent's end of this pipe closes, however the parent ended."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no masks
    gc.set_threshold(50_000)  # or loading the libraries is slowed by searches for cycles
    threading.Thread(target=watch, daemon=True).start()


_read = cache(Path.read_bytes)


def _do_job(work: Path, job: bytes) -> Outcome:
    return do_job(_read(work), job)
