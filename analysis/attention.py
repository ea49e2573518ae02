"""Where the Itti-Koch model looks: winner-take-all, region shapes and inhibition of return.

After Walther and Koch (2006), Neural Networks 19, 1395-1407.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from .maps import Map, Mask, resize_map
from .models.itti import IttiMaps

Cell = tuple[int, int]

_STEPS_PER_MS = 10  # the network's constants are given for steps of 0.1 ms
_MAX_MS = 3000  # an inhibited region needs longer than this to win again
_REST, _THRESHOLD = -0.02, 0.001


@dataclass(frozen=True, eq=False)
class Region:
    """A winner in image pixels, when it won, and its shape on the model's grid of cells."""

    x_px: float
    y_px: float
    time_ms: float
    cells: Mask

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """The region with a smooth outline, on an image of ``shape``."""
        return resize_map(self.cells.astype(np.float32), shape) > 0.4


def attend(
    maps: IttiMaps, n_regions: int = 5, faces: Map | None = None, weight: float = 0
) -> list[Region]:
    """The first ``n_regions`` that win attention; fewer if the map runs out of peaks.

    ``faces`` is a binary map of the image's size, mixed in with ``weight``. A winner on a
    face takes the face's shape.
    """
    saliency, grid = maps.saliency.astype(float), maps.saliency.shape
    face_cells = np.zeros(grid, bool)
    if faces is not None and faces.any():
        cover = resize_map(faces, grid)
        face_cells = cover >= min(0.5, cover.max())
        peak = saliency.max() or 2.0
        saliency = (1 - weight) * saliency + weight * peak * face_cells
        saliency *= peak / saliency.max()

    # Cells without input never fire, and they are most of the map.
    live = np.flatnonzero(saliency)
    drive = 2000 * (1e-9 * saliency.ravel()[live] + 1e-14)
    potential, inhibition = np.zeros(len(live)), np.zeros(len(live))
    winner_take_all = np.full(len(live), _REST)
    kept = 0.999**_STEPS_PER_MS
    regions: list[Region] = []
    for time_ms in range(1, _MAX_MS + 1 if len(live) else 0):
        # Within a millisecond the equations are linear, so they are solved instead of stepped.
        leak = 2000 * (1e-7 + inhibition) * _STEPS_PER_MS
        before = potential
        potential = potential + (drive * _STEPS_PER_MS - leak * potential) * exprel(-leak)
        inhibition *= 0.9999**_STEPS_PER_MS
        winner_take_all = kept * winner_take_all + (1 - kept) * 2.5 * (before + potential)
        if winner_take_all.max() <= _THRESHOLD:
            continue
        winner = _middle_of_best(winner_take_all, live, grid)
        row, column = divmod(int(live[winner]), grid[1])
        shape, suppressed = _region((row, column), maps, face_cells)
        inhibition += 0.1 * potential[winner] * suppressed.ravel()[live]
        winner_take_all[:] = _REST
        x_px, y_px = (column + 0.5) * maps.shape[1] / grid[1], (row + 0.5) * maps.shape[0] / grid[0]
        regions.append(Region(x_px, y_px, time_ms, shape))
        if len(regions) == n_regions:
            break
    return regions


def _middle_of_best(activity: Map, live: NDArray[np.intp], grid: tuple[int, ...]) -> int:
    """The most active cell. All cells of a face can tie, and then the innermost wins."""
    tied = np.zeros(grid, np.uint8)
    tied.flat[live] = activity == activity.max()
    return int(cv2.distanceTransform(tied, cv2.DIST_L1, 3).ravel()[live].argmax())


def _region(cell: Cell, maps: IttiMaps, faces: Mask) -> tuple[Mask, Map]:
    """The shape that is attended at ``cell``, and how strongly each cell is then inhibited."""
    blob = _connected(faces, cell) if faces[cell] else _proto_object(cell, maps)
    if blob is not None:
        suppressed = cv2.dilate(blob.astype(np.uint8), _diamond(2)).astype(float)
        return (blob if faces[cell] else _smoothed(blob, cell)), suppressed
    rows, columns = np.indices(maps.saliency.shape)
    radius = round(max(maps.shape) / 6) / 32
    spread = ((rows - cell[0]) ** 2 + (columns - cell[1]) ** 2) / (2 * (0.3 * radius) ** 2)
    disc = np.asarray(spread <= 1 / (2 * 0.3**2))
    return disc, np.exp(-spread) - 1e-4 * np.exp(-spread / 16)


def _proto_object(cell: Cell, maps: IttiMaps) -> Mask | None:
    """The blob around ``cell`` in the map that did most to make it win, if that is compact."""
    channel = max(maps.channels, key=lambda channel: channel.conspicuity[cell])
    feature = max(channel.features, key=lambda feature: feature[cell])
    for values in (feature, channel.conspicuity, maps.saliency):
        if values[cell] >= 0.001:
            blob = _connected(values > 0.05 * values[cell], cell)
            if blob.mean() < 0.1:
                return blob
    return None


def _smoothed(blob: Mask, cell: Cell) -> Mask:
    for radius in (2, 1):
        opened = cv2.morphologyEx(blob.astype(np.uint8), cv2.MORPH_OPEN, _diamond(radius))
        closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _diamond(radius)) > 0
        if closed[cell]:
            return _connected(closed, cell)
    return blob


def _connected(mask: Mask, cell: Cell) -> Mask:
    _, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    return labels == labels[cell]


def _diamond(radius: int) -> NDArray[np.uint8]:
    steps = np.abs(np.arange(-radius, radius + 1))
    return (np.add.outer(steps, steps) <= radius).astype(np.uint8)
