"""The one reader of tables of boxes, be they faces or other areas."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..stimuli.geometry import Floats
from ..stimuli.images import file_sha256, list_images
from ..stimuli.tables import Table, read_table

BOX_COLUMNS = ["left", "top", "width", "height"]


def read_boxes(
    path: Path, known: Mapping[str, Path], texts: Sequence[str] = ()
) -> tuple[Table, pd.DataFrame]:
    """The table, and its checked rows: ``image``, any ``texts`` in lower case, and the box.

    A row whose box is left empty names an image that has none, and holds NaN.
    """
    table = read_table(path, ["image", *texts, *BOX_COLUMNS])
    names = table.image_names(known)
    table.reject(names.isna(), "image", "is not among the images. Correct or remove the row.")
    filled = replace(table, cells=table.cells[(table.cells[BOX_COLUMNS] != "").any(axis=1)])
    boxes = pd.DataFrame({c: filled.numbers(c) for c in BOX_COLUMNS}, filled.cells.index)
    for column in BOX_COLUMNS[2:]:
        filled.reject(boxes[column] < 1, column, "is less than a pixel. Give image pixels.")
    words = {column: table.cells[column].str.lower() for column in texts}
    return table, pd.DataFrame({"image": names, **words}).join(boxes)


def boxes_of(rows: pd.DataFrame) -> Floats:
    return rows[BOX_COLUMNS].dropna().to_numpy(float)


def with_neighbours(images: Mapping[str, Path]) -> dict[str, Path]:
    """All images in their folders: a table may cover some that no participant has reached yet."""
    folders = {image.parent for image in images.values()}
    return {path.name: path for folder in folders for path in list_images(folder)} | dict(images)


def describe_file(path: Path | str) -> str:
    return f"{Path(path).name}, SHA-256 {file_sha256(Path(path))}"
