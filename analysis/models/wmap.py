"""Weighted Maximum Phase Alignment.

References
----------
López-García, Fdez-Vidal, Pardo and Dosil (2011), in Object Recognition, InTech, chapter 12.
"""

from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.special import expit

from ...stimuli.images import RGB
from ..maps import Map
from .filters import Blur, blurred, colour_components, fast_length, frequencies, log_gabors

_WAVELENGTHS_PX = [8.0, 16.0, 32.0]
_STRIDE = 3  # the last blur is far wider than this
_BORDER_CELLS = 3
_NOISE_MEDIANS = 2.409  # the mean and one deviation of Rayleigh noise, summed over the scales
_TINY = 1e-20


def wmap(rgb: RGB, *, blur: Blur = 0.02) -> Map:
    """Where the phases of three scales line up, once every frequency is equally strong."""
    grid = tuple(-(-n // _STRIDE) for n in rgb.shape[:2])
    padded = tuple(_STRIDE * fast_length(n) for n in grid)
    margins = [(0, long - n) for long, n in zip(padded, rgb.shape, strict=False)]
    total = np.zeros(grid, np.float32)
    for component in colour_components(rgb):
        phases = np.asarray(fft.fft2(np.pad(component, margins, mode="edge")))
        phases *= 1 / (np.abs(phases) + _TINY)
        total += _alignment(_monogenic(phases)[..., : grid[0], : grid[1]])
    inside = tuple(slice(edge := min(_BORDER_CELLS, n // 4), n - edge) for n in grid)
    cleared = np.zeros_like(total)
    cleared[inside] = total[inside]
    return blurred(cleared, blur)


def _monogenic(spectrum: np.ndarray) -> Map:
    """Scale × (even, odd across, odd down) × rows × columns, at every third pixel.

    Summing a spectrum's aliases before the inverse transform gives just those pixels, exactly.
    """
    rows, columns = (n // _STRIDE for n in spectrum.shape)
    folded = np.array(
        [
            (spectrum * gain).reshape(_STRIDE, rows, _STRIDE, columns).sum(axis=0).sum(axis=1)
            for gain in _gains(spectrum.shape)
        ]
    )
    responses = np.asarray(fft.ifft2(folded, overwrite_x=True))
    real, imaginary = np.real(responses), np.imag(responses)
    return np.stack([[real[0], imaginary[0], real[1]], real[2:], imaginary[2:]], axis=1)


@lru_cache(maxsize=2)  # the largest images' take 110 MB
def _gains(shape: tuple[int, int]) -> list[np.ndarray]:
    """Nine filters with real responses, packed in five complex ones."""
    frequency = frequencies(shape)
    radius = np.abs(frequency)
    bands = log_gabors(radius, _WAVELENGTHS_PX, np.log(2))
    riesz = 1j * frequency / (radius + _TINY)
    return [bands[0] + 1j * bands[1], bands[2], *(band * riesz for band in bands)]


def _alignment(vectors: Map) -> Map:
    amplitudes = np.sqrt(np.square(vectors).sum(axis=1))
    mean = vectors.sum(axis=0)
    best = (vectors * mean).sum(axis=1).max(axis=0) / (np.sqrt(np.square(mean).sum(axis=0)) + _TINY)
    noise = _NOISE_MEDIANS * np.median(amplitudes[0])
    # Alignment means little where only one scale responds.
    spread = (amplitudes.sum(axis=0) / (amplitudes.max(axis=0) + _TINY) - 1) / 2
    return np.maximum(best - noise, 0) * expit(10 * (spread - 0.25))
