"""EyeLink through the real plug-in: with real pylink, and with a stand-in for its link."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from gazelab.recording import read
from helpers import gazelab
from rigs import needs_x, quick_study, running, until

pytestmark = [
    needs_x,
    pytest.mark.skipif(not find_spec("pylink"), reason="needs the extra eyelink"),
]


def eyelink_study(folder):
    study = quick_study(folder, 2, tracker='"eyelink"', fetch_timeout_s=2)
    text = (study / "study.toml").read_text(encoding="utf-8")
    text = text.replace('# address = "100.1.1.1"', 'address = "127.0.0.1"')
    (study / "images/001.png").rename(study / "images/Größe 1.png")
    (study / "study.toml").write_text(text.replace("001.png", "Größe 1.png"), encoding="utf-8")
    return study


def test_nothing_is_dialled_until_the_address_is_named(tmp_path):
    study = quick_study(tmp_path, tracker='"eyelink"')
    assert (
        "eyelink.address is not set"
        in gazelab("run", study, "--participant", "p1", ok=False).stderr
    )


def test_the_fallback_to_dummy_mode_stops_the_session(tmp_path, desktop):
    study = eyelink_study(tmp_path)
    done = gazelab("run", study, "--participant", "p1", ok=False, env=desktop.env)
    assert "No EyeLink answers at 127.0.0.1" in done.stderr and "Set-up" not in done.stderr
    assert list((study / "sessions").iterdir()) == []


def test_a_session_whose_edf_is_fetched_later(tmp_path, desktop):
    study = eyelink_study(tmp_path)
    (host := tmp_path / "host").mkdir()
    (host / "fault").write_text("hang")
    env = desktop.env | {
        "HOST_PC": os.fspath(host),
        "PYTHONPATH": os.fspath(Path(__file__).parent / "eyelink_host"),
    }
    with running(study, env=env) as session:
        for _ in range(2):
            with desktop.pressing("l", "space"):
                until((host / "in set-up").exists)
            desktop.press("c")
            until(lambda: desktop.look()[300, 200].tolist() == [255, 0, 0])
            desktop.do("key", "Escape")
            session.wait_for("Within the study's limits")
        with desktop.pressing("space"):
            assert session.finish() == 0
    assert "did not answer in time" in session.log and "gazelab fetch" in session.log, session.log

    recording = read(study / "sessions/p1.h5")
    assert recording.header.complete and recording.summary()["eyes"] == ["left"]
    assert recording.header.rate_hz == 1000 and "CL 5.15" in recording.header.tracker_model
    fixations = recording.fixations.query("not before_onset")
    np.testing.assert_allclose(fixations[["x", "y"]], [(80, 60)] * 2, atol=0.1)
    assert recording.samples["tracker_ms"].is_monotonic_increasing
    assert (recording.trials["loss"] < 0.03).all() and recording.samples["left_x_px"].isna().any()

    fetch = ("fetch", study, "--participant", "p1")
    (host / "fault").write_text("short")
    assert "came with 50 of" in gazelab(*fetch, ok=False, env=env).stderr
    assert not (study / "sessions/p1.edf").exists()
    (host / "fault").write_text("")
    gazelab(*fetch, env=env)
    messages = (study / "sessions/p1.edf").read_text().splitlines()
    kinds = [line for line in messages if line.startswith(("TRIALID", "TRIAL_RESULT"))]
    assert kinds == ["TRIALID 0", "TRIAL_RESULT 0", "TRIALID 1", "TRIAL_RESULT 0"]
    assert "!V IMGLOAD TOP_LEFT ../images/000.png 0 32 1280 960" in messages
    assert "!V TRIAL_VAR image Gro_e_1.png" in messages
    assert "Größe 1.png" in set(recording.trials["image"])
