"""The work for each image, on a Dask cluster."""

import socket
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import cloudpickle

from ..stimuli import GazelabError, InputError
from ..stimuli.extras import require_extra
from ..stimuli.parallel import RUNNER
from ..stimuli.workers import Jobs, Outcome, do_job, sent_ahead
from .cache import CODE_VERSION

_CONNECT_S = 10
_WORKERS_S = 120  # so long a cluster may be without workers, as while a batch system starts them
_POLL_S = 1
_AHEAD = 4  # jobs sent for each of the workers' threads, so that none waits for the network
_VERSION = f"gazelab {version('gazelab')} (code and libraries {CODE_VERSION[:12]})"
_ALIKE = "Install the same gazelab and libraries for the scheduler and every worker as here."


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this, ``for_each_image`` uses the workers of the scheduler, if one is named."""
    if not scheduler:
        yield
        return
    require_extra("dask", "distributed", "--scheduler")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "'dask scheduler' prints, such as tcp://HOST:8786, or leave out --scheduler."
        ) from error
    with client:
        before = RUNNER.set(partial(_on_cluster, client))
        try:
            yield
        finally:
            RUNNER.reset(before)


def _on_cluster(client: Any, work: Callable[..., Any], jobs: Jobs) -> Generator[Any]:
    outcomes = _outcomes(client, cloudpickle.dumps(work), jobs)
    return (outcome.deliver() for outcome in outcomes)


def _outcomes(client: Any, work: bytes, jobs: Jobs) -> Iterator[Outcome]:
    from distributed import KilledWorker

    place = f"The cluster at {client.scheduler.address}"
    try:
        # A task and not scattered data, which would be lost with the worker that holds it.
        shared = client.submit(bytes, work, pure=False)
        submit = partial(client.submit, _on_worker, _VERSION, shared, pure=False)
        for future in sent_ahead(
            submit, jobs, lambda: _AHEAD * (sum(client.nthreads().values()) + 1)
        ):
            yield _awaited(client, future)
    except KilledWorker as error:
        raise GazelabError(
            f"{place} lost several workers to one image, most likely for lack of memory. "
            "Start them with a higher --memory-limit, and run again."
        ) from error
    except TimeoutError as error:
        raise GazelabError(
            f"{place} has had no worker for {_WORKERS_S} s. Start some with 'dask worker'. If they "
            "died, they may need more memory."
        ) from error
    except Exception as error:  # not a job's, and Dask's own share no type
        raise GazelabError(
            f"{place} failed ({type(error).__name__}: {error}). Check that it still runs. {_ALIKE}"
        ) from error


def _awaited(client: Any, future: Any) -> Outcome:
    while True:
        with suppress(TimeoutError):
            return future.result(_POLL_S)
        client.wait_for_workers(1, _WORKERS_S)


def _on_worker(wanted: str, work: bytes, job: bytes) -> Outcome:
    """Checked for each job, since workers may join at any time."""
    worker = f"The worker on {socket.gethostname()}"
    if wanted != _VERSION:
        return Outcome(error=GazelabError(f"{worker} has {_VERSION}, not {wanted}. {_ALIKE}"))
    outcome = do_job(work, job)
    for error in (outcome.error, outcome.error and outcome.error.__cause__):
        if isinstance(error, OSError) and error.filename:
            outcome.error = InputError(
                f"{worker} cannot use {error.filename} ({error.strerror}). Workers need the "
                "images, the folders of maps and the cache under the same paths as here. Put "
                "them on a shared disk; GAZELAB_CACHE moves the cache, and --no-cache needs none."
            )
    return outcome
