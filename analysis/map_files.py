"""Saliency maps that were made elsewhere: PNG, JPEG, TIFF, NPY and MAT."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import cv2
import h5py
import numpy as np
from PIL import Image
from scipy.special import logsumexp

from ..stimuli import InputError
from ..stimuli.errors import some
from ..stimuli.images import SUFFIXES
from ..stimuli.limits import IMAGE_BYTES, IMAGE_PIXELS
from ..stimuli.names import fold_name
from .map_record import read_record
from .maps import Map, checked_map, resize_map

_SUFFIXES = {*SUFFIXES, ".npy", ".mat"}
_JPEG_TINT = 8  # levels by which the channels of a grey JPEG may differ


def find_maps(folder: Path, images: Mapping[str, Path]) -> dict[str, Path]:
    """Each image's map: the file that has its name, with or without the image's own suffix."""
    if not folder.is_dir():
        raise InputError(
            f"{folder}: no such folder. Name a folder that holds a map for each image."
        )
    files = defaultdict[str, list[Path]](list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in _SUFFIXES:
            files[fold_name(path.stem)].append(path)
    stems = Counter(fold_name(Path(name).stem) for name in images)
    found = {}
    for name in images:
        stem = fold_name(Path(name).stem)
        paths = files[fold_name(name)] or files[stem]
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} are both maps of {name}. Keep one.")
        if paths and not files[fold_name(name)] and stems[stem] > 1:
            raise InputError(
                f"{paths[0]} fits several images. Use full names: {name}{paths[0].suffix}."
            )
        if paths:
            found[name] = paths[0]
    if missing := [name for name in images if name not in found]:
        raise InputError(
            f"{folder}: no map for {len(missing)} of {len(images)} images: {some(missing)}. "
            f"Name each after its image, as {Path(missing[0]).stem}.png, .jpg, .npy or .mat."
        )
    read_record(folder).require_current({images[name]: path for name, path in found.items()})
    return found


def read_map(path: Path, shape: tuple[int, ...]) -> tuple[Map, list[str]]:
    """The map in ``path`` at the size ``shape``, and what else was done to it."""
    try:
        stored = {".npy": _npy, ".mat": _mat}.get(path.suffix.lower(), _picture)(path)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise IMAGE_PIXELS.error(path) from error
    except Exception as error:  # the decoders raise many types
        raise InputError(f"{path}: cannot be read as a map ({error}). Save it again.") from error
    values, changes = checked_map(np.squeeze(stored), f"{path}: the map"), []
    own, wanted = (np.log(rows / columns) for rows, columns, *_ in (values.shape, shape))
    if abs(own - wanted) > 0.05:
        changes.append("had other proportions than their image, and were stretched over it")
        if abs(own + wanted) < 0.02:
            raise InputError(
                f"{path}: the map is {values.shape[1]}×{values.shape[0]}, but its image is "
                f"{shape[1]}×{shape[0]}. Transpose or rotate it to lie as the image does."
            )
    if values.max() < 0:
        if abs(np.asarray(logsumexp(values))) > 0.01:
            raise InputError(
                f"{path}: all negative, but not the natural logarithm of a density that sums "
                "to 1. If it is a logarithm, save its exponential; if not, raise it to zero."
            )
        values = np.exp(values)
        changes.append("were log densities, and are scored as densities")
    lowest = values.min()  # taken off, so that round-off cannot ripple a flat map
    return resize_map(np.ascontiguousarray(values - lowest), shape) + lowest, changes


def _npy(path: Path) -> np.ndarray:
    values = np.load(path, mmap_mode="r", allow_pickle=False)
    IMAGE_PIXELS.check(path, values.size)
    return np.array(values)


def _mat(path: Path) -> np.ndarray:
    if h5py.is_hdf5(path):  # version 7.3, which stores columns first
        with h5py.File(path) as file:
            arrays = {k: v for k, v in file.items() if isinstance(v, h5py.Dataset)}
            return arrays[_only_matrix(path, {k: v.shape for k, v in arrays.items()})][()].T
    from scipy.io import loadmat, whosmat

    name = _only_matrix(path, {name: shape for name, shape, _ in whosmat(path)})
    return loadmat(path, variable_names=[name])[name]


def _only_matrix(path: Path, shapes: dict[str, tuple[int, ...]]) -> str:
    names = [name for name, shape in shapes.items() if sum(n > 1 for n in shape) == 2]
    if len(names) != 1:
        raise InputError(
            f"{path}: holds {len(names)} matrices among its variables ({some(shapes)}). "
            "Save the map alone, as one matrix."
        )
    IMAGE_PIXELS.check(path, int(np.prod(shapes[names[0]])))
    return names[0]


def _picture(path: Path) -> np.ndarray:
    """OpenCV decodes these, since Pillow cuts deep RGB to 8 bits."""
    IMAGE_BYTES.check_file(path)
    # The header gives the size before any memory is spent. Pillow cannot open every deep TIFF.
    with warnings.catch_warnings(action="ignore"), suppress(OSError), Image.open(path) as header:
        IMAGE_PIXELS.check(path, header.width * header.height)
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("damaged, or not an image")
    IMAGE_PIXELS.check(path, pixels.shape[0] * pixels.shape[1])
    if pixels.ndim == 3:
        colours, alpha = pixels[..., :3], pixels[..., 3:]
        tint = _JPEG_TINT if pixels.dtype == np.uint8 else 0
        if np.ptp(colours, axis=2).max() > tint or (alpha.size and np.ptp(alpha)):
            raise InputError(
                f"{path}: in colour or partly transparent, so its values cannot be told. "
                "Save the map itself, in grey."
            )
        pixels = pixels[..., 1]
    return pixels.astype(np.result_type(pixels, np.float32))
