"""Whole sessions, in a real PsychoPy window with a real ioHub server."""

import subprocess
import sys
import time

import numpy as np
import pytest
from gazelab.recording import read
from gazelab.recording.quality import validation_table
from gazelab.stimuli import create_study, load_image
from helpers import edit, gazelab, make_dataset, make_study, picture
from PIL import Image
from replay import fidelity
from rigs import (
    all_ended,
    needs_posix,
    needs_x,
    quick_study,
    running,
    until,
    virtual_desktop,
)


@pytest.mark.parametrize("resolution", [[1280, 1024], [800, 600]])
def test_replayed_fixations_come_back(tmp_path, resolution):
    dataset = make_dataset(tmp_path / "data", n=5, per_trial=6)
    study = create_study(tmp_path / "study", dataset / "images", faces="cascade").folder
    picture(7).save(study / "warm-up.png")
    edit(study, duration_ms=1200, points=5, practice='["warm-up.png"]')
    if sys.platform == "linux":
        edit(study, resolution_px=resolution)
    gazelab(
        "run",
        study,
        "--participant",
        "b",
        "--tracker",
        "replay",
        "--replay",
        dataset,
        "--unattended",
    )

    assert sorted(path.name for path in (study / "sessions").iterdir()) == ["b.h5", "b.html"]
    found, recording = fidelity(study / "sessions/b.h5", dataset), read(study / "sessions/b.h5")
    assert found["samples_lost"] == 0 and found["played_100_ms_or_more"] >= 15
    assert found["recovered_percent"] >= 95 and found["spurious_percent"] <= 5
    assert found["median_error_deg"] < 0.05
    assert recording.header.complete and recording.header.simulated
    assert recording.header.gaze_source == "viewer b of data"
    trials = recording.trials
    assert trials["phase"].tolist() == [0, 1, 1, 2, 2, 2]
    assert trials["calibration"].tolist() == [0, 0, 0, 1, 1, 1]
    assert trials["offset_ms"][3] == trials["onset_ms"][4]
    assert (trials["offset_ms"] - trials["onset_ms"] > 1150).all()
    assert (validation_table(recording)["accuracy_deg"] < 0.1).all()
    assert (recording.samples[["left_pupil", "right_pupil"]].mean() > 3).all()


@needs_x
def test_a_person_with_a_mouse(tmp_path, desktop):
    # An image as high as the screen is drawn pixel for pixel, and one a quarter as high at 4×.
    (photos := tmp_path / "photos").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(1, 1024, 800).convert("LA").save(photos / "a.png", exif=turned)
    picture(2, 256, 256).save(photos / "b.png")
    study = create_study(tmp_path / "study", photos, faces="cascade").folder
    edit(study, height_cm=30, order='"fixed"', duration_ms=3000, points=5, target_ms=300)

    with running(study, "--tracker", "mouse", env=desktop.env) as session:
        session.wait_for("Set-up")
        desktop.press("space", "d", "i", "m", "Return", "space")
        desktop.press("2", "0", "0", "Return", "BackSpace", "Return", "2", "Return")
        session.wait_for("Porta")
        desktop.press("l", "r", "l", "u", "l", "space")
        session.wait_for("Not good")
        desktop.press("r", "space")
        session.wait_for("Not good")
        desktop.press("a", "space")
        expected = np.full((1024, 1280, 3), 128, np.uint8)
        expected[:, 240:1040] = load_image(photos / "a.png")
        until(lambda: np.array_equal(desktop.look(), expected))
        time.sleep(0.3)
        desktop.do("mousemove", 340, 700, "sleep", 0.6, "mousemove", 100, 100)
        until(lambda: desktop.look().std() < 15)
        desktop.press("space")
        session.wait_for("break")
        desktop.press("Escape", "space", "space", "space")
        session.wait_for("Not good")
        desktop.press("a", "space")
        until(lambda: desktop.look()[:, 128:1152].std() > 30)
        time.sleep(0.3)
        desktop.do("mousemove", 928, 200)
        until(lambda: desktop.look().std() < 15)
        desktop.press("space")
        session.wait_for("questionnaire")
        desktop.press("space", "4", "Return", "O", "k", "plusminus", "Return")
        with desktop.pressing("space"):
            assert session.finish() == 0

    recording = read(study / "sessions/p1.h5")
    fixations = recording.fixations.query("not before_onset")
    np.testing.assert_allclose(
        fixations[["x", "y"]], [(100.5, 700.5), (-139.5, 100.5), (200.125, 50.125)], atol=0.01
    )
    assert fixations["off_image"].tolist() == [False, True, False]
    assert fixations["duration_ms"].iloc[0] > 500
    assert (recording.header.dominant_eye, recording.header.dominance) == ("left", "majority")
    assert recording.summary()["eyes"] == ["left"] and recording.header.lighting == "dim"
    assert recording.porta["eye"].tolist() == ["left", "right", "left", "unclear", "left"]
    assert recording.participant["answer"].tolist() == ["20", "Glasses"]
    assert recording.questionnaire["answer"].tolist() == ["Very", "Ok±"]
    assert recording.calibrations["accepted"].tolist() == [
        False,
        True,
        True,
    ]
    assert recording.trials["calibration"].tolist() == [1, 2]
    assert "fixation_end" in set(recording.events["kind"])


