"""The method to use for an image that nobody has looked at."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import InputError, load_image
from ...stimuli.geometry import Floats
from ...stimuli.images import file_sha256, named_images, shrink
from ...stimuli.parallel import for_each_image
from ..cache import Cache, open_cache
from ..cluster import cluster
from ..combine import MAX_SIDE_PX, predict
from ..faces import NO_BOXES, Detector, face_finders, find_faces
from ..methods import Method
from ..model_files import FOLDER_VARIABLE, ModelUnavailable
from .blends import BLENDS, PAPERS
from .fitted import HASH_DIGITS, SHIPPED, Selector
from .layers import Layers
from .scene import METHODS, MODELS, describe
from .stand_in import expect

COLUMNS = ["image", "method", "blend", "centre_weight", "fitted_on"]

_KINDS = {"YuNet": "yunet", "LBP": "cascade"}  # by the first word of a detector's description
_TABLE = "BOXES.csv"


def recommend(
    images: Sequence[Path | str] | Path | str,
    selector: Selector | Path | str | None = None,
    *,
    faces: Path | str | None = None,
    cache: bool = True,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """The method that a selector expects to do best on each image.

    Parameters
    ----------
    images
        Image files, or folders of them.
    selector
        One that ``predictability`` fitted, or its file. By default, one fitted on MIT1003.
    faces
        By default the detector that the selector was fitted with; no other is accepted.
        ``none`` uses its part that was fitted without faces. If it was fitted with a table of
        boxes, give such a table for these images.
    scheduler
        The address of a Dask scheduler, as for ``analyze``.

    Returns
    -------
    DataFrame
        ``image``; ``method``, one of the paper's nine; ``blend``, the best model with the best
        ``centre_weight``; and ``fitted_on``, true if the selector has learnt from this very file.
        ``attrs`` records the selector and the detector.
    """
    fitted = selector if isinstance(selector, Selector) else Selector.load(selector or SHIPPED)
    paths = named_images(images)
    if str(faces).lower() == "none" and faces is not None:
        stand_in, finders, about_faces = fitted.without_faces, {}, "not used"
    else:
        stand_in, (finders, about_faces) = fitted.with_faces, _finders(fitted, faces, paths)
    with cluster(scheduler), open_cache(cache) as store:
        jobs = [(p.absolute(), stand_in, finders.get(p.name, NO_BOXES), store) for p in paths]
        choices = for_each_image(_choose, jobs, "Recommending")
    rows = [
        (str(path), method, blend, BLENDS[blend], file_sha256(path)[:HASH_DIGITS] in fitted.images)
        for path, (method, blend) in zip(paths, choices, strict=True)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.attrs = {"selector": fitted.about, "faces": about_faces}
    return table


def _finders(
    fitted: Selector, faces: Path | str | None, paths: list[Path]
) -> tuple[Mapping[str, Detector | Floats], str]:
    """Faces found as they were for the fit, since other boxes would mean other features."""
    needed = _KINDS.get(fitted.about["faces"].partition(" ")[0], _TABLE)
    asked = needed if faces is None else str(faces).lower()
    if (asked if asked in _KINDS.values() else _TABLE) != needed or (
        needed == _TABLE and not faces
    ):
        raise InputError(
            f"This selector was fitted with --faces {needed}. Give it the same, or --faces none."
        )
    by_name = {path.name: path for path in paths}
    if needed == _TABLE and len(by_name) < len({path.resolve() for path in paths}):
        raise InputError(
            f"{faces} cannot tell images of one name apart. Give one folder at a time."
        )
    try:
        return face_finders(faces or needed, by_name)
    except ModelUnavailable as error:
        raise ModelUnavailable(
            f"This selector needs the YuNet face detector: {error.__cause__}\n"
            "Either get that file from https://huggingface.co/opencv/face_detection_yunet "
            f"and set {FOLDER_VARIABLE} to its folder,\n"
            "or add --faces none, for the selector's part that was fitted without faces."
        ) from error


def _choose(
    path: Path, stand_in: Layers, faces: Detector | Floats, store: Cache
) -> tuple[str, str]:
    original = load_image(path)
    rgb = shrink(original, MAX_SIDE_PX)
    scale = np.divide(rgb.shape[1::-1], original.shape[1::-1])
    boxes = find_faces(original, faces, store) * np.tile(scale, 2)
    maps = {model: predict(rgb, Method(model), store) for model in MODELS}
    ef = expect(describe(rgb, maps, boxes), [stand_in])["ef"][0]
    return METHODS[ef[PAPERS].argmax()], list(BLENDS)[ef.argmax()]
