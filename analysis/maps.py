"""Gaze maps, and the arithmetic that all maps share."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array

from ..recording.fixations import off_image
from ..stimuli import InputError
from ..stimuli.geometry import Floats

Map = NDArray[np.floating]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_BAND_PX = 64


def gaze_map(
    x: ArrayLike,
    y: ArrayLike,
    shape: tuple[int, ...],
    sigma_px: ArrayLike,
    weights: ArrayLike | None = None,
) -> Floats:
    """Sum a Gaussian at each fixation.

    This equals counting fixations in their pixels and filtering with mirrored edges, so the
    map's sum is the sum of the weights.

    Parameters
    ----------
    x, y
        Fixations in image pixels. One that lies off the image is an error.
    shape
        The image's (H, W).
    sigma_px
        The Gaussian's standard deviation: one for all, or one for each fixation.
    weights
        Such as durations. By default each fixation counts once.
    """
    rows, columns, weights = fixated_pixels(x, y, shape, weights)
    sigmas = np.asarray(sigma_px, float)
    if sigmas.shape not in ((), rows.shape) or not (np.isfinite(sigmas) & (sigmas > 0)).all():
        raise InputError(f"sigma_px must be positive, once or for each fixation, not {sigma_px}.")
    sigmas = np.broadcast_to(sigmas, rows.shape)
    maps = [
        _blur(rows[sigmas == s], columns[sigmas == s], weights[sigmas == s], shape, s)
        for s in np.unique(sigmas)
    ]
    return sum(maps[1:], maps[0]) if maps else np.zeros(shape[:2])


def fixated_pixels(
    x: ArrayLike, y: ArrayLike, shape: tuple[int, ...], weights: ArrayLike | None
) -> tuple[Indices, Indices, Floats]:
    """Check fixations, and give each one's row, column and weight."""
    x, y = np.atleast_1d(np.asarray(x, float)), np.atleast_1d(np.asarray(y, float))
    weights = np.ones(x.shape) if weights is None else np.atleast_1d(np.asarray(weights, float))
    if not (x.ndim == 1 and x.shape == y.shape == weights.shape):
        raise InputError(
            "x, y and weights must be 1-D and equally long, "
            f"not {x.shape}, {y.shape}, {weights.shape}."
        )
    if (off := off_image(x, y, shape[1], shape[0])).any():
        raise InputError(
            f"{off.sum()} fixations, first ({x[off][0]}, {y[off][0]}), are NaN or off an image "
            f"{shape[1]} wide and {shape[0]} high. Leave them out."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("weights must be finite and not negative.")
    return y.astype(np.intp), x.astype(np.intp), weights


def checked_map(given: ArrayLike, name: str = "The saliency map") -> Map:
    """A user's map as floats."""
    values = np.asarray(given)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be numbers of shape (H, W), not {values.dtype} of shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds NaN or infinity. Replace those values.")
    return values if values.dtype == np.float32 else values.astype(float, copy=False)


def unit(values: Map, out: Map | None = None) -> Map:
    """Stretch to [0, 1]. A flat map becomes all zeros."""
    raised = np.subtract(values, values.min(), out=out, dtype=np.result_type(values, 1.0))
    return np.divide(raised, raised.max() or 1, out=raised)


def at_image_size(values: Map, shape: tuple[int, ...]) -> Map:
    """A model's own map as users get it: of the image's size, and from 0 to 1."""
    resized = resize_map(values, shape)
    return unit(resized, out=resized)


def density_at_image_size(values: Map, shape: tuple[int, ...]) -> Map:
    """Its peak is 1 too, but nothing is taken off: the values stay in proportion."""
    resized = resize_map(values, shape)
    return np.divide(resized, resized.max() or 1, out=resized)


def resize_map(values: Map, shape: tuple[int, ...]) -> Map:
    """Enlarge bilinearly, or shrink by averaging."""
    method = cv2.INTER_AREA if shape[1] < values.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, (shape[1], shape[0]), interpolation=method), values.dtype)


def _blur(
    rows: Indices, columns: Indices, weights: Floats, shape: tuple[int, ...], sigma_px: float
) -> Floats:
    """The Gaussian is separable, so the map is a product of two thin matrices."""
    rows, row_of = np.unique(rows, return_inverse=True)
    columns, column_of = np.unique(columns, return_inverse=True)
    across = coo_array((weights, (row_of, column_of))) @ gaussian_profiles(
        columns, shape[1], sigma_px
    )
    down, blurred = gaussian_profiles(rows, shape[0], sigma_px), np.empty(shape[:2])
    # A band of rows is reached only by the fixations near it.
    reach = _radius(sigma_px)
    for top in range(0, shape[0], _BAND_PX):
        band = slice(top, top + _BAND_PX)
        near = slice(*rows.searchsorted([top - reach, top + _BAND_PX + reach]))
        np.matmul(down[near, band].T, across[near], out=blurred[band])
    return blurred


def _radius(sigma_px: float) -> int:
    return int(4 * sigma_px + 0.5)


def gaussian_profiles(centres: Indices, length: int, sigma_px: float) -> Floats:
    """A row for each centre: a Gaussian cut at 4 sigma, with its ends folded back at the edges."""
    radius = _radius(sigma_px)
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-0.5 * (offsets / sigma_px) ** 2)
    # Mirroring makes the line periodic in twice its length, with an image of each centre.
    period: np.ndarray = np.bincount(offsets % (2 * length), taps / taps.sum(), 2 * length)
    windows = np.lib.stride_tricks.sliding_window_view(np.tile(period, 2), length)
    return windows[2 * length - centres] + windows[centres + 1]
