"""One module for each saliency model, and the registry of their names."""

from collections.abc import Callable
from dataclasses import dataclass

from ...stimuli.images import RGB
from ..maps import Map
from .centre import centre
from .itti import itti


@dataclass(frozen=True)
class Model:
    """A function from (H, W, 3) uint8 to (H, W), and whether that map is a density."""

    predict: Callable[[RGB], Map]
    density: bool = False


MODELS = {"itti": Model(itti), "centre": Model(centre)}