@needs_x
def test_escape_pauses_and_only_a_second_key_ends(tmp_path, desktop):
    study = make_study(tmp_path, 40, duration_ms=500, points=5)
    with running(study, "--tracker", "replay", "--unattended", env=desktop.env) as session:
        session.wait_for("phase 1")
        for answer in ("space", "q"):
            time.sleep(1.2)
            desktop.do("key", "Escape")
            session.wait_for("Paused")
            desktop.do("key", answer)
        assert session.finish() == 1
    recording = read(study / "sessions/p1.h5")
    trials = recording.trials
    assert not recording.header.complete and trials["complete"].all() and trials["image"].is_unique
    assert (trials["onset_ms"][1:].to_numpy() > trials["offset_ms"][:-1].to_numpy()).sum() == 1


@needs_x
def test_a_screen_of_another_shape_than_stated_is_refused(study, desktop):
    edit(study, width_cm=53, height_cm=30)
    done = gazelab("run", study, "--participant", "p1", ok=False, env=desktop.env)
    assert "1280×1024 pixels, which is not the shape of 53×30 cm" in done.stderr


@needs_posix
def test_a_stall_loses_no_sample(tmp_path):
    study = make_study(tmp_path, 6, duration_ms=700, points=5)
    with running(study, "--tracker", "replay", "--unattended") as session:
        # 6 s hold 3000 samples, which is more than ioHub's own buffer or a socket's.
        for step, victim, seconds in (("phase 1", 0, 6), ("phase 2", 1, 3)):
            session.wait_for(step)
            time.sleep(1)
            process = [session.family()[0], session.server()][victim]
            process.suspend()
            time.sleep(seconds)
            process.resume()
        assert session.finish() == 0
    recording = read(study / "sessions/p1.h5")
    t_ms = recording.samples["t_ms"]
    for _, trials in recording.trials.groupby("phase"):
        first, last = trials["onset_ms"].min(), trials["offset_ms"].max()
        assert last - first > 3000  # the stall shows in the measured times
        assert t_ms.between(first, last).sum() == pytest.approx((last - first) / 2, abs=1)


def test_validation_gives_back_an_injected_offset_noise_and_loss(tmp_path):
    study = quick_study(tmp_path, 2, validation_points=8, noise_deg=0.2, offset_deg=0.8, loss=0.1)
    gazelab("run", study, "--participant", "p1", "--tracker", "replay", "--unattended")
    recording = read(study / "sessions/p1.h5")
    points = recording.validations.query("loss < 0.4")  # not those with a blink
    own, other = (
        points[(points["eye"] == recording.header.dominant_eye) == same] for same in (True, False)
    )
    measured = own[["accuracy_deg", "rms_deg", "sd_deg"]].mean()
    np.testing.assert_allclose(measured, [0.8, 0.2 * 2, 0.2 * 2**0.5], rtol=0.1)
    assert own["loss"].mean() == pytest.approx(0.1, abs=0.03)  # 800 draws: 3 standard errors
    assert other["accuracy_deg"].mean() == pytest.approx(1.8, rel=0.1)
    assert validation_table(recording)["purpose"].tolist() == ["calibration", "drift"] * 2


