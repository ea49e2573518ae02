"""A study of any size, with simulated sessions as a 500 Hz binocular tracker would leave them.

python benchmarks/studies.py FOLDER VIEWERS IMAGES [PHOTOGRAPHS]
"""

import sys
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from gazelab.recording import Header, Recording
from gazelab.recording.detection import DETECTOR
from gazelab.recording.fixations import trial_fixations
from gazelab.recording.hdf5 import write_recording
from gazelab.recording.quality import trial_loss
from gazelab.recording.session import EYES, table
from gazelab.stimuli import Screen, Study, create_study, place
from gazelab.stimuli.images import file_sha256, list_images
from PIL import Image, ImageOps

PAPER_VIEWERS, PAPER_IMAGES = 20, 190
SCREEN = Screen(1024, 768, 37.5, 28.5, 70)
RATE_HZ, TRIAL_MS = 500, 2000

_SIZE = (SCREEN.width_px, SCREEN.height_px)
_BUNDLED = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"]
_SPOTS = 6  # on each image, which draw most of the gaze


def make_study(
    folder: Path,
    viewers: int = PAPER_VIEWERS,
    images: int = PAPER_IMAGES,
    photographs: Path | None = None,
    seed: int = 0,
) -> Path:
    """Write a study in which every viewer saw every image for 2 s, and give its folder.

    The images are different 1024×768 crops of the ``photographs`` in a folder, or else of those
    that scikit-image ships. The gaze goes to random spots, so the scores mean nothing.
    """
    rng = np.random.default_rng(seed)
    bundled = [Path(str(files("skimage")), "data", name) for name in _BUNDLED]
    sources = list_images(photographs) if photographs else bundled
    with TemporaryDirectory() as crops:
        for number, source in enumerate(np.resize(rng.permutation(len(sources)), images)):
            _crop(sources[source], rng).save(Path(crops, f"{number:05d}.jpg"), quality=90)
        study = create_study(folder, Path(crops), faces="yunet", count=images)
    shown = pd.DataFrame(
        [(path.name, file_sha256(path)) for path in list_images(study.image_folder)],
        columns=["image", "sha256"],
    )
    spots = rng.normal(0.5, 0.18, (images, _SPOTS, 2)) * _SIZE
    study.session_folder.mkdir()
    for name in (f"p{number:03d}" for number in range(viewers)):
        order = rng.permutation(images)
        session = _session(study, name, shown.iloc[order], _samples(spots[order], rng))
        write_recording(study.session_folder / f"{name}.h5", session)
    return folder


def _crop(path: Path, rng: np.random.Generator) -> Image.Image:
    with Image.open(path) as image:
        bleed, *centring = rng.uniform(0, (0.06, 1, 1))
        return ImageOps.fit(image.convert("RGB"), _SIZE, bleed=bleed, centering=tuple(centring))


def _samples(spots: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Fixations of about 250 ms near the spots of the image on show, with saccades and blinks."""
    t_ms = np.arange(0, len(spots) * TRIAL_MS, 1000 / RATE_HZ)
    starts = np.cumsum(130 + rng.gamma(3, 50, len(spots) * TRIAL_MS // 130)) - 500
    starts = starts[starts < t_ms[-1]]
    trial = (starts // TRIAL_MS).clip(0).astype(int)
    places = rng.normal(spots[trial, rng.integers(_SPOTS, size=len(starts))], 45)
    corners_ms = np.column_stack([starts, np.r_[starts[1:] - 36, t_ms[-1]]]).ravel()
    blink = np.isin(t_ms // 150, rng.integers(t_ms[-1] // 150, size=len(spots) // 2))
    columns = {"t_ms": t_ms, "tracker_ms": t_ms}
    for eye in EYES:
        paths = [np.interp(t_ms, corners_ms, along.repeat(2)) for along in places.T]
        for name, values in zip(("x_px", "y_px", "pupil"), (*paths, 900), strict=True):
            columns[f"{eye}_{name}"] = np.where(blink, np.nan, rng.normal(values, 0.7, len(t_ms)))
    return table("samples", columns)


def _session(study: Study, name: str, shown: pd.DataFrame, samples: pd.DataFrame) -> Recording:
    at, position = place(_SIZE[::-1], SCREEN), np.arange(len(shown))
    plan = shown.assign(position=position, phase=1 + 2 * position // len(shown), role="main")
    trials = plan.assign(
        **asdict(at),
        trial=position,
        group="",
        px_per_degree=at.px_per_degree(SCREEN),
        onset_ms=position * TRIAL_MS,
        offset_ms=(position + 1) * TRIAL_MS,
        eye="right",
        calibration=0,
        complete=True,
        repeated=False,
        late=False,
    )
    header = Header(
        name,
        "2000-01-01T00:00:00+00:00",
        SCREEN,
        tracker="generated",
        simulated=True,
        rate_hz=RATE_HZ,
        dominant_eye="right",
        complete=True,
        fixation_detector=DETECTOR,
        study_toml=study.text,
        settings_json=study.settings.model_dump_json(),
    )
    tables = {"trials": trials, "plan": plan}
    session = Recording(
        header, samples, **{key: table(key, rows.to_dict("list")) for key, rows in tables.items()}
    )
    trials = session.trials.assign(loss=trial_loss(session))
    return replace(session, trials=trials, fixations=trial_fixations(session))


if __name__ == "__main__":
    out, n_viewers, n_images, *given = sys.argv[1:]
    make_study(Path(out), int(n_viewers), int(n_images), *map(Path, given))
