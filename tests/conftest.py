import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SHARED, make_dataset, make_study
from hypothesis import settings
from rigs import virtual_desktop

OUTSIDE = dict(os.environ)  # before the tests are cut off from the network

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    """No test sees the network, the desktop or the developer's own PsychoPy settings."""
    home = str(tmp_path_factory.mktemp("home"))
    os.environ.update(HOME=home, APPDATA=home, HF_HOME=home, HF_HUB_OFFLINE="1")
    os.environ.pop("GAZELAB_MODELS", None)
    if sys.platform == "linux":
        os.environ.pop("DISPLAY", None)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """Each test starts with an empty cache of maps."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GAZELAB_CACHE", str(folder))
    return folder


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def backbone_folder(tmp_path_factory):
    """The learned models' backbones: the one download of the tests, into the usual hub cache."""
    pytest.importorskip("torch", reason="needs the extra 'learned'")
    folder = tmp_path_factory.mktemp("models")
    script = Path(__file__).with_name("fetch_backbones.py")
    done = subprocess.run([sys.executable, script, folder], env=OUTSIDE, capture_output=True)
    if done.returncode == 3:
        pytest.skip("needs the backbones, from the hub or GAZELAB_MODELS")
    assert done.returncode == 0, done.stderr.decode()
    return folder


@pytest.fixture
def backbones(backbone_folder, monkeypatch):
    monkeypatch.setenv("GAZELAB_MODELS", str(backbone_folder))


@pytest.fixture
def study(tmp_path):
    """The folder of a study of six small images."""
    return make_study(tmp_path)


@pytest.fixture
def dataset(tmp_path):
    """A data set of three images and two viewers, with a face box on one image."""
    folder = make_dataset(tmp_path / "données 1")
    (folder / "boxes.csv").write_text("image,left,top,width,height\n001.png,40,30,120,100\n")
    return folder


@pytest.fixture
def desktop():
    with virtual_desktop((1280, 1024)) as person:
        yield person
