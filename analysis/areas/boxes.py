"""The analyst's tables of boxes: areas of interest, corrected faces and true faces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ...stimuli.geometry import Floats
from ...stimuli.images import image_shape
from ...stimuli.tables import Table
from ..box_tables import BOX_COLUMNS, boxes_of, describe_file, read_boxes, with_neighbours
from ..methods import ALL_AREAS, WEIGHTS, tidy

FACE = "face"


@dataclass(frozen=True, eq=False)
class Marks:
    """What the analyst drew on one image: boxes by label, and faces that replace those found."""

    areas: dict[str, Floats] = field(default_factory=dict)
    faces: Floats | None = None

    def faces_or(self, found: Floats) -> Floats:
        return found if self.faces is None else self.faces


@dataclass(frozen=True, eq=False)
class Markings:
    """The marks of every image, the labels of their areas, and the record of their files."""

    by_image: dict[str, Marks]
    labels: list[str]
    about: dict[str, str]


def read_markings(
    images: Mapping[str, Path], areas: Path | str | None, face_corrections: Path | str | None
) -> Markings:
    by_image, labels, about = {name: Marks() for name in images}, [], {}
    if face_corrections:
        _, rows = _read_rows(Path(face_corrections), images, [])
        about["face_corrections"] = describe_file(face_corrections)
        for name, own in rows[rows["image"].isin(images)].groupby("image"):
            by_image[str(name)] = Marks(faces=boxes_of(own))
    if areas:
        rows = _read_areas(Path(areas), images)
        about["areas"] = describe_file(areas)
        labels = sorted(set(rows["label"]))
        for (name, label), own in rows[rows["image"].isin(images)].groupby(["image", "label"]):
            by_image[str(name)].areas[str(label)] = boxes_of(own)
    return Markings(by_image, labels, about)


def read_true_faces(path: Path | str, images: Mapping[str, Path]) -> pd.DataFrame:
    """Columns ``image``, the box, and ``kind``: which further columns of 0 and 1 hold a 1."""
    table, rows = _read_rows(Path(path), images, [])
    cells = table.cells.drop(columns=["image", *BOX_COLUMNS]).loc[rows.dropna().index]
    flags = cells.loc[:, cells.isin(["0", "1"]).all()] == "1"
    if not flags.size:
        return rows.assign(kind="")
    kinds = [" and ".join(flags.columns[row]) for row in flags.to_numpy()]
    named = [f"{kind} only" if kind else "none of these" for kind in kinds]
    return rows.assign(kind=pd.Series(named, flags.index))


def visible(boxes: Floats, shape: tuple[int, ...]) -> Floats:
    """Each box cut to the image."""
    size = np.array(shape[1::-1])
    start, end = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
    return np.hstack([start, end - start])


def usable(boxes: Floats, shape: tuple[int, ...]) -> np.ndarray:
    """Which boxes reach the image, and are no copy of an earlier one."""
    first = np.isin(np.arange(len(boxes)), np.unique(boxes, axis=0, return_index=True)[1])
    return first & visible(boxes, shape)[:, 2:].all(axis=1)


def _read_areas(path: Path, images: Mapping[str, Path]) -> pd.DataFrame:
    table, rows = _read_rows(path, images, ["label"])
    table.reject(rows["left"].isna(), "left", "is empty. Give the box, or remove the row.")
    table.reject(rows["label"] == "", "label", "is empty. Say what the area holds, such as text.")
    channels = rows["label"].map(tidy)
    table.reject(
        channels.isin([*WEIGHTS, ALL_AREAS]),
        "label",
        "is taken. Choose another; faces belong in --faces or --face-corrections.",
    )
    clash = channels.duplicated() & ~rows["label"].duplicated()
    table.reject(clash, "label", "is spelt otherwise in an earlier row. Use one spelling.")
    return rows


def _read_rows(
    path: Path, images: Mapping[str, Path], texts: list[str]
) -> tuple[Table, pd.DataFrame]:
    """Boxes that were drawn by hand: none may be a copy, or lie off its image."""
    table, rows = read_boxes(path, known := with_neighbours(images), texts)
    if rows.empty:
        raise InputError(f"{path}: no rows under the headings. Add a row for each box.")
    off = pd.Series(False, rows.index)
    for name, own in rows.dropna().groupby("image"):
        sizes = visible(boxes_of(own), image_shape(known[str(name)]))[:, 2:]
        off[own.index] = sizes.min(axis=1) == 0
    table.reject(off, "image", "does not reach to this box. Give the image file's own pixels.")
    table.reject(rows.duplicated(), "image", "has this box in an earlier row. Remove the copy.")
    return table, rows
