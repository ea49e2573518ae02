"""Small studies, data sets and sessions for the tests."""

import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from gazelab.recording import Header, Recording
from gazelab.recording.journal import Journal
from gazelab.recording.session import table
from gazelab.stimuli import Screen, create_study, place
from gazelab.stimuli.create import PAPER_SCREEN
from gazelab.stimuli.images import file_sha256, image_shape
from gazelab.stimuli.settings import Settings
from PIL import Image

SHARED = Path(__file__).resolve().parents[2] / "shared"
GAZELAB = [sys.executable, "-m", "gazelab.cli"]
SCREEN = Screen(1024, 768, 37.5, 28.5, 70)


def gazelab(*arguments, ok=True, **options):
    """Run the command. Whether or not it is meant to succeed, it must show no traceback."""
    done = subprocess.run(
        [*GAZELAB, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done


def picture(seed, width=320, height=240):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def make_images(folder, n, size=(320, 240)):
    folder.mkdir(parents=True)
    for number in range(n):
        picture(number, *size).save(folder / f"{number:03d}.png")
    return folder


def make_study(folder, n=6, size=(320, 240), **changes):
    create_study(folder / "study", make_images(folder / "photos", n, size), faces="cascade")
    edit(folder / "study", **changes)
    return folder / "study"


def edit(study, **changes):
    """Set keys of the study file to TOML values, taking away a comment sign if there is one."""
    text = (study / "study.toml").read_text(encoding="utf-8")
    for key, value in changes.items():
        text, n = re.subn(rf"(?m)^(# )?{key} = .*$", f"{key} = {value}", text, count=1)
        assert n == 1, key
    (study / "study.toml").write_text(text, encoding="utf-8")


def make_dataset(folder, n=3, viewers=("a", "b"), per_trial=5):
    """Images of 320×240, each with the same number of random fixations from each viewer."""
    make_images(folder / "images", n)
    rng = np.random.default_rng(0)
    rows = [
        (f"{number:03d}.png", viewer, index, *rng.uniform((5, 5, 110), (315, 235, 250)).round(1))
        for number in range(n)
        for viewer in viewers
        for index in range(per_trial)
    ]
    columns = ["image", "participant", "index", "x", "y", "duration_ms"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "fixations.csv", index=False)
    return folder


def header(participant="p1", **facts):
    usual = {"screen": SCREEN, "tracker": "test", "simulated": False, "rate_hz": 500.0}
    usual["settings_json"] = Settings(screen=PAPER_SCREEN).model_dump_json()
    return Header(participant, "2027-01-01T10:00:00+00:00", **usual | facts)


def still_samples(looks, eye="right"):
    """500 Hz samples from t = 0 that rest at each (x_px, y_px, duration_ms) in turn."""
    x, y = (
        np.repeat([look[axis] for look in looks], [ms // 2 for *_, ms in looks]) for axis in (0, 1)
    )
    return table("samples", {"t_ms": 2.0 * np.arange(len(x)), f"{eye}_x_px": x, f"{eye}_y_px": y})


def trial_row(number, path, onset_ms, offset_ms, **facts):
    at = place(image_shape(path), SCREEN)
    usual = {"phase": 1, "role": "main", "group": "", "eye": "right", "calibration": 0}
    usual |= {"position": number, "repeated": False, "late": False}
    return {
        "trial": number,
        "image": path.name,
        "sha256": file_sha256(path),
        **asdict(at),
        "px_per_degree": at.px_per_degree(SCREEN),
        "onset_ms": onset_ms,
        "offset_ms": offset_ms,
        "complete": True,
        **usual | facts,
    }


def store_session(study, participant, roles=("main", "main"), **facts):
    """Write a session in which the first images got two fixations of 400 ms each."""
    paths = sorted((study / "images").iterdir())
    looks = [(100, 100, 200)] + [(300, 200, 400), (700, 500, 400)] * len(roles)
    trials = [
        trial_row(n, paths[n], 200 + 800 * n, 1000 + 800 * n, role=role)
        for n, role in enumerate(roles)
    ]
    journal = Journal(study / "sessions" / f"{participant}.h5")
    facts = {"complete": True} | facts
    journal.append(
        Recording(
            header(participant, **facts), still_samples(looks), trials=table("trials", trials)
        )
    )
    journal.close()
    return journal.path
