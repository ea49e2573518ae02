import json
import os
import subprocess
import sys

import pytest
from helpers import edit, gazelab, make_dataset, make_images, store_session


def test_init_says_which_detector_it_chose(tmp_path):
    done = gazelab("init", tmp_path / "study", "--images", make_images(tmp_path / "photos", 19))
    assert "9 + 10" in done.stdout and "YuNet could not be had" in done.stdout
    assert 'faces = "cascade"' in (tmp_path / "study/study.toml").read_text()


def test_init_takes_yunet_where_it_can(shared, tmp_path):
    photos, models = make_images(tmp_path / "photos", 2), {"GAZELAB_MODELS": str(shared / "models")}
    gazelab("init", tmp_path / "study", "--images", photos, env=os.environ | models)
    assert 'faces = "yunet"' in (tmp_path / "study/study.toml").read_text()


def test_an_analysis_without_its_detector_names_both_remedies(study, tmp_path):
    store_session(study, "p1")
    edit(study, faces='"yunet"')
    message = gazelab("analyze", study, "--out", tmp_path / "out", ok=False).stderr
    assert "GAZELAB_MODELS" in message and "--faces cascade" in message
    assert not (tmp_path / "out").exists()


def test_info(study):
    summary = json.loads(gazelab("info", store_session(study, "p1"), "--json").stdout)
    expected = {
        "n_samples": 900,
        "n_fixations": 4,
        "n_trials": 2,
        "rate_hz": 500,
        "eyes": ["right"],
        "complete": True,
    }
    assert summary.items() >= expected.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--participant", "../x"], "cannot be a file name"),
        (["--participant", "used"], "has a session already"),
        (["--participant", "p1", "--tracker", "mose"], "Did you mean 'mouse'"),
        (["--participant", "p1", "--tracker", "mouse", "--replay", "data"], "Add --tracker replay"),
        (["--participant", "p1", "--replay", "data"], "lacks the study's images 003.png"),
        (["--participant", "p1", "--tracker", "smi"], "needs an operator"),
        (["--participant", "p1", "--resume"], "nothing to resume"),
        (["--participant", "used", "--resume"], "this session is complete"),
        (["--participant", "p1"], "005.png: the image is missing"),
    ],
)
def test_run_refuses_before_any_window_opens(study, tmp_path, arguments, message):
    store_session(study, "used")
    make_dataset(tmp_path / "data")
    (study / "images/005.png").unlink()
    done = gazelab("run", study, "--unattended", *arguments, ok=False, cwd=tmp_path)
    assert message in done.stderr and "Set-up" not in done.stderr
    assert [path.name for path in (study / "sessions").iterdir()] == ["used.h5"]


def test_an_output_that_cannot_be_written_is_found_first(tmp_path):
    (tmp_path / "file").touch()
    done = gazelab("analyze", "nowhere", "--out", tmp_path / "file/out", ok=False)
    assert "Choose another --out" in done.stderr


def test_analysis_does_not_load_psychopy():
    code = "import sys, gazelab.analysis, gazelab.cli; print('psychopy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    "greedy", ["numpy.empty(2**57)", "cv2.resize(numpy.ones((2, 2)), (2**28, 2**28))"]
)
def test_a_lack_of_memory_ends_in_a_message(greedy):
    code = f"import cv2, numpy, gazelab.cli as cli; cli.app = lambda: {greedy}; cli.main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Error: There is not enough memory.")


def test_help_loads_no_large_library_and_cuts_no_summary_short():
    done = gazelab("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"numpy", "pandas", "pydantic", "rich"}
    assert "..." not in done.stdout.partition("Commands:")[2]
