"""Work that is done for each image, on every core, with a progress bar."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cv2
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")


def for_each_image(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], label: str) -> list[T]:
    """Call ``work(*job)`` for each job, and keep their order.

    Threads suffice, since Pillow, OpenCV and NumPy let go of the interpreter. The libraries'
    own threads are switched off meanwhile: they would only fight over the cores.
    """
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            pool = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
            done: Any = pool(delayed(work)(*job) for job in jobs)
            return list(tqdm(done, label, len(jobs), leave=False, disable=None, unit="image"))
    finally:
        cv2.setNumThreads(opencv_threads)
