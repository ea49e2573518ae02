"""Kills, a full or slow disk, and resuming."""

import os
import random
import signal
import subprocess

import pytest
from gazelab.recording import read
from helpers import edit, gazelab, picture
from kills import kill_program, kill_storage
from rigs import all_ended, n_trials, needs_posix, quick_study, running, until

REPLAY = ("--tracker", "replay", "--unattended")


def resume(study, **options):
    return gazelab("run", study, "--participant", "p1", "--unattended", "--resume", **options)


def assert_whole(study):
    recording = read(study / "sessions/p1.h5")
    trials = recording.trials.query("complete")
    assert recording.header.complete and not (study / "sessions/p1.journal").exists()
    assert trials["image"].tolist() == recording.plan["image"].tolist()
    assert trials["onset_ms"].is_monotonic_increasing and recording.trials["trial"].is_unique
    assert (trials["loss"] < 0.6).all() and set(trials["trial"]) <= set(
        recording.fixations["trial"]
    )
    return recording


@needs_posix
def test_kills_of_the_journal(tmp_path):
    assert kill_storage(tmp_path, 12, random.Random(1)) == {
        "kills": 12,
        "trials_lost": 0,
        "files_torn": 0,
    }


@needs_posix
def test_kills_of_the_program_and_its_server(tmp_path):
    found = kill_program(tmp_path, 2, random.Random(1))
    assert found["processes_left"] == found["images_out_of_order"] == 0
    assert found["marked_as_seen_twice"] == found["seen_twice"] >= 1


@needs_posix
@pytest.mark.parametrize("number", ["SIGKILL", "SIGTERM"])
def test_a_broken_off_session_is_read_analysed_and_resumed_unless_changed(tmp_path, number):
    study = quick_study(tmp_path, 16, duration_ms=700)
    with running(study, *REPLAY) as session:
        session.wait_for("phase 1")
        family = session.family()
        addresses = [link.laddr.ip for member in family for link in member.net_connections()]
        assert addresses == ["127.0.0.1"] * 2  # our socket and the server's, and no other
        until(lambda: (study / "sessions/p1.journal").exists() and n_trials(study) >= 1)
        session.process.send_signal(signal.SIGSTOP)
        saved = n_trials(study)
        assert "being recorded right now" in resume(study, ok=False).stderr
        session.process.send_signal(getattr(signal, number))
        session.process.send_signal(signal.SIGCONT)
        assert session.finish() != 0 and all_ended(family)
    assert (study / "sessions/p1.h5").exists() == (number == "SIGTERM")
    past = read(study / "sessions/p1.h5")
    assert not past.header.complete and past.trials["complete"].sum() >= saved
    assert (
        "Unfinished"
        in gazelab("analyze", study, "--out", tmp_path / "out", "--models", "itti").stdout
    )

    image = study / "images" / past.plan["image"].iloc[-1]
    original = image.read_bytes()
    picture(99).save(image)
    edit(study, duration_ms=800)
    assert f"protocol.duration_ms; {image.name}" in resume(study, ok=False).stderr
    image.write_bytes(original)
    edit(study, duration_ms=700, sigma_deg=2)
    resume(study)
    recording = assert_whole(study)
    again = recording.trials.query("repeated")
    assert again["image"].tolist() == [past.logged("image")[-1].split()[1]]
    assert again["calibration"].item() == 1 and len(recording.porta) == 3
    assert recording.samples[: len(past.samples)].equals(past.samples)


@needs_posix
def test_ctrl_c_reaches_every_process_and_the_file_is_written_all_the_same(tmp_path):
    study = quick_study(tmp_path / "étude à moi", 16)
    (scratch := tmp_path / "scratch").mkdir()
    terminal = {
        "env": os.environ | {"TMPDIR": str(scratch)},
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with running(study, *REPLAY, **terminal) as session:
        session.wait_for("phase 1")
        until(lambda: (study / "sessions/p1.journal").exists() and n_trials(study) >= 1)
        family = session.family()
        os.killpg(session.process.pid, signal.SIGINT)
        assert session.finish() == 130 and all_ended(family)
    assert sorted(path.name for path in study.glob("sessions/*")) == ["p1.h5", "p1.html"]
    assert read(study / "sessions/p1.h5").logged("ended") == ["interrupted"]
    assert not any(scratch.iterdir())


def test_a_full_disk(tmp_path):
    study = quick_study(tmp_path, 16)
    (disk := study / "sessions").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk]
    if os.name != "posix" or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        with running(study, *REPLAY) as session:
            session.wait_for("phase 1")
            until(lambda: n_trials(study) >= 1)
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/ballast", "bs=64k"], check=False)
            saved = n_trials(study)
            assert session.finish() == 1
        assert "No space left" in session.log and "--resume" in session.log
        assert n_trials(study) >= saved
        assert "Make room" in resume(study, ok=False).stderr
        (disk / "ballast").unlink()
        resume(study)
        assert_whole(study)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_no_onset_waits_for_the_disk(tmp_path):
    """The disk takes nothing at all until the last image has been shown."""
    study, gate = quick_study(tmp_path, 4), tmp_path / "gate"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\n"
        f"def stuck(_):\n    while not os.path.exists({str(gate)!r}): time.sleep(0.05)\n"
        "os.fsync = stuck\n"
    )
    with running(study, *REPLAY, env=os.environ | {"PYTHONPATH": str(tmp_path)}) as session:
        session.wait_for("questionnaire")
        assert list(study.glob("sessions/*/*.h5")) == []
        gate.touch()
        assert session.finish() == 0
    assert_whole(study)
