"""Perceptual hashes, which know a picture again in another size, encoding or mirror image."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from ...stimuli.geometry import Floats
from ...stimuli.images import RGB, resize
from ..maps import Indices

Hashes = NDArray[np.int8]

_WAVES, _SIDE_PX, _SKETCH_PX = 12, 64, 256
LENGTH = _WAVES**2
_MIRRORED = np.tile((-1) ** np.arange(_WAVES), _WAVES)
_FREQUENCY = np.linalg.norm(np.indices((_WAVES, _WAVES)), axis=0)
_NOISE = 8  # smaller coefficients are round-off or compression
_EVEN = 20  # outweighs the waves that compression leaves, but not those of a photograph
_BORDER_LEVELS = 24
# Copies lie above 0.8. A false match costs only the mean of all readouts, so the line is low.
_SAME = 0.55
_BLOCK = 512


def image_hashes(rgb: RGB) -> Hashes:
    """Two rows: of the whole image, and of what lies within any even border."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    sketch = resize(np.asarray(grey, np.uint8), _SKETCH_PX, _SKETCH_PX)
    busy = np.abs(sketch.astype(np.int16) - sketch[0, 0]) > _BORDER_LEVELS
    left, top, width, height = cv2.boundingRect(busy.astype(np.uint8))
    inner = sketch[top : top + height, left : left + width] if busy.any() else sketch
    return np.stack([_hash(sketch), _hash(inner)])


def nearest(hashes: Hashes, known: Hashes) -> int | None:
    """Which of the ``known`` images, (n, 2, LENGTH), shows the same picture, if any does."""
    alike = _likeness(hashes[None], known)[0]
    return int(alike.argmax()) if alike.size and alike.max() >= _SAME else None


def groups(hashes: Hashes) -> Indices:
    """A number for each image, which it shares with all that show the same picture."""
    starts = range(0, len(hashes), _BLOCK)
    same = [csr_array(_likeness(hashes[at : at + _BLOCK], hashes) >= _SAME) for at in starts]
    return connected_components(vstack(same), directed=False)[1]


def _hash(grey: NDArray[np.uint8]) -> Hashes:
    """The longest cosine waves. Sizes, unlike pHash's bits, let faint ones count for little."""
    small = resize(grey, _SIDE_PX, _SIDE_PX).astype(np.float32)
    waves = cv2.dct(small)[:_WAVES, :_WAVES]
    sizes = np.maximum(np.abs(waves) - _NOISE, 0) * _FREQUENCY
    values = (np.sign(waves) * np.sqrt(sizes)).ravel()
    values[0] = _EVEN
    return np.round(values * (127 / np.abs(values).max())).astype(np.int8)


def _likeness(these: Hashes, those: Hashes) -> Floats:
    """For each pair of images, the highest cosine between their hashes, mirrored or not."""
    ours, theirs = _unit(np.concatenate([these, these * _MIRRORED], axis=1)), _unit(those)
    cosines = ours.reshape(-1, LENGTH) @ theirs.reshape(-1, LENGTH).T
    return cosines.reshape(*ours.shape[:2], *theirs.shape[:2]).max(axis=(1, 3))


def _unit(hashes: np.ndarray) -> np.ndarray:
    values = hashes.astype(np.float32)
    return values / np.sqrt(np.einsum("...i,...i", values, values))[..., None]
