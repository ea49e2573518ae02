"""Perceptual hashes, which know a picture again in another size, shape or encoding."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from ...stimuli.geometry import Floats
from ...stimuli.images import RGB, resize
from ..maps import Indices

Hashes = NDArray[np.int8]

_WAVES, _SIDE_PX, _SKETCH_PX = 12, 64, 256
SHAPE = (4, _WAVES**2)  # of one image's hashes
_MIRRORED = np.tile((-1) ** np.arange(_WAVES), _WAVES)
_FREQUENCY = np.linalg.norm(np.indices((_WAVES, _WAVES)), axis=0)
_NOISE = 8  # smaller coefficients are round-off or compression
_EVEN = 20  # outweighs the waves that compression leaves, but not those of a photograph
_BORDER_LEVELS = 24
_STRIP = 2  # its length over its breadth
# The cosine that each hash must reach. Copies lie above 0.8, and a false match costs only the mean
# of all readouts. Strips hold less, and so agree more often by chance.
_SAME = np.array([0.55, 0.55, 0.75, 0.75], np.float32)
_BLOCK = 128


def image_hashes(rgb: RGB) -> Hashes:
    """Of the whole image, of what lies within any even border, and of two central strips.

    A central crop to other proportions keeps the whole width or height, and so one of the strips.
    """
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    sketch = resize(grey, _SKETCH_PX, _SKETCH_PX)
    busy = np.abs(sketch.astype(np.int16) - sketch[0, 0]) > _BORDER_LEVELS
    left, top, width, height = cv2.boundingRect(busy.astype(np.uint8))
    inner = sketch[top : top + height, left : left + width] if busy.any() else sketch
    wide = grey.shape[1] / grey.shape[0]
    strips = sketch[_middle(wide / _STRIP)], sketch[:, _middle(1 / wide / _STRIP)]
    return np.stack([_hash(part) for part in (sketch, inner, *strips)])


def nearest(hashes: Hashes, known: Hashes) -> int | None:
    """Which of the ``known`` images shows the same picture, if any does."""
    cosines = _cosines(hashes[None], known)[0]
    if not (same := np.flatnonzero(_are_same(cosines))).size:
        return None
    # Parts of two pictures may both be plain sky, so the whole has a say too.
    return int(same[np.argmax(cosines[same].max(axis=(1, 2)) + cosines[same, 0, 0])])


def groups(hashes: Hashes) -> Indices:
    """A number for each image, which it shares with all that show the same picture."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and only for training

    starts = range(0, len(hashes), _BLOCK)
    same = [csr_array(_are_same(_cosines(hashes[at : at + _BLOCK], hashes))) for at in starts]
    return connected_components(vstack(same), directed=False)[1]


def _middle(share: float) -> slice:
    margin = round(_SKETCH_PX * (1 - np.clip(share, 1 / 16, 1)) / 2)
    return slice(margin, _SKETCH_PX - margin)


def _hash(grey: NDArray[np.uint8]) -> Hashes:
    """The longest cosine waves. Sizes, unlike pHash's bits, let faint ones count for little."""
    small = resize(grey, _SIDE_PX, _SIDE_PX).astype(np.float32)
    waves = cv2.dct(small)[:_WAVES, :_WAVES]
    sizes = np.maximum(np.abs(waves) - _NOISE, 0) * _FREQUENCY
    values = (np.sign(waves) * np.sqrt(sizes)).ravel()
    values[0] = _EVEN
    return np.round(values * (127 / np.abs(values).max())).astype(np.int8)


def _cosines(these: Hashes, those: Hashes) -> Floats:
    """(these, those, hash of this, hash of that), mirrored where that is more alike."""
    ours, theirs = _unit(np.stack([these, these * _MIRRORED])), _unit(those)
    return np.tensordot(ours, theirs, (-1, -1)).max(axis=0).swapaxes(1, 2)


def _are_same(cosines: Floats) -> np.ndarray:
    return np.any(cosines >= np.maximum.outer(_SAME, _SAME), axis=(-2, -1))


def _unit(hashes: np.ndarray) -> np.ndarray:
    values = hashes.astype(np.float32)
    return values / np.sqrt(np.einsum("...i,...i", values, values))[..., None]
