"""A real Dask scheduler and its workers, on loopback."""

import json
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest
from gazelab.analysis import analyze, cluster, write_maps
from gazelab.analysis.predictability import predictability
from gazelab.analysis.selector import recommend
from gazelab.stimuli import GazelabError, InputError
from gazelab.stimuli.parallel import for_each_image
from helpers import gazelab, make_dataset, make_images, picture
from test_outputs import contents

# Even without a dashboard, Dask serves a few pages, and by default on every interface.
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Its processes work in a folder of their own."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.start("scheduler", "--port", "0", "--scheduler-file", "address.json")
        self.address = None
        while not self.address:
            assert self.processes[0].poll() is None
            time.sleep(0.05)
            text = "".join(path.read_text() for path in folder.glob("address.json"))
            self.address = text.endswith("}") and json.loads(text)["address"]

    def start(self, kind, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *arguments, *LOCAL]
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(psutil.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    def add_worker(self):
        options = ("--no-nanny", "--nthreads", "1", "--local-directory", ".")
        return self.start("worker", self.address, *options)


@contextmanager
def running(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
        started = Cluster(folder)
    try:
        yield started
    finally:
        for process in started.processes:
            if process.poll() is None:
                process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as started:
        started.add_worker()
        yield started


def test_a_worker_that_is_killed_midway_changes_no_score(dask, tmp_path, cache_folder, monkeypatch):
    from distributed import Client

    make_dataset(tmp_path / "données 1", 16)
    monkeypatch.chdir(tmp_path)
    victim = dask.add_worker()
    options = {"px_per_degree": 10, "models": "gbvs", "pictures": False}
    expected = analyze("données 1", cache=False, **options)
    with Client(dask.address, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        client.wait_for_workers(2, 120)
        sockets = [c for process in dask.processes for c in process.net_connections()]
        assert {c.laddr.ip for c in sockets} == {"127.0.0.1"}
        (address,) = (a for a, pid in client.run(os.getpid).items() if pid == victim.pid)
        run = pool.submit(analyze, "données 1", scheduler=dask.address, **options)
        while not (any(cache_folder.rglob("*.pkl")) and client.processing()[address]):
            assert not run.done(), run.result()
            time.sleep(0.01)
        victim.kill()
        found = run.result()
    for table in ("scores", "ceiling", "viewer_scores"):
        pd.testing.assert_frame_equal(
            getattr(found, table), getattr(expected, table), check_exact=True
        )


def test_maps_and_recommendations_are_those_of_one_machine(dask, dataset, monkeypatch):
    monkeypatch.chdir(dataset)
    gazelab("saliency", "images", "--model", "bms", "--out", "far", "--scheduler", dask.address)
    write_maps("images", "bms", "near", cache=False)
    assert contents(dataset / "far") == contents(dataset / "near")
    far = recommend("images/000.png", faces="none", scheduler=dask.address)
    pd.testing.assert_frame_equal(far, recommend("images/000.png", faces="none", cache=False))


def test_features_are_those_of_one_machine(dask, dataset):
    far = predictability(dataset, px_per_degree=10, scheduler=dask.address)
    near = predictability(dataset, px_per_degree=10, cache=False)
    pd.testing.assert_frame_equal(far.features, near.features, check_exact=True)


def test_a_worker_with_other_code_is_refused(dask, dataset, monkeypatch):
    monkeypatch.setattr(cluster, "_VERSION", "gazelab 9")
    with pytest.raises(GazelabError, match=r"has gazelab 0.*, not gazelab 9\. Install the same"):
        analyze(dataset, px_per_degree=10, models="centre", scheduler=dask.address)


def test_a_damaged_image_is_named(dask, dataset):
    (image := dataset / "images/001.png").write_bytes(image.read_bytes()[:999])
    with pytest.raises(InputError, match=r"^\S.*001\.png: cannot be read"):
        analyze(dataset, px_per_degree=10, models="centre", scheduler=dask.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_files_that_workers_cannot_see_or_see_otherwise_are_named(dask, dataset, monkeypatch):
    monkeypatch.chdir(dataset)
    with pytest.raises(InputError, match=r"worker on .* cannot use /proc/self/cwd/images/000\.png"):
        analyze("/proc/self/cwd", px_per_degree=10, models="centre", scheduler=dask.address)
    picture(9).save(make_images(dask.folder / "images", 3) / "001.png")
    with pytest.raises(InputError, match=r"001\.png: .* a worker has another file"):
        analyze("/proc/self/cwd", px_per_degree=10, models="centre", scheduler=dask.address)


def test_the_loss_of_workers_or_of_the_scheduler_is_reported(tmp_path, monkeypatch):
    with running(tmp_path) as dask, cluster.cluster(dask.address):
        dask.add_worker(), dask.add_worker()
        with pytest.raises(GazelabError, match=r"lost several workers.*memory"):
            for_each_image(os._exit, [(9,)], "")
        monkeypatch.setattr(cluster, "_WORKERS_S", 1)
        with pytest.raises(GazelabError, match="has had no worker"):
            for_each_image(abs, [(9,)], "")
        dask.processes[0].kill()
        with pytest.raises(GazelabError, match="Check that it still runs"):
            for_each_image(abs, [(9,)], "")


def test_a_scheduler_that_does_not_answer_is_reported(dataset, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_S", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "htp://127.0.0.1"):
            with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
                analyze(dataset, px_per_degree=10, models="centre", scheduler=address)


def test_a_missing_extra_is_named(dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="needs the extra 'dask'"):
        analyze(dataset, px_per_degree=10, models="centre", scheduler="127.0.0.1:1")
