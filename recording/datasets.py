"""Published data sets as a fixation table."""

import logging
import os
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from ..stimuli import InputError
from ..stimuli.errors import some
from ..stimuli.images import image_shape, list_images
from ..stimuli.limits import TABLE_BYTES, TABLE_ROWS, UNPACKED_BYTES, within_memory
from ..stimuli.tables import read_table
from .fixations import off_image

LAYOUTS = "images/ with fixations.csv, or stimuli/ with eye/fixations.mat"
_MAT_PACKED = 15  # the type of a compressed variable

log = logging.getLogger(__name__)


def fixation_file(folder: Path) -> Path | None:
    """The file that makes ``folder`` a data set, in whichever letter case it was saved."""
    for name in ("fixations.csv", "eye/fixations.mat"):
        any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", name)
        if file := next(filter(Path.is_file, [folder / name, *folder.glob(any_case)]), None):
            return file
    return None


def read_dataset(folder: Path) -> tuple[pd.DataFrame, dict[str, Path], Path]:
    """A data set's fixation table, its images by name, and the file that held the fixations."""
    if (file := fixation_file(folder)) is None:
        raise InputError(f"{folder}: not a data set. Name a folder that holds {LAYOUTS}.")
    place, read = ("images", _read_csv) if file.suffix.lower() == ".csv" else ("stimuli", _read_mat)
    images = {path.name: path for path in list_images(folder / place)}
    with within_memory(file):
        fixations = read(file, images)
    if fixations.empty:
        raise InputError(f"{file}: no fixations. Add a row for each fixation.")
    codes, names = pd.factorize(fixations["image"])
    height, width = np.array([image_shape(images[name]) for name in names], float)[codes].T
    x, y = fixations["x"].to_numpy(), fixations["y"].to_numpy()
    if np.abs([x, y]).max() <= 1.5:
        raise InputError(f"{file}: x and y look like fractions of the image. Give them in pixels.")
    flags = {"before_onset": fixations["onset_ms"] < 0, "off_image": off_image(x, y, width, height)}
    if (share_off := flags["off_image"].mean()) > 0.5 and len(x) >= 20:
        raise InputError(
            f"{file}: {share_off:.0%} of the fixations lie off their images. Give x and y in each "
            "image's own pixels, from its top left, and not from the centre or on the screen."
        )
    return fixations.assign(**flags), images, file


def _read_csv(file: Path, images: dict[str, Path]) -> pd.DataFrame:
    table = read_table(file, ["image", "participant", "x", "y"])
    names = table.image_names(images)
    table.reject(
        names.isna(), "image", f"is not in {file.parent / 'images'}. Add it, or drop its rows."
    )
    table.reject(table.cells["participant"] == "", "participant", "is empty. Fill it in.")
    for time in ("onset", "duration"):
        if f"{time}_ms" not in table.cells and (like := [n for n in table.cells if time in str(n)]):
            remedy = f"If it holds milliseconds, name it {time}_ms."
            log.warning(f"{file}: the column {like[0]!r} is not read. {remedy}")
    fixations = pd.DataFrame(
        {
            "participant": table.cells["participant"],
            "image": names,
            "index": table.numbers("index"),
            "x": table.numbers("x"),
            "y": table.numbers("y"),
            "onset_ms": table.numbers("onset_ms", required=False),
            "duration_ms": table.numbers("duration_ms", required=False),
        }
    )
    if "duration_ms" in table.cells:
        table.reject(fixations["duration_ms"] < 0, "duration_ms", "is negative. Correct it.")
    if "index" in table.cells:
        table.reject(fixations["index"] % 1 != 0, "index", "is not a whole number. Correct it.")
        table.reject(fixations.duplicated(), "index", "repeats an earlier row. Remove the copy.")
    else:
        fixations["index"] = fixations.groupby(["image", "participant"]).cumcount()
    return fixations.astype({"index": int}).reset_index(drop=True)


def _read_mat(file: Path, images: dict[str, Path]) -> pd.DataFrame:
    """The layout of OSIE and EyeCrowd: ``fixations{i}.subjects{j}.fix_x``, counted from 1."""
    from scipy.io import loadmat

    TABLE_BYTES.check_file(file)
    names, parts = [], [np.empty((3, 0))]
    try:
        UNPACKED_BYTES.check(file, _unpacked_bytes(file))
        content = loadmat(file, simplify_cells=True, variable_names=["fixations"])
        for entry in np.atleast_1d(content["fixations"]):
            for number, viewer in enumerate(np.atleast_1d(entry["subjects"]), 1):
                names.append((f"s{number:02d}", str(entry["img"])))
                values = [viewer[key] for key in ("fix_x", "fix_y", "fix_duration")]
                parts.append(np.array(values, float).reshape(3, np.size(values[0])))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file can fail anywhere in the reader
        raise InputError(
            f"{file}: cannot be read ({error!r}). It must be a MATLAB file up to version 7 with "
            "fixations{i}.img and fixations{i}.subjects{j}.fix_x, fix_y and fix_duration."
        ) from error
    counts = [part.shape[1] for part in parts[1:]]
    TABLE_ROWS.check(file, sum(counts))
    rows = pd.DataFrame(names, columns=["participant", "image"])
    rows = rows.loc[rows.index.repeat(counts)]
    if missing := sorted(set(rows["image"].unique()) - set(images)):
        raise InputError(f"{file}: names {some(missing)}, which stimuli/ lacks. Add the images.")
    x, y, duration_ms = np.concatenate(parts, axis=1)
    index = rows.groupby(level=0).cumcount().to_numpy()
    return rows.reset_index(drop=True).assign(
        index=index, x=x - 0.5, y=y - 0.5, onset_ms=np.nan, duration_ms=duration_ms
    )


def _unpacked_bytes(path: Path) -> int:
    """The size of the largest compressed variable, which its first bytes give."""
    with path.open("rb") as file:
        tag, sizes = struct.Struct("<2I" if file.read(128).endswith(b"IM") else ">2I"), [0]
        while len(start := file.read(4096)) >= tag.size:
            kind, size = tag.unpack_from(start)
            file.seek(tag.size + size - len(start), os.SEEK_CUR)
            if kind == _MAT_PACKED:
                sizes.append(tag.unpack(zlib.decompressobj().decompress(start[8:], tag.size))[1])
    return max(sizes)