@needs_x
def test_the_operators_menu_and_the_drift_check(tmp_path, desktop):
    # The eye is 2° off: outside the limits, and too far from the cross.
    study = quick_study(
        tmp_path, 8, offset_deg=2, between_trials='"drift-check"', drift_timeout_ms=600
    )
    with running(study, "--tracker", "replay", env=desktop.env) as session:
        with desktop.pressing("l", "space"):
            session.wait_for("Not good: accuracy over 1.00°")
        desktop.do("key", "space")  # which must not accept it
        desktop.press("a", "space")
        for choice in ("s", "space", "o", "e"):
            session.wait_for("Skipped" if choice == "space" else "Drift check failed")
            desktop.press(choice)
        with desktop.pressing("a", "space"):
            session.wait_for("Drift check failed")
        with desktop.pressing("q"):
            assert session.finish() == 1
    recording = read(study / "sessions/p1.h5")
    assert recording.trials[["position", "eye", "calibration"]].to_numpy().tolist() == [
        [1, "left", 0]
    ]
    assert recording.trials["drift_deg"][0] == pytest.approx(2, rel=0.1)
    assert recording.logged("changed eye") == ["right"] and recording.header.dominant_eye == "left"
    assert validation_table(recording)["purpose"].tolist() == [
        "calibration",
        "drift",
        "calibration",
    ]
    assert recording.logged("skipped") == [f"0 {recording.plan['image'][0]}"]
    assert recording.calibrations["accepted"].all() and recording.calibrations["problems"].all()


def test_a_drift_check_that_passes_shows_the_image(tmp_path):
    study = quick_study(tmp_path, 4, between_trials='"drift-check"')
    gazelab("run", study, "--participant", "p1", "--tracker", "replay", "--unattended")
    recording = read(study / "sessions/p1.h5")
    assert (recording.trials["drift_deg"] < 0.1).all() and not recording.logged("paused")
    assert recording.trials["onset_ms"][1] - recording.trials["offset_ms"][0] >= 500


@needs_x
def test_two_monitors(tmp_path):
    study = quick_study(tmp_path, 2, duration_ms=2500, size_deg="[15, 15]")
    with virtual_desktop((2304, 1024)) as desktop:
        for monitor in (
            ["A", "1280/375x1024/300+0+0", "screen"],
            ["B", "1024/300x768/230+1280+0", "none"],
        ):
            subprocess.run(["xrandr", "--setmonitor", *monitor], env=desktop.env, check=True)
        with running(study, "--tracker", "replay", env=desktop.env) as session:
            session.wait_for("Set-up")
            search = ["xdotool", "search", "--name", "^gazelab$"]
            one, other = subprocess.check_output(search, env=desktop.env, text=True).split()
            for window in (one, other):  # a key counts in either window
                desktop.do("windowfocus", window)
                desktop.press("space")
            with desktop.pressing("r", "space"):
                session.wait_for("Step 2")
            with desktop.pressing("space"):
                until(
                    lambda: (
                        desktop.look()[400:600, 500:700].std() > 25 and "phase 1" in session.heard()
                    )
                )
            time.sleep(0.4)
            first, second = desktop.look(), (time.sleep(0.7), desktop.look())[1]
            assert np.array_equal(first[:, :1280], second[:, :1280])
            assert not np.array_equal(first[:, 1280:], second[:, 1280:])
            family = session.family()
            session.process.kill()
            assert len(family) == 3 and all_ended(family)


@needs_x
def test_any_iohub_tracker_needs_only_its_block(tmp_path, desktop):
    device = '"eyetracker.hw.mouse.EyeTracker"'
    study = quick_study(
        tmp_path,
        2,
        tracker='"iohub"',
        device=device,
        config="{ runtime_settings = { sampling_rate = 50 } }",
        target_ms=300,
    )
    # The plug-in calibrates in a window of its own, which keys must reach, and ours after it.
    with running(study, env=desktop.env) as session:
        with desktop.pressing("r", "space"):
            session.wait_for("Step 2")
        with desktop.pressing("a", "space"):
            assert session.finish() == 0
    recording = read(study / "sessions/p1.h5")
    assert recording.header.rate_hz == pytest.approx(50, abs=1) and len(recording.trials) == 2
    assert recording.calibrations["result"].str.contains("CALIBRATION_OK").all()
