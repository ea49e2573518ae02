import os
import sys

import pytest
from helpers import SHARED, make_study
from hypothesis import settings
from rigs import virtual_desktop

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


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture
def study(tmp_path):
    """The folder of a study of six small images."""
    return make_study(tmp_path)


@pytest.fixture
def desktop():
    with virtual_desktop((1280, 1024)) as person:
        yield person
