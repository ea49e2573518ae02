"""Kill gazelab at random moments, and count what was lost. It needs a POSIX system.

python benchmarks/kills.py storage 200    the journal alone, writing without a break
python benchmarks/kills.py program 20     gazelab run or its ioHub server, resumed each time
"""

import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from ctypes import c_int
from pathlib import Path

import numpy as np
import psutil
from gazelab.recording import Header, Recording, read
from gazelab.recording.journal import Journal
from gazelab.recording.session import COLUMNS, table
from gazelab.stimuli import InputError, Screen, create_study
from PIL import Image

DURATION_MS = 400
SAMPLES = 200


def saved_trials(path: Path) -> int:
    try:
        return int(read(path).trials["complete"].sum())
    except InputError as error:
        if "no such file" not in str(error):
            raise
        return 0


def kill_storage(folder: Path, n_kills: int, rng: random.Random) -> dict[str, int]:
    """The writer starts, appends, assembles and resumes in a loop, so a kill can hit any."""
    context, lost, torn = multiprocessing.get_context("forkserver"), 0, 0
    context.set_forkserver_preload(["gazelab.recording"])
    for number in range(n_kills):
        path, saved = folder / f"p{number}.h5", context.RawValue("i", 0)
        writer = context.Process(target=_write_for_ever, args=[path, saved])
        writer.start()
        while not saved.value and writer.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.5))
        if not writer.is_alive():
            raise RuntimeError("the writer failed by itself")
        writer.kill()
        writer.join()
        Journal(path, resume=True).close()
        recording = read(path)
        n_trials = len(recording.trials)
        lost += max(saved.value - n_trials, 0)
        torn += not np.array_equal(recording.samples["t_ms"], 2.0 * np.arange(n_trials * SAMPLES))
    return {"kills": n_kills, "trials_lost": lost, "files_torn": torn}


def _write_for_ever(path: Path, saved: c_int) -> None:
    header = Header("p", "", Screen(1024, 768, 37.5, 28.5, 70), "test", True, 500.0)
    while True:
        journal = Journal(path, resume=saved.value > 0)
        for n in range(saved.value, saved.value + 4):
            t_ms = 2.0 * np.arange(n * SAMPLES, (n + 1) * SAMPLES)
            row = {
                name: "right" if kind == "str" else 1 for name, kind in COLUMNS["trials"].items()
            }
            row |= {"trial": n, "onset_ms": t_ms[0], "offset_ms": t_ms[-1]}
            samples = table("samples", {"t_ms": t_ms, "right_x_px": 5, "right_y_px": 5})
            journal.append(Recording(header, samples, trials=table("trials", [row])))
            saved.value = n + 1
        journal.close()


def kill_program(folder: Path, n_kills: int, rng: random.Random) -> dict[str, int]:
    """Kills fall during calibration or images. The last run finishes the session."""
    n_images = 8 * n_kills
    (folder / "photos").mkdir()
    for n in range(n_images):
        Image.new("RGB", (64, 48), (n % 256, n // 256, 90)).save(folder / "photos" / f"{n}.png")
    study = create_study(folder / "study", folder / "photos", faces="cascade", count=n_images)
    text = study.text.replace("duration_ms = 2000", f"duration_ms = {DURATION_MS}")
    study.file.write_text(text.replace("validation_points = 8", "validation_points = 4"))
    path = study.session_folder / "p.h5"
    command = [sys.executable, "-m", "gazelab.cli", "run", study.folder, "--participant", "p"]
    command += ["--tracker", "replay", "--unattended"]
    lost = left = 0
    for number in range(n_kills):
        before = saved_trials(path)
        resume = ["--resume"] * (number > 0)
        with subprocess.Popen([*command, *resume], stderr=subprocess.PIPE, text=True) as run:
            during_images = number == 0 or rng.random() < 0.8
            cue = ": phase " if during_images else "calibration"
            next(line for line in run.stderr or () if cue in line)
            cue_s, family = time.monotonic(), psutil.Process(run.pid).children(recursive=True)
            server = next(p for p in family if "gazelab.experiment.server" in p.cmdline())
            time.sleep(rng.uniform(1, 3) if during_images else rng.uniform(0, 1.5))
            # By our own clock: half a second of blank screen, then an image every DURATION_MS.
            due = int((time.monotonic() - cue_s - 0.6 - 0.5) * 1000 // DURATION_MS) * during_images
            (server if number % 2 else run).kill()
            run.communicate(timeout=60)
        left += len([p for p in psutil.wait_procs(family, 15)[1] if p.status() != "zombie"])
        first = (read(path).plan["phase"] == 1).sum()
        due = min(before + max(due, 0), first if before < first else n_images)
        lost += max(due - saved_trials(path), 0)
    subprocess.run([*command, "--resume"], check=True, stderr=subprocess.DEVNULL)
    recording = read(path)
    trials = recording.trials.query("complete")
    times_shown = (
        recording.log.query("action == 'image'")["detail"].str.split().str[1].value_counts()
    )
    return {
        "kills": n_kills,
        "trials_lost": lost,
        "processes_left": left,
        "images_out_of_order": int(trials["image"].tolist() != recording.plan["image"].tolist()),
        "seen_twice": int((times_shown > 1).sum()),
        "marked_as_seen_twice": int(trials["repeated"].sum()),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kill = {"storage": kill_storage, "program": kill_program}[sys.argv[1]]
        print(kill(Path(scratch), int(sys.argv[2]), random.Random(0)))
