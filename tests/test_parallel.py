"""The one executor, on this machine's threads and processes."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import cv2
import psutil
import pytest
from gazelab.analysis import analyze, write_results
from gazelab.stimuli import GazelabError, InputError, parallel
from gazelab.stimuli.parallel import RUNNER, for_each_image
from gazelab.stimuli.processes import in_processes
from helpers import make_dataset
from test_outputs import contents
from threadpoolctl import threadpool_info

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# The command, from a script without a __main__ guard, and on processes however short the work.
SCRIPT = """
from functools import partial
from gazelab.cli import main
from gazelab.stimuli import parallel, processes
parallel.RUNNER.set(partial(processes.in_processes, n_cores=2))
main()
"""


@pytest.fixture
def processes():
    before = RUNNER.set(partial(in_processes, n_cores=2))
    yield
    RUNNER.reset(before)
    assert not multiprocessing.active_children()


def test_short_work_starts_no_process():
    assert set(for_each_image(os.getpid, [()] * 200, "")) == {os.getpid()}


def test_long_work_goes_on_in_processes_with_one_thread_each(monkeypatch, caplog):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    parent = os.getpid()

    def work(number):
        if os.getpid() == parent:
            time.sleep(0.3)
            return number, None
        import sklearn.tree  # noqa: F401  It loads OpenMP late, as PyTorch does.

        logging.getLogger("gazelab.model").warning("%d%% done", number)
        return number, {cv2.getNumThreads(), *(i["num_threads"] for i in threadpool_info())}

    numbers, threads = zip(*for_each_image(work, [(n,) for n in range(100)], ""), strict=True)
    assert numbers == tuple(range(100))
    assert threads[0] is None and threads[-1] == {1}
    assert caplog.messages == [f"{n}% done" for n in numbers if threads[n]]
    assert not multiprocessing.active_children()


def test_what_the_jobs_share_is_pickled_once(processes):
    pickled = []

    class Shared:
        def __reduce__(self):
            pickled.append(self)
            return int, (100,)

    found = for_each_image(partial(max, Shared()), [(n,) for n in range(90, 130)], "")
    assert found == [100] * 10 + [*range(100, 130)] and len(pickled) == 1


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_errors_arrive_as_they_were_raised(processes):
    def work(number, _):
        if number >= 3:
            raise InputError(f"{number}.png: damaged.")

    with pytest.raises(InputError) as caught:
        for_each_image(work, [(n, bytes(300_000)) for n in range(40)], "")
    assert str(caught.value) == "3.png: damaged."


def test_a_worker_that_dies_is_reported(processes):
    with pytest.raises(GazelabError, match=r"worker process died.*memory"):
        for_each_image(os._exit, [(9,)] * 4, "")


def start(folder, *arguments):
    (folder / "script.py").write_text(SCRIPT)
    return subprocess.Popen(
        [sys.executable, "-P", "script.py", *map(str, arguments)],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@posix
def test_processes_give_the_same_files_from_read_only_relative_paths(dataset, tmp_path):
    options = {"px_per_degree": 10, "faces": dataset / "boxes.csv", "cache": False}
    write_results(analyze(dataset, **options), tmp_path / "threads")
    (tmp_path / "random.py").write_text("raise SystemExit('a script of the user was imported')")
    inputs = [dataset, *dataset.rglob("*")]
    for path in inputs:
        path.chmod(0o555)
    times = [path.stat().st_mtime_ns for path in inputs]  # the superuser could write even so
    given = (dataset.name, "--px-per-degree", 10, "--faces", f"{dataset.name}/boxes.csv")
    run = start(tmp_path, "analyze", *given, "--out", "résultats 1")
    assert run.communicate(timeout=300)[1] == "" and run.returncode == 0
    assert contents(tmp_path / "résultats 1") == contents(tmp_path / "threads")
    assert [path.stat().st_mtime_ns for path in inputs] == times


STOPS = {
    "Ctrl-C": lambda run: os.killpg(run.pid, signal.SIGINT),
    "terminate": subprocess.Popen.terminate,
    "kill": subprocess.Popen.kill,
}


@posix
@pytest.mark.parametrize(
    ("command", "stop", "moment"),
    [
        ("analyze", "Ctrl-C", "workers start"),
        ("analyze", "terminate", "workers work"),
        ("saliency", "Ctrl-C", "workers work"),
        ("saliency", "kill", "workers work"),
    ],
)
def test_a_stopped_run_leaves_nothing(tmp_path, cache_folder, command, stop, moment):
    make_dataset(tmp_path / "set", 60)
    (out := tmp_path / "out").mkdir()
    given = {
        "analyze": ("set", "--px-per-degree", 10, "--models", "context-aware"),
        "saliency": ("set/images", "--model", "context-aware"),
    }
    run = start(tmp_path, command, *given[command], "--out", out)
    children = []
    while len(children) < 4 or (moment == "workers work" and not any(cache_folder.rglob("*.pkl"))):
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.02)
        children = psutil.Process(run.pid).children()  # two workers, and two that tidy up
    STOPS[stop](run)
    said = run.communicate(timeout=120)[1]  # it ends when every process has closed the pipe
    assert run.returncode and "Traceback" not in said
    if stop == "kill":
        assert not list(out.glob("[!.]*"))
    else:
        assert not said.strip() and not list(out.iterdir())
    for child in psutil.wait_procs(children, 5)[1]:
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE


LIBRARIES = {
    "another error": "try:\n    ctrl_c()\nexcept BaseException:\n    raise ImportError from None",
    "a finaliser": "type('Figure', (), {'__del__': ctrl_c})()\nfor _ in range(99): time.sleep(0.1)",
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_ctrl_c_within_a_library_ends_a_command_quietly(library):
    program = f"""
import signal, time
from gazelab.stimuli.interrupts import end_quietly_on_interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
end_quietly_on_interrupt()
ctrl_c = lambda *_: signal.raise_signal(signal.SIGINT)
{LIBRARIES[library]}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode and not done.stdout + done.stderr
