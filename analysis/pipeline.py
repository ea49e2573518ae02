"""From a study or a data set to scores."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..recording import Source, load_source
from ..stimuli import InputError
from ..stimuli.errors import some
from ..stimuli.geometry import Floats
from ..stimuli.images import file_sha256, list_images
from ..stimuli.parallel import for_each_image
from . import gains
from .combine import Method, parse_method
from .faces import DETECTORS, Detector, load_detector, read_boxes
from .per_image import MAX_SIDE_PX, Options, analyze_image
from .results import Results

Weight = Literal["count", "duration"]

DEFAULT_MODELS = ("itti", "itti+face")
_LIBRARIES = ("gazelab", "numpy", "scipy", "opencv-python", "pillow")
_NO_BOXES = np.empty((0, 4))


def analyze(
    source: Path | str,
    *,
    models: Sequence[str] | str = DEFAULT_MODELS,
    px_per_degree: float | None = None,
    faces: Path | str | None = None,
    sigma_deg: float | None = None,
    score_weight: Weight = "count",
    picture_weight: Weight = "duration",
    include_early: bool = False,
    include_simulated: bool = False,
    pictures: bool = True,
) -> Results:
    """Compare saliency models with the fixations of a study or a data set.

    Parameters
    ----------
    models
        Names, as a list or joined by commas. ``centre`` is always added, and so is the
        plain model of each ``+face``.
    px_per_degree
        Image pixels per degree, for a data set.
    faces
        ``yunet``, ``cascade``, or a table of boxes. By default the study's choice, or YuNet.
    sigma_deg
        The Gaussian of gaze maps. By default the study's choice, or 1.
    include_early
        Keep fixations that began before their image appeared.
    include_simulated
        Pool simulated with real sessions.
    pictures
        Draw what a report needs.
    """
    methods = _methods(models.split(",") if isinstance(models, str) else models)
    if sigma_deg is not None and not 0 < sigma_deg <= 10:
        raise InputError(f"A sigma of {sigma_deg}° is out of range. Give more than 0, up to 10.")
    if {score_weight, picture_weight} - {"count", "duration"}:
        raise InputError("score_weight and picture_weight must be 'count' or 'duration'.")
    loaded = load_source(source, px_per_degree=px_per_degree, include_simulated=include_simulated)
    fixations, notes = _select(loaded, include_early)
    if not (fixations["duration_ms"] > 0).all():
        if score_weight == "duration":
            raise InputError(f"{source}: some fixations lack a duration. Use --score-weight count.")
        if picture_weight == "duration":
            notes.append("Some fixations lack a duration, so the heat maps count fixations.")
        picture_weight = "count"
    finders, about_faces = _face_finder(loaded, faces, methods)
    sigma_deg = sigma_deg or loaded.settings.sigma_deg
    options = Options(methods, sigma_deg, score_weight, picture_weight, pictures)

    by_image = {str(name): rows for name, rows in fixations.groupby("image")}
    jobs = [
        (name, loaded.images[name], rows, finders.get(name, _NO_BOXES), options)
        for name, rows in by_image.items()
    ]
    images = for_each_image(analyze_image, jobs, "Analysing")
    if reduced := [image.name for image in images if image.reduced]:
        notes.append(
            f"{len(reduced)} images were reduced to {MAX_SIDE_PX} pixels: {some(reduced)}."
        )

    provenance = {
        "versions": {library: version(library) for library in _LIBRARIES},
        "source": loaded.folder.resolve().name,
        "participants": sorted(fixations["participant"].unique()),
        "simulated_participants": loaded.simulated,
        "settings": {
            "models": [method.name for method in methods],
            "px_per_degree": px_per_degree or "from each trial's geometry",
            "sigma_deg": sigma_deg,
            "score_weight": score_weight,
            "picture_weight": picture_weight,
            "include_early": include_early,
            "include_simulated": include_simulated,
        },
        "faces": about_faces,
        "bootstrap": {"seed": gains.SEED, "resamples": gains.RESAMPLES},
        "notes": notes,
        "recording_methods": loaded.methods,
        "fixation_files_sha256": loaded.files,
        "images_sha256": {name: file_sha256(loaded.images[name]) for name in by_image},
    }
    return Results(images, options, notes, loaded.exclusions, provenance)


def _methods(names: Sequence[str]) -> tuple[Method, ...]:
    asked = [parse_method(name) for name in names if name.strip()]
    needed = [name for method in asked for name in (method.model, method.name)]
    return tuple(map(parse_method, dict.fromkeys([*needed, "centre"])))


def _select(source: Source, include_early: bool) -> tuple[pd.DataFrame, list[str]]:
    """The fixations to analyse, and notes that count the rest."""
    fixations, notes = source.fixations, list(source.notes)
    early = fixations["before_onset"] & (not include_early)
    off = fixations["off_image"] & ~early
    for flagged, why in (
        (early, "began before their image appeared"),
        (off, "lie off their image"),
    ):
        if flagged.any():
            notes.append(
                f"{flagged.sum():,} of {len(fixations):,} fixations {why}, and are left out."
            )
    kept = fixations[~early & ~off]
    if kept.empty:
        raise InputError(" ".join([f"{source.folder}: no fixation can be analysed.", *notes]))
    if empty := sorted(set(source.images) - set(kept["image"])):
        notes.append(
            f"{len(empty)} of {len(source.images)} images have no fixations, "
            f"and are not scored: {some(empty, 20)}."
        )
    return kept, notes


def _face_finder(
    source: Source, choice: Path | str | None, methods: tuple[Method, ...]
) -> tuple[Mapping[str, Detector | Floats], str]:
    """Each image's detector or boxes, and a description for the record."""
    if not any(method.face_weight for method in methods):
        return {}, "not used"
    name = str(choice or source.settings.faces)
    path = Path(name) if choice else source.folder / name
    if name.lower() in DETECTORS or not (path.suffix or path.is_file()):
        detector = load_detector(name.lower())
        return dict.fromkeys(source.images, detector), detector.description
    # A table may cover images that no participant has reached yet.
    folders = {image.parent for image in source.images.values()}
    known = {image.name for folder in folders for image in list_images(folder)} | set(source.images)
    return read_boxes(path, known), f"boxes from {path.name}, SHA-256 {file_sha256(path)}"
