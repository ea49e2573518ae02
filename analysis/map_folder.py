"""A model's maps of any images, as a folder of files."""

from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ..stimuli import InputError, load_image
from ..stimuli.errors import some
from ..stimuli.files import patiently, write_text
from ..stimuli.geometry import Floats
from ..stimuli.images import file_sha256, named_images
from ..stimuli.interrupts import scratch_folder, uninterrupted
from ..stimuli.names import fold_name
from ..stimuli.parallel import for_each_image
from .areas.boxes import Marks, read_markings
from .cache import Cache, open_cache
from .cluster import cluster
from .combine import full_map
from .faces import DETECTORS, NO_BOXES, Detector, face_finders, find_faces
from .map_record import RECORD, Entry, Record, read_record
from .methods import Method, parse_methods
from .outputs import require_writable


def write_maps(
    images: Sequence[Path | str] | Path | str,
    model: str,
    folder: Path | str,
    *,
    format: Literal["png", "npy"] = "png",
    faces: Path | str = DETECTORS[0],
    face_corrections: Path | str | None = None,
    areas: Path | str | None = None,
    cache: bool = True,
    scheduler: str | None = None,
) -> list[Path]:
    """Write the map that ``analyze`` would score for each image, and give the files.

    They appear together at the end, so a run that fails changes nothing.

    Parameters
    ----------
    images
        Image files, or folders of them.
    format
        ``png`` has 256 grey levels. ``npy`` keeps the values, from 0 to 1.
    faces
        For ``+face``: ``yunet``, ``cascade``, or a table of boxes.
    face_corrections, areas
        Tables of boxes, as for ``analyze``.
    scheduler
        A Dask scheduler, as for ``analyze``. Its workers need ``folder`` too.
    """
    if format not in ("png", "npy"):
        raise InputError(f"The format must be 'png' or 'npy', not {format!r}.")
    require_writable(folder := Path(folder))
    targets = _targets(named_images(images), folder, format)
    by_name = {image.name: image for image in targets}
    marked = read_markings(by_name, areas, face_corrections)
    method, *more = parse_methods(str(model), marked.labels) or [None]
    if more or not method or method.folder:
        raise InputError(f"{model!r} is not one model. Give each a run and a folder of its own.")
    finders, about_faces = face_finders(faces, by_name) if method.face_weight else ({}, "not used")
    maker = {"model": method.name, "faces": about_faces, "gazelab": version("gazelab")}
    maker |= marked.about | ({"model_sha256": method.file.key} if method.file else {})
    _kept(folder, targets.values(), maker)

    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as stage, open_cache(cache) as store:
        jobs = [
            (
                image.absolute(),
                stage / target.name,
                method,
                finders.get(image.name, NO_BOXES),
                marked.by_image[image.name],
                store,
            )
            for image, target in targets.items()
        ]
        with cluster(scheduler):
            entries = for_each_image(_write_map, jobs, "Making maps")
        maps = _kept(folder, targets.values(), maker)  # again: the folder may have changed
        maps |= {t.name: entry for t, entry in zip(targets.values(), entries, strict=True)}
        write_text(stage / RECORD, [Record(maker=maker, maps=maps).model_dump_json(indent=2)])
        with uninterrupted():
            # All old maps go first, so that not even a crash leaves two models' side by side.
            for target in targets.values():
                patiently(target.unlink, missing_ok=True)
            for path in (folder / RECORD, *targets.values()):
                patiently((stage / path.name).replace, path)
    return list(targets.values())


def _targets(paths: list[Path], folder: Path, format: str) -> dict[Path, Path]:
    """Each image and its map's file."""
    by_stem: dict[str, Path] = {}
    for path in paths:
        if not (other := by_stem.setdefault(fold_name(path.stem), path)).samefile(path):
            raise InputError(f"{other} and {path} would share one map file. Rename one of them.")
        if folder.exists() and path.parent.samefile(folder):
            raise InputError(f"{folder} holds the images themselves. Choose another --out.")
    return {path: folder / f"{path.stem}.{format}" for path in by_stem.values()}


def _kept(folder: Path, targets: Collection[Path], maker: dict[str, str]) -> dict[str, Entry]:
    """The earlier maps that stay. Nobody's file may be replaced, and no two models mixed."""
    record, names = read_record(folder), {target.name for target in targets}
    if foreign := [t.name for t in targets if t.exists() and not record.wrote(t)]:
        raise InputError(
            f"{folder} holds {some(foreign)}, which gazelab did not write, or not as they are "
            "now. It will not replace them. Choose another --out."
        )
    kept = {n: e for n, e in record.maps.items() if n not in names and (folder / n).exists()}
    if kept and record.maker != maker:
        made_by = ", ".join(f"{key}: {value}" for key, value in record.maker.items())
        raise InputError(f"{folder} holds other maps ({made_by}). Choose another --out.")
    return kept


def _write_map(
    image: Path, target: Path, method: Method, faces: Detector | Floats, marks: Marks, store: Cache
) -> Entry:
    image_sha256, rgb = file_sha256(image), load_image(image)
    boxes = marks.faces_or(find_faces(rgb, faces, store))
    values = full_map(rgb, method, boxes, store, marks.areas)
    if target.suffix == ".npy":
        np.save(target, values)
    else:
        target.write_bytes(cv2.imencode(".png", cv2.convertScaleAbs(values, alpha=255))[1].data)
    return Entry(sha256=file_sha256(target), image=image.name, image_sha256=image_sha256)
