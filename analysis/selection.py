"""Which fixations are analysed, and the notes on what was left out or changed."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..recording import Source
from ..stimuli import InputError, load_study
from ..stimuli.errors import some
from ..stimuli.imageset import study_images
from ..stimuli.study import is_study
from .areas.boxes import usable
from .combine import MAX_SIDE_PX
from .jobs import ImageResult

_ODD_CENTRE_AUC = 0.4  # free viewing gives 0.7 to 0.8


def select(source: Source, include_early: bool) -> tuple[pd.DataFrame, list[str]]:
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


def image_notes(images: list[ImageResult]) -> list[str]:
    notes = _unavailable(images) + _map_changes(images)
    if (auc := np.mean([image.scores["centre"]["auc"] for image in images])) < _ODD_CENTRE_AUC:
        notes.append(
            f"Gaze avoids the images' centres (centre has an AUC of {auc:.2f}), which is unusual. "
            "Look at the heat maps. If they are off, check the positions' unit and origin, and "
            "where the images lay on the screen."
        )
    if reduced := [image.name for image in images if max(image.shape) > MAX_SIDE_PX]:
        notes.append(
            f"{len(reduced)} images were reduced to {MAX_SIDE_PX} pixels: {some(reduced)}."
        )
    if odd := [i.name for i in images if not usable(i.faces, i.shape).all()]:
        notes.append(
            f"Face boxes that are copies, or lie off their image, are not measured: {some(odd)}."
        )
    return notes


def learned_notes(images: list[ImageResult], learned: dict[str, dict[str, Any]]) -> list[str]:
    """``learned`` describes each learned model's file."""
    notes = []
    for model, about in learned.items():
        if n := sum(model in image.held_out for image in images):
            notes.append(
                f"{n} of the {len(images)} images resemble training images of {model}. Each is "
                "predicted by readouts that never saw that image."
            )
        if any(training.get("simulated_participants") for training in about["history"]):
            notes.append(f"{model} was trained on simulated gaze, not on a measured eye.")
    return notes


def study_groups(source: Source) -> tuple[dict[str, str], list[str]]:
    """Each image's group in a study's manifest, and a note if that cannot be read."""
    try:
        study = load_study(source.folder) if is_study(source.folder) else None
        if study and study.settings.images.manifest:
            return {image.name: image.group for image in study_images(study) if image.group}, []
    except InputError as error:  # the scores do not depend on it
        return {}, [f"The study's image groups are not compared. {error}"]
    return {}, []


def _unavailable(images: list[ImageResult]) -> list[str]:
    notes = []
    if len(images) == 1:
        notes.append("Shuffled AUC and information gain are unavailable: they need other images.")
    alone = [image.name for image in images if not image.ceiling]
    if len(alone) == len(images):
        notes.append("The human ceiling is unavailable: it needs two viewers of an image.")
    elif alone:
        notes.append(
            f"{len(alone)} of {len(images)} images have one viewer, and so count for the models "
            f"but not for the human ceiling: {some(alone)}."
        )
    return notes


def _map_changes(images: list[ImageResult]) -> list[str]:
    counts = Counter(
        (m, c) for i in images for m, changes in i.map_changes.items() for c in changes
    )
    return [f"{n} of the {len(images)} maps of {m} {change}." for (m, change), n in counts.items()]
