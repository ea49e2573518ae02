"""What the cases work on. All is generated from fixed seeds, and only when a case needs it."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import cv2
import numpy as np
import pandas as pd
import tracker_files
from gazelab.analysis import analyze, saliency
from gazelab.recording import read
from gazelab.recording.hdf5 import write_recording
from gazelab.recording.session import table
from gazelab.stimuli import create_study
from measuring import apart
from PIL import Image
from skimage import data
from studies import PAPER_IMAGES, PAPER_VIEWERS, make_study


@dataclass(frozen=True, eq=False)
class Input:
    """``make`` gets the value of ``base``, if there is one, and may write in the current folder."""

    about: str
    make: Callable[..., Any]
    base: "Input | None" = None

    def then(self, make: Callable[[Any], Any], about: str = "") -> "Input":
        return Input(about or self.about, make, self)


@cache
def value_of(given: Input) -> Any:
    bases = [value_of(given.base)] if given.base else []
    return apart(lambda: given.make(*bases))


def fresh(suffix: str = "") -> Path:
    """A new name in the current folder."""
    return Path(uuid4().hex[:12] + suffix).absolute()


@dataclass(frozen=True, eq=False)
class Viewing:
    """A photograph, a model's map of it, and fixations as rows x and y: its own and others'."""

    rgb: np.ndarray
    values: np.ndarray
    own: np.ndarray
    others: np.ndarray
    sigma_px: float
    boxes: np.ndarray


def viewing(width: int, height: int, n_fixations: int) -> Input:
    def make() -> Viewing:
        rng, size = np.random.default_rng(0), np.array([width, height])
        rgb = cv2.resize(data.coffee(), (width, height), interpolation=cv2.INTER_CUBIC)
        own, others = (rng.random((2, n)) * size[:, None] for n in (n_fixations, 100 * n_fixations))
        boxes = rng.uniform(0.05, (0.8, 0.8, 0.2, 0.2), (3, 4)) * np.tile(size, 2)
        return Viewing(rgb, saliency(rgb, "gbvs"), own, others, 35 * width / 1024, boxes)

    return Input(f"{width}×{height}, {n_fixations:,} fixations", make)


def image_of(seen: Input) -> Input:
    return seen.then(lambda made: made.rgb, seen.about.partition(",")[0])


def as_jpeg(rgb: np.ndarray) -> Path:
    Image.fromarray(rgb).save(path := fresh(".jpg"), quality=90)
    return path


def study(viewers: int, images: int) -> Input:
    about = f"{viewers} viewers × {images:,} images"
    return Input(about, lambda: make_study(fresh(), viewers, images))


def photographs(of: Input) -> Input:
    return of.then(lambda folder: folder / "images", of.about.partition("× ")[2])


def session(of: Input) -> Input:
    about = f"HDF5 of {photographs(of).about}"
    return of.then(lambda folder: min((folder / "sessions").glob("*.h5")), about)


def results(of: Input) -> Input:
    return of.then(lambda folder: analyze(folder, cache=False))


def gaze(n_samples: int) -> Input:
    """Rows t_ms, x_deg and y_deg of a generated session, cut or repeated to that length."""

    def make(path: Path) -> np.ndarray:
        stored = read(path)
        degrees = stored.header.screen.to_degrees(
            *stored.samples[["left_x_px", "left_y_px"]].values.T
        )
        t_ms = np.arange(n_samples) * 1000 / stored.header.rate_hz
        return np.array([t_ms, *(np.resize(axis, n_samples) for axis in degrees)])

    return session(STUDIES[0]).then(make, f"{n_samples:,} samples")


def validation(n_targets: int) -> Input:
    """The arguments of ``measure_targets``: a target each second of a generated session."""

    def make(path: Path) -> tuple:
        stored, onsets = read(path), 1000.0 * np.arange(n_targets)
        targets = pd.DataFrame({"onset_ms": onsets, "offset_ms": onsets + 1000})
        targets = targets.assign(target_x_px=500, target_y_px=400)
        return targets, stored.samples, stored.header.screen, stored.header.rate_hz

    return session(STUDIES[0]).then(make, f"{n_targets} targets")


def tracker_file(kind: str, megabytes: int) -> Input:
    trials = tracker_files.asc if kind == "ASC" else tracker_files.smi
    suffix = ".asc" if kind == "ASC" else ".txt"
    return Input(
        f"{kind}, {megabytes} MB", lambda: tracker_files.write(fresh(suffix), trials(), megabytes)
    )


def with_images(file: Input) -> Input:
    """The file, and a folder of the images that it names."""

    def make(path: Path) -> tuple[Path, Path]:
        (folder := fresh()).mkdir()
        for number in range(tracker_files.IMAGES):
            Image.new("RGB", (1280, 1024), (number, 0, 0)).save(folder / f"{number:05d}.jpg")
        return path, folder

    return file.then(make)


def edit(folder: Path, **settings: object) -> Path:
    """Set keys in a study's file."""
    text = (file := folder / "study.toml").read_text("utf-8")
    for key, value in settings.items():
        text = re.sub(rf"(?m)^{key} = .*$", f"{key} = {value}", text)
    file.write_text(text, "utf-8")
    return folder


def protocol(of: Input, rate_hz: int) -> Input:
    """A study to record, in which images and targets come as fast as a replayed eye allows."""

    def make(images: Path) -> Path:
        folder = create_study(fresh(), images, faces="cascade").folder
        quick = {"duration_ms": 200, "target_ms": 600, "points": 5, "validation_points": 4}
        return edit(folder, rate_hz=rate_hz, **quick)

    return photographs(of).then(make, f"{photographs(of).about} of 0.2 s, {rate_hz} Hz")


def recorded_by_smi(folder: Path) -> Path:
    """A copy of a study whose first session has a file waiting in iView X's memory."""
    copy = Path(shutil.copytree(folder, fresh()))
    stored = read(path := min((copy / "sessions").glob("*.h5")))
    log = table("log", [{"t_ms": 0, "action": "native file", "detail": "waiting.idf"}])
    path.unlink()
    write_recording(path, replace(stored, header=replace(stored.header, tracker="smi"), log=log))
    return copy


NOTHING = [Input("", lambda: None)]
VIEWINGS = [viewing(320, 240, 15), viewing(1024, 768, 150), viewing(2048, 1536, 1500)]
IMAGES = [image_of(seen) for seen in VIEWINGS]
# The larger has just enough images for the selector of `predictability`.
STUDIES = [study(3, 10), study(10, 50)]
PAPER = study(PAPER_VIEWERS, PAPER_IMAGES)
WHOLE_STUDIES = [STUDIES[0], PAPER]
FOLDERS = [photographs(each) for each in STUDIES]
SESSIONS = [session(each) for each in WHOLE_STUDIES]
GAZE = [gaze(1000), gaze(1_000_000)]
ASC, SMI = ([tracker_file(kind, megabytes) for megabytes in (2, 50)] for kind in ("ASC", "SMI"))
IMPORTS = [with_images(file) for file in ASC]
PROTOCOLS = [protocol(STUDIES[0], 500), protocol(STUDIES[1], 2000)]
