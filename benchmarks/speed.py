"""Time every command and public function, and print a Markdown table. It needs Linux.

docs/benchmarks.md gives the method, and how to install the peers.
"""

import os
import re
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from platform import machine, python_version
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from cases import CASES, ON_REQUEST, RECORDED_Y, Case, Job
from inputs import Input, value_of
from measuring import Cost, measure
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

_HEAD = """| Case | Input | Time | CPU | In Y | Memory, MB | Against peers |
|---|---|--:|--:|--:|--:|---|"""
_FUNCTION_S, _COMMAND_S = 0.3, 1.5  # for how long each is repeated


def chosen(patterns: list[str]) -> list[tuple[Case, Input]]:
    """A pattern is a regular expression, to be found in "case, input"."""
    found = [
        (case, given)
        for case in CASES
        for given in case.inputs
        if any(re.search(pattern, f"{case.name}, {given.about}") for pattern in patterns or [""])
    ]
    return found + [(case, case.inputs[0]) for name, case in ON_REQUEST.items() if name in patterns]


def yardstick_s() -> float:
    work = partial(gaussian_filter, np.random.default_rng(0).random((768, 1024)), 35)
    return measure(work, work, 1).cpu_s


def rows(case: Case, given: Input, y_s: float) -> Iterator[str]:
    value = value_of(given)
    smallest = None if case.is_command else value_of(case.inputs[0])

    def cost(job: Job) -> Cost:
        if case.is_command:
            return measure(partial(job, value), list, 0 if case.again else _COMMAND_S)
        # The smallest input pays for imports and for compiling.
        return measure(partial(job, value), partial(job, smallest), _FUNCTION_S)

    with _scratch():
        costs = {"": cost(case.job)} | ({", again": cost(case.job)} if case.again else {})
        peers = {name: cost(job) for name, job in case.peers.items() if find_spec(name)}
    for note, own in costs.items():
        against = [
            f"{_ratio(peer.cpu_s / own.cpu_s)} {name} ({peer.peak_mb:,.0f} MB)"
            for name, peer in peers.items()
        ] + [
            f"{_ratio(y * y_s / own.cpu_s)} {name}†"
            for name, y in RECORDED_Y.get((case.name, given.about), {}).items()
            if name not in peers
        ]
        times = _time(own.wall_s), _time(own.cpu_s), _rounded(own.cpu_s / y_s)
        yield _row(case, given.about + note, *times, f"{own.peak_mb:,.0f}", "; ".join(against))


@contextmanager
def _scratch() -> Iterator[None]:
    """An empty current folder, which holds the cache too."""
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["GAZELAB_CACHE"] = f"{folder}/cache"
        yield


def _row(case: Case, *cells: str) -> str:
    name, comma, rest = case.name.partition(",")
    return f"| `{name}`{comma}{rest} | {' | '.join(cells)} |"


def _rounded(value: float) -> str:
    """To two digits, or to a whole number."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}" if value >= 0.001 else "< 0.001"


def _ratio(value: float) -> str:
    return f"**{value:,.{int(value < 100)}f}×**"


def _time(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_rounded(seconds * scale)} {unit}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    about = f"a regular expression for a case and its input, or one of {', '.join(ON_REQUEST)}"
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=about)
    if not (selection := chosen(parser.parse_args().patterns)):
        parser.error("no case matches. benchmarks/cases.py lists them.")
    # For functions, the peers and Y. Commands run as they do for users.
    cv2.setNumThreads(1)
    threadpool_limits(1)
    os.environ["POLARS_MAX_THREADS"] = "1"
    warnings.simplefilter("ignore")

    y_s, failed = yardstick_s(), False
    peers = sorted({name for case, _ in selection for name in case.peers if find_spec(name)})
    versions = ", ".join(f"{name} {version(name)}" for name in ("gazelab", "numpy", *peers))
    cores = f"{len(os.sched_getaffinity(0))} {machine()} cores"
    print(
        f"Y = {_time(y_s)}. {cores}, Python {python_version()}, {versions}.\n\n{_HEAD}", flush=True
    )
    with _scratch():
        for case, given in selection:
            try:
                print(*rows(case, given, y_s), sep="\n", flush=True)
            except EOFError:  # its process has said why
                print(_row(case, given.about, "failed", *[""] * 4), flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
