"""What a wheel holds, and what is said of a missing extra. `.ci/install` installs one."""

import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from gazelab.stimuli import InputError, extras

ROOT = Path(__file__).parents[1]
METADATA = """Name: gazelab
Version: 1
Requires-Dist: numpy>=2
Requires-Dist: one>=1; extra == "small"
Requires-Dist: gazelab[small]; extra == "big"
Requires-Dist: two; extra == "big"
Requires-Dist: three; sys_platform == "none" and extra == "big"
"""
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="reads a command as sh does")


def test_the_wheel_holds_every_file_of_every_package(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for marker in ROOT.glob("*/__init__.py"):
        junk = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(marker.parent, tmp_path / marker.parent.name, ignore=junk)
    (tmp_path / "analysis/new").mkdir()
    (tmp_path / "analysis/new/weights.any").touch()
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)

    build = f"import {project['build-system']['build-backend']} as b; b.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == {f"gazelab/{path.as_posix()}" for path in files}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_analysis_loads_no_library_of_a_desktop():
    code = "import gazelab.analysis.report.analyze, cv2; print(open('/proc/self/maps').read())"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "cv2" in loaded
    assert not [name for name in ("/libGL.", "/libX11.", "/libglib") if name in loaded]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The words that are offered for the extra `big`, in a copy that came from `origin`."""
    (record := tmp_path / "gazelab-1.dist-info").mkdir()
    (record / "METADATA").write_text(METADATA)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.delenv("UV", raising=False)

    def offered(**origin):
        if origin:
            (record / "direct_url.json").write_text(json.dumps(origin))
        with pytest.raises(InputError, match=r"^Flying needs the extra 'big'") as error:
            extras.require_extra("big", "no_such_module", "Flying")
        return shlex.split(str(error.value).splitlines()[-1])

    return offered


@needs_sh
def test_the_command_names_where_this_copy_came_from(command, tmp_path, monkeypatch):
    uv = ["uv", "pip", "install", "--python", sys.executable]
    assert command() == [*uv, "one>=1", "two"]

    (wheel := tmp_path / "l'été 1.whl").touch()
    assert command(url=wheel.as_uri()) == [*uv, f"gazelab[big] @ {wheel.as_uri()}"]
    wheel.unlink()
    assert command(url=wheel.as_uri()) == [*uv, "one>=1", "two"]

    git = {"url": "https://example.org/g.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert command(**git) == [*uv, "gazelab[big] @ git+https://example.org/g.git@abc"]

    (folder := tmp_path / "l'été 1").mkdir()
    checkout = {"url": folder.as_uri(), "dir_info": {"editable": True}}
    assert command(**checkout) == [*uv, "-e", f"{folder}[big]"]
    monkeypatch.setattr(sys, "prefix", str(folder / ".venv"))
    monkeypatch.setenv("UV", "/tools/uv")
    sync = ["/tools/uv", "sync", "--project", str(folder), "--inexact", "--extra", "big"]
    assert command(**checkout) == sync


@needs_sh
def test_the_command_uses_this_environments_pip_if_it_has_one(command, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pip")
    (tmp_path / "pip.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert command() == [sys.executable, "-m", "pip", "install", "one>=1", "two"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack them")
def test_recording_without_graphics_libraries_names_their_packages():
    blind = "import pyglet.lib as l; real = l.load_library; l.load_library = lambda n: real(n * 2)"
    code = f"{blind}; import gazelab.cli; gazelab.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert done.stderr.startswith("Error: Recording needs") and "apt install libgl1" in done.stderr
