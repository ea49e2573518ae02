"""Work that is done for each image, on every core or on a cluster, with a progress bar."""

import multiprocessing
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import cv2
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .interrupts import uninterrupted
from .processes import in_processes
from .workers import Jobs

T = TypeVar("T")
Runner = Callable[[Callable[..., Any], Jobs], Generator[Any]]

_TRIAL_S = 0.5  # so long the threads work before the rest is estimated
_WORTH_PROCESSES_S = 10  # starting them takes about a second


def _on_this_machine(work: Callable[..., T], jobs: Jobs) -> Generator[T]:
    """Threads start at once, but share one interpreter. So they hand long work on to processes."""
    n_cores, start, done = cpu_count(), time.monotonic(), 0
    can_hand_on = n_cores > 1 and not multiprocessing.current_process().daemon
    opencv_threads, pool = cv2.getNumThreads(), ThreadPoolExecutor(n_cores)
    with threadpool_limits(1):  # the libraries' own threads would only fight over the cores
        try:
            cv2.setNumThreads(1)
            for future in [pool.submit(work, *job) for job in jobs]:
                if future.cancelled():
                    break
                yield future.result()
                done, spent_s = done + 1, time.monotonic() - start
                left = len(jobs) - done
                known = done >= n_cores and spent_s >= _TRIAL_S and left > 2 * n_cores
                if can_hand_on and known and left * spent_s / done > _WORTH_PROCESSES_S:
                    pool.shutdown(wait=False, cancel_futures=True)
        finally:
            # This waits for running jobs: one still inside OpenCV at exit would abort the process.
            with uninterrupted():
                pool.shutdown(cancel_futures=True)
                cv2.setNumThreads(opencv_threads)
    if done < len(jobs):
        yield from in_processes(work, jobs[done:], n_cores)


RUNNER = ContextVar[Runner]("runner", default=_on_this_machine)


def for_each_image(work: Callable[..., T], jobs: Jobs, label: str, slow: bool = False) -> list[T]:
    """Call ``work(*job)`` for each job, and keep their order.

    Another process may do it, so paths must be absolute, and a job must bear being done twice.
    ``work`` is sent to each worker once: bind large things that all jobs share to it.
    ``slow`` jobs go to processes at once, since Ctrl-C cannot stop a thread.
    """
    run = partial(in_processes, n_cores=cpu_count()) if slow else RUNNER.get()
    with closing(run(work, jobs)) as results:
        return list(tqdm(results, label, len(jobs), leave=False, disable=None, unit=""))
