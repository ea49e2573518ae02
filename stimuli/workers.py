"""How a job is done in another process, and how its result, error and log lines come back."""

import logging
import os
import pickle
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

import cloudpickle
import cv2
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Future = TypeVar("Future")
Jobs = Sequence[tuple[Any, ...]]

# Libraries read these when they are loaded, which for PyTorch is in the middle of a job.
ONE_THREAD: dict[str, str] = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@dataclass
class Outcome:
    """A job's own error travels as a value, so that it is never taken for a failed worker."""

    value: Any = None
    error: Exception | None = None
    lines: list[tuple[str, int, str]] = field(default_factory=list)  # logger, level and text

    def deliver(self) -> Any:
        """Act as if the job had run here."""
        for name, level, text in self.lines:
            with tqdm.external_write_mode():
                logging.getLogger(name).log(level, text)
        if self.error:
            raise self.error
        return self.value


def do_job(work: bytes, job: bytes) -> Outcome:
    """In a worker: call a pickled function with pickled arguments, on one core."""
    outcome, thread, log = Outcome(), threading.get_ident(), logging.getLogger("gazelab")
    heard = BufferingHandler(2**63)
    heard.addFilter(lambda record: record.thread == thread)  # a worker may run several jobs
    log.setLevel(logging.INFO)
    log.addHandler(heard)
    try:
        outcome.value = _prepared(work)(*pickle.loads(job))
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        outcome.error = error
    finally:
        log.removeHandler(heard)
    outcome.lines = [(line.name, line.levelno, line.getMessage()) for line in heard.buffer]
    return outcome


@lru_cache(maxsize=1)
def _prepared(work: bytes) -> Callable[..., Any]:
    os.environ.update(ONE_THREAD)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    return pickle.loads(work)


def sent_ahead(
    submit: Callable[[bytes], Future], jobs: Jobs, n_ahead: Callable[[], int]
) -> Iterator[Future]:
    """Each job's future, in order. Only so many more are under way, and held in memory."""
    futures = deque[Future]()
    for job in jobs:
        futures.append(submit(cloudpickle.dumps(job)))
        if len(futures) > n_ahead():
            yield futures.popleft()
    while futures:
        yield futures.popleft()
