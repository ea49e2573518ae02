"""The time and memory of a piece of work, in a process of its own. It needs Linux."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import CDLL
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import psutil

Work = Callable[[], object]

_ROUND_S = 0.1  # a quick call is repeated for this long, since one alone is too short to time


@dataclass(frozen=True)
class Cost:
    """Of one call, with every process that it starts."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def apart(work: Work) -> Any:
    """What ``work`` returns. Its threads and memory end with its process."""
    with _child(lambda pipe: pipe.send(work())) as (_, pipe):
        return pipe.recv()


def measure(work: Work, warm_up: Work, budget_s: float) -> Cost:
    """The median of as many rounds as begin within ``budget_s``, and of at least one.

    Memory is what the work adds: the peaks of all processes that live at the same time, summed.
    """

    def rounds(pipe: Connection) -> None:
        warm_up()
        CDLL(None).malloc_trim(0)  # or the work would reuse freed memory, and seem to need none
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        pipe.send(_megabytes(os.getpid(), "VmRSS"))
        end_s, times = time.perf_counter() + budget_s, [_round(work)]
        while time.perf_counter() < end_s:
            times.append(_round(work))
        pipe.send((*map(median, zip(*times, strict=True)), _megabytes(os.getpid(), "VmHWM")))

    with _child(rounds) as (child, pipe):
        before_mb, peak_mb, pause_s = pipe.recv(), 0.0, 0.02
        while not pipe.poll(pause_s):
            family = [child, *child.children(recursive=True)]
            peak_mb = max(peak_mb, sum(_megabytes(process.pid, "VmHWM") for process in family))
            pause_s = min(1.1 * pause_s, 0.25)  # looking takes time from the work
        wall_s, cpu_s, own_mb = pipe.recv()
    return Cost(wall_s, cpu_s, max(peak_mb, own_mb) - before_mb)


@contextmanager
def _child(run: Callable[[Connection], None]) -> Iterator[tuple[psutil.Process, Connection]]:
    """A fork, so that nothing is imported again. If it fails, the pipe raises EOFError."""
    context = get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=run, args=[theirs])
    process.start()
    theirs.close()
    try:
        yield psutil.Process(process.pid), ours
    finally:
        ours.close()
        process.join()


def _round(work: Work) -> tuple[float, float]:
    others_s, own_s, start_s, calls = _others_cpu_s(), time.process_time(), time.perf_counter(), 0
    while not calls or time.perf_counter() - start_s < _ROUND_S:
        work()
        calls += 1
    wall_s, cpu_s = time.perf_counter() - start_s, time.process_time() - own_s
    return wall_s / calls, (cpu_s + _others_cpu_s() - others_s) / calls


def _others_cpu_s() -> float:
    """Of the processes that this one started, ended or not."""
    total_s = sum(os.times()[2:4])
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4])
    return total_s


def _megabytes(pid: int, field: str) -> float:
    """psutil lacks the peak. A process that has ended holds nothing."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0
