"""The one way that an image file becomes pixels, for display and for analysis alike."""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from .errors import InputError
from .limits import IMAGE_BYTES, IMAGE_PIXELS, MIN_SIDE_PX, within_memory

RGB = NDArray[np.uint8]

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm"}
MID_GREY = 128


def list_images(folder: Path) -> list[Path]:
    """The image files directly in ``folder``, by name. Hidden files are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Name a folder that holds images.")
    paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "."]
    if not paths:
        raise InputError(
            f"{folder}: no images. Put {', '.join(sorted(SUFFIXES))} files directly in it."
        )
    return sorted(paths, key=lambda path: path.name)


def named_images(named: Sequence[Path | str] | Path | str) -> list[Path]:
    """The images that files and folders stand for. Most bad ones fail here, before any work."""
    entries = map(Path, [named] if isinstance(named, Path | str) else named)
    paths = [path for e in entries for path in (list_images(e) if e.is_dir() else [e])]
    for path in paths:
        image_shape(path)
    return paths


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_image(path: Path | str) -> RGB:
    """Read an image as (H, W, 3) uint8.

    EXIF rotation is applied, 16-bit values are scaled to 8 bits, grey is repeated in
    three channels and transparency is laid over mid-grey. Colour profiles are ignored.
    """
    with within_memory(path), _open(Path(path)) as image:
        try:
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise many types
            raise _damaged(Path(path), error) from error


def image_shape(path: Path) -> tuple[int, int]:
    """Rows and columns of what ``load_image`` gives, from the file's header."""
    with _open(path) as image:
        # The base class reads the header alone, where a PNG would decode its pixels first.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        # TIFF reports its size as already turned.
        turned = turned and image.format != "TIFF"
        return (image.width, image.height) if turned else (image.height, image.width)


def resize(rgb: RGB, width_px: int, height_px: int) -> RGB:
    """Average when shrinking, interpolate when enlarging."""
    method = cv2.INTER_AREA if width_px < rgb.shape[1] or height_px < len(rgb) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(rgb, (width_px, height_px), interpolation=method), np.uint8)


def shrink(rgb: RGB, long_side_px: int) -> RGB:
    """Reduce an image to at most ``long_side_px``. Only a thin strip loses its proportions."""
    scale = long_side_px / max(rgb.shape[:2])
    if scale >= 1:
        return rgb
    rows, columns = (max(min(n, MIN_SIDE_PX), round(n * scale)) for n in rgb.shape[:2])
    return resize(rgb, columns, rows)


def require_size(width_px: int, height_px: int, name: Path | str) -> None:
    IMAGE_PIXELS.check(name, width_px * height_px)
    if min(width_px, height_px) < MIN_SIDE_PX:
        raise InputError(
            f"{name}: only {width_px}×{height_px} pixels. "
            f"Use images of at least {MIN_SIDE_PX} a side."
        )


def _open(path: Path) -> Image.Image:
    try:
        IMAGE_BYTES.check_file(path)
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
    except (InputError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: the image is missing. Put it back.") from error
    except Image.DecompressionBombError as error:
        raise IMAGE_PIXELS.error(path) from error
    except Exception as error:
        raise _damaged(path, error) from error
    try:
        require_size(*image.size, path)
    except InputError:
        image.close()
        raise
    return image


def _damaged(path: Path, error: Exception) -> InputError:
    reason = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
    return InputError(f"{path}: cannot be read ({reason}). Replace it with a good JPEG or PNG.")


def _to_rgb(image: Image.Image) -> RGB:
    if image.mode[0] in "IF":
        # Pillow's own conversion clips these to 255, which turns the picture white.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise ValueError("its values are neither 8-bit nor 16-bit")
        image = Image.fromarray((values >> 8).astype(np.uint8))
    if image.has_transparency_data:
        ground = Image.new("RGBA", image.size, (MID_GREY,) * 3)
        image = Image.alpha_composite(ground, image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
