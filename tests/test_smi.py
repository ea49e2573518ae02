"""The SMI device, through real ioHub, against the simulator on loopback."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from gazelab.experiment.smi_device.link import Link, Sample, parse_sample
from gazelab.experiment.smi_simulator import Faults
from gazelab.experiment.tracker_clock import SteppingClock, TrackerClock
from gazelab.recording import read
from gazelab.recording.quality import validation_table
from helpers import GAZELAB, edit, gazelab
from hypothesis import given
from hypothesis import strategies as st
from rigs import iview, n_trials, needs_x, quick_study, running, until


@pytest.mark.parametrize(
    ("line", "eyes"),
    [
        ("ET_SPL 2500000 b 10 11 20 21 12.5 13", {"left": (10, 20, 12.5), "right": (11, 21, 13)}),
        ("ET_SPL\t2500000  r 11 21 13", {"right": (11, 21, 13)}),
        ("ET_SPL 2500000 b 0 11 0 21 12 13", {"right": (11, 21, 13)}),
        ("ET_SPL 2500000 b 10 0 20 5 0 13", {"right": (0, 5, 13)}),
        ("ET_SPL 2500000 l 0 0 0", {}),
    ],
)
def test_sample_lines(line, eyes):
    assert parse_sample(line.split()) == Sample(2.5, eyes)


@given(
    st.lists(
        st.sampled_from(["1", "-5", "b", "l", "nan", "1e999", "2.5", "þ", "9" * 400]), max_size=9
    )
)
def test_any_line_is_a_finite_sample_or_none(words):
    if sample := parse_sample(["ET_SPL", *words]):
        assert np.isfinite(
            [sample.tracker_s, *(v for eye in sample.eyes.values() for v in eye)]
        ).all()


def test_text_cannot_become_a_command(tmp_path):
    with iview(folder=tmp_path) as simulator:
        link = Link("127.0.0.1", simulator.port, simulator.reply_port, time.time)
        link.send("ET_REC")
        link.send("ET_REM", 'Größe" \nET_CLR')
        link.send("ET_SAV", "a.idf")
        until(lambda: (tmp_path / "a.idf").exists() and "MSG" in (tmp_path / "a.idf").read_text())
        link.close()
    assert "MSG Gr__e_ _ET_CLR" in (tmp_path / "a.idf").read_text().splitlines()


@pytest.mark.parametrize("drift", [-300e-6, 0, 500e-6])
def test_the_clock_is_followed_through_delays_a_stall_and_a_bad_stamp(drift):
    rng, ours = np.random.default_rng(0), np.arange(0, 200, 0.004)
    stamps, arrivals = 5000 + ours * (1 + drift), ours + rng.exponential(0.004, len(ours))
    arrivals[(ours > 80) & (ours < 84)] = 84
    clock, mapped = TrackerClock(), np.empty(len(ours))
    for n in np.argsort(arrivals, kind="stable"):
        clock.observe(stamps[n] + 0.3 * (n == 30_000), arrivals[n])
        mapped[n] = clock.to_ours(stamps[n])
    assert np.abs(mapped - ours)[ours > 15].max() < 0.001
    assert np.abs(mapped - ours)[ours > 1].max() < 0.006
    assert (np.diff(mapped[ours > 1]) > 0).all()
    assert clock.drift == pytest.approx(-drift, abs=10e-6)


@pytest.mark.parametrize("step_s", [0, 0.3, -0.3, -5, 4000, -4000])
def test_a_step_in_the_clock_is_told_from_a_backlog_and_a_bad_stamp(step_s):
    ours = np.arange(0, 30, 0.004)
    stamps = 5000 + ours + step_s * (ours > 20)
    arrivals = ours + np.random.default_rng(0).uniform(0, 0.003, len(ours))
    arrivals[(ours > 5) & (ours < 8)] = 8
    stamps[[3000, 3100]] += [90, -90]
    clock = SteppingClock()
    dated = [pair for n in range(len(ours)) for pair in clock.date(stamps[n], arrivals[n], ours[n])]
    assert (clock.n_steps, clock.n_dropped, len(dated)) == (step_s != 0, 2, len(ours) - 2)
    np.testing.assert_allclose(*np.transpose(dated), atol=0.004)


@needs_x
def test_a_session_on_a_bad_network(tmp_path, desktop):
    study = quick_study(tmp_path, 8, target_ms=1000, duration_ms=1100)
    faults = Faults(drop=0.01, garble=0.01, delay_ms=12, drift_ppm=400, offset_px=21, noise_px=2)
    with iview(study, faults, folder=tmp_path), running(study, env=desktop.env) as session:
        with desktop.pressing("l", "space"):
            session.wait_for("Step 2")
        with desktop.pressing("space", "r"):  # R repeats what a lost datagram has spoilt
            session.wait_for("phase 1,")
            faults.lost_eye = "right"
            session.wait_for("break")
            faults.lost_eye = ""
            session.wait_for("phase 2,")
            until(lambda: n_trials(study) >= 5)
            faults.silent = True
            session.wait_for("stopped sending")
            faults.silent = False
            time.sleep(1)
            assert session.finish() == 0
    recording = read(study / "sessions/p1.h5")
    header, trials, samples = recording.header, recording.trials, recording.samples
    assert header.simulated and header.rate_hz == 250 and header.complete and len(trials) == 8
    # 21 of 1280 pixels across 37.5 cm, from 70 cm. A lost marker can spoil a point.
    assert recording.validations.query("eye == 'left'")["accuracy_deg"].median() == pytest.approx(
        0.49, rel=0.1
    )
    assert validation_table(recording)["accepted"].sum() == 4
    first = samples[samples["t_ms"].between(trials["onset_ms"][0], trials["offset_ms"][3])]
    assert first["right_x_px"].isna().all() and first["left_x_px"].notna().mean() > 0.7
    assert 0.005 < 1 - len(first) / (trials["offset_ms"][3] - trials["onset_ms"][0]) * 4 < 0.06
    assert samples["tracker_ms"].is_monotonic_increasing and samples["tracker_ms"].is_unique
    assert np.diff(first["t_ms"]).min() > 3 and trials["loss"].max() > 0.5
    (native,) = (tmp_path / name for name in recording.logged("native file"))
    assert sum(f"MSG {name}" in native.read_text() for name in trials["image"][:4]) >= 2


@needs_x
def test_a_failed_calibration_shows_no_old_figures_and_cannot_be_accepted(tmp_path, desktop):
    study, faults = quick_study(tmp_path, 2, duration_ms=2500, pause_when_lost_s=1), Faults()
    with iview(study, faults), running(study, env=desktop.env) as session:
        with desktop.pressing("l", "space"):
            session.wait_for("phase 1,")
            faults.lost_eye = "left"
            session.wait_for("The left eye has been lost")
            session.wait_for("Drift in phase 1")
            faults.silent = True
            session.wait_for("Not good: iView X did not start the calibration")
        desktop.do("sleep", 1, "key", "a", "space")
        with desktop.pressing("Escape", "q"):
            assert session.finish() == 1
    assert "gazelab fetch" in session.log
    recording = read(study / "sessions/p1.h5")
    assert recording.calibrations["accepted"].tolist()[-2:] == [True, False]
    assert recording.calibrations["calibration"].iloc[-1] not in set(
        recording.validations["calibration"]
    )
    with iview(study, folder=tmp_path):
        gazelab("fetch", study, "--participant", "p1")
        until((native := tmp_path / recording.logged("native file")[0]).exists)
        # The next session saves that memory before it clears it, and p1 can then get no other's.
        native.unlink()
        with running(study, "--participant", "p2", env=desktop.env) as session:
            session.wait_for("Set-up")
        until(native.exists)
        assert "later session" in gazelab("fetch", study, "--participant", "p1", ok=False).stderr


def test_a_second_simulator_is_told_that_the_port_is_taken():
    with iview() as simulator:
        said = gazelab("simulate-smi", "--port", simulator.port, ok=False).stderr
    assert f"Cannot listen on port {simulator.port}" in said


@needs_x
def test_check_finds_averaged_eyes_and_an_absent_tracker(tmp_path, desktop):
    study = quick_study(tmp_path)
    with iview(study) as simulator:
        ports = ["--port", str(simulator.port), "--reply-port", str(simulator.reply_port)]
    assert "iView X does not answer" in gazelab("check", study, ok=False, env=desktop.env).stdout
    with subprocess.Popen(
        [*GAZELAB, "simulate-smi", *ports, "--average"], stdout=subprocess.PIPE
    ) as command:
        command.stdout.readline()
        try:
            said = gazelab("check", study, ok=False, env=desktop.env).stdout
        finally:
            command.kill()
    assert "averages the two eyes" in said and "250 Hz" in said
    findings = json.loads(max(study.glob("diagnostics/*.json")).read_text())["findings"]
    assert [f["topic"] for f in findings if f["level"] == "FAILED"] == ["Eyes"]
    assert findings[-1]["details"]["counts"]["sample with left and right eye"] > 300


@needs_x
def test_the_guided_checks_find_swapped_eyes(tmp_path, desktop):
    study = quick_study(tmp_path)
    edit(study, swap_eyes="true")
    with iview(study), desktop.pressing("y", "space"):
        said = gazelab("check", study, "--new-rig", ok=False, env=desktop.env).stdout
    levels = {line[8:21].strip(): line[:8].strip() for line in said.splitlines()}
    assert [topic for topic, level in levels.items() if level == "FAILED"] == [
        "Cover left",
        "Cover right",
    ]
    assert {
        levels[topic] for topic in ("Calibration", "Pupils", "Cover both", "Clock", "Native file")
    } == {"ok"}
    assert "smi.swap_eyes" in said


ALONE = """
import sys, time
from psychopy.iohub import launchHubServer
from psychopy.iohub.net import UDPClientConnection as Client
start = Client.initSocket
Client.initSocket = lambda self, *a: (start(self, *a), self.sock.bind(("127.0.0.1", 0)))
network = {"send_port": int(sys.argv[1]), "receive_port": int(sys.argv[2])}
device = {"eyetracker.gazelab_smi.EyeTracker": {"name": "tracker", "network_settings": network}}
io = launchHubServer(**device)
tracker = io.devices.tracker
print(tracker.runSetupProcedure({"type": "FIVE_POINTS"})["RESULT"])
tracker.setRecordingState(True)
tracker.sendMessage("target 740 412")
time.sleep(0.6)
sample = tracker.getEvents()[-1]
print("GAZE", round(sample.left_gaze_x), round(sample.right_gaze_y))
io.quit()
"""


@needs_x
def test_the_plug_in_works_in_stock_iohub_without_gazelab(tmp_path, desktop):
    # Stock ioHub would listen on every interface, so both its ends are held to loopback here.
    (tmp_path / "sitecustomize.py").write_text(
        "from gevent.server import DatagramServer as Server\n"
        "start = Server.__init__\n"
        "Server.__init__ = lambda self, address: start(self, '127.0.0.1' + address)\n"
    )
    (tmp_path / "alone.py").write_text(ALONE)
    with iview(faults=Faults(noise_px=0)) as simulator:
        command = [
            sys.executable,
            tmp_path / "alone.py",
            str(simulator.port),
            str(simulator.reply_port),
        ]
        env = desktop.env | {"PYTHONPATH": str(tmp_path)}
        said = subprocess.check_output(command, env=env, text=True, timeout=120)
    assert "CALIBRATION_OK" in said and "GAZE 100 100" in said
