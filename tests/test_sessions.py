"""Whole sessions, in a real PsychoPy window with a real ioHub server."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from gazelab.recording import read
from gazelab.stimuli import create_study, load_image
from helpers import GAZELAB, edit, gazelab, make_dataset, make_study, picture
from PIL import Image, ImageGrab
from replay import fidelity

needs_x = pytest.mark.skipif(
    not shutil.which("xdotool"), reason="needs Linux with Xvfb and xdotool"
)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Running:
    """``gazelab run`` in the background."""

    def __init__(self, process):
        self.process, self.log, self._lines = process, "", queue.Queue()
        threading.Thread(
            target=lambda: [*map(self._lines.put, process.stderr), self._lines.put("")], daemon=True
        ).start()

    def wait_for(self, text):
        while text not in (line := self._lines.get(timeout=90)):
            self.log += line
            assert line, self.log

    def finish(self):
        self.log += "".join(iter(lambda: self._lines.get(timeout=60), ""))
        assert "Traceback" not in self.log, self.log
        return self.process.wait(30)

    def family(self):
        return [me := psutil.Process(self.process.pid), *me.children(recursive=True)]

    def server(self):
        return [p for p in self.family() if "gazelab.experiment.server" in p.cmdline()][-1]


@contextmanager
def running(study, *arguments, **options):
    command = [*GAZELAB, "run", study, "--participant", "p1", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Running(process)
        finally:
            process.kill()


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return until(lambda: all(map(ended, processes)), 20)


def n_trials(study):
    return len(read(study / "sessions/p1.h5").trials)


class Desktop:
    """A person at a virtual screen."""

    def __init__(self, name):
        self.name, self.env = name, os.environ | {"DISPLAY": name, "LC_ALL": "C.UTF-8"}

    def do(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=self.env, check=True)

    def look(self):
        return np.array(ImageGrab.grab(xdisplay=self.name))

    def press(self, *keys):
        """Press each key once the screen is still, and wait for the screen to answer it."""
        for key in keys:
            time.sleep(0.4)
            before = self.look()
            self.do("key", key)
            until(lambda before=before: not np.array_equal(self.look(), before))


@pytest.fixture
def desktop():
    from pyvirtualdisplay.display import Display

    with Display(size=(1280, 1024), manage_global_env=False, extra_args=["-noreset"]) as display:
        yield Desktop(display.new_display_var)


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

    assert [path.name for path in (study / "sessions").iterdir()] == ["b.h5"]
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
    assert (recording.calibrations["error_deg"] < 0.1).all()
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
        session.wait_for("was seen")
        desktop.press("r", "space")
        session.wait_for("was seen")
        desktop.press("space", "space")
        expected = np.full((1024, 1280, 3), 128, np.uint8)
        expected[:, 240:1040] = load_image(photos / "a.png")
        until(lambda: np.array_equal(desktop.look(), expected))
        time.sleep(0.3)
        desktop.do("mousemove", 340, 700, "sleep", 0.6, "mousemove", 100, 100)
        session.wait_for("break")
        desktop.press("Escape", "space", "space", "space")
        session.wait_for("was seen")
        desktop.press("space", "space")
        until(lambda: desktop.look()[:, 128:1152].std() > 30)
        time.sleep(0.3)
        desktop.do("mousemove", 928, 200)
        session.wait_for("questionnaire")
        desktop.press("space", "4", "Return", "C", "a", "f", "eacute", "Return")
        time.sleep(0.4)
        desktop.do("key", "space")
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
    assert recording.questionnaire["answer"].tolist() == ["Very", "Café"]
    assert recording.calibrations.groupby("calibration")["accepted"].all().tolist() == [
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
@pytest.mark.parametrize("fault", ["kill", "interrupt", "kill server"])
def test_a_fault_loses_no_finished_trial_and_leaves_no_process(tmp_path, fault):
    study = make_study(tmp_path, 60, duration_ms=400, points=5)
    with running(study, "--tracker", "replay", "--unattended") as session:
        session.wait_for("phase 1")
        family = session.family()
        addresses = [link.laddr.ip for member in family for link in member.net_connections()]
        assert addresses == ["127.0.0.1"] * 2  # our socket and the server's, and no other
        until(lambda: n_trials(study) >= 3)
        saved = n_trials(study)
        if fault == "kill server":
            session.server().kill()
        else:
            session.process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGINT)
        assert session.finish() != 0
        assert all_ended(family)
    recording = read(study / "sessions/p1.h5")
    assert (study / "sessions/p1.h5").exists() == (fault != "kill")
    assert not recording.header.complete and recording.trials["complete"].sum() >= saved
    assert recording.samples["t_ms"].max() > recording.trials["offset_ms"][saved - 1]
    assert ("server has ended" in session.log) == (fault == "kill server")
    assert (
        "Unfinished"
        in gazelab("analyze", study, "--out", tmp_path / "out", "--models", "itti").stdout
    )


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
