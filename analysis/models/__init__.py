"""One module for each saliency model, and the registry of their names."""

from collections.abc import Callable
from dataclasses import dataclass

from ..maps import Map
from .aws import aws
from .bms import bms
from .centre import centre
from .context_aware import context_aware
from .gbvs import gbvs
from .itti import itti
from .wmap import wmap


@dataclass(frozen=True)
class Model:
    """A function from (H, W, 3) uint8 to a map of any size, and whether that map is a density.

    The function's keyword arguments are the parameters that users may set. A density must be
    above zero everywhere. It keeps its proportions, and its information gain is exact.
    """

    predict: Callable[..., Map]
    density: bool = False
    worth_caching: bool = True


MODELS = {
    "itti": Model(itti),
    "gbvs": Model(gbvs),
    "aws": Model(aws),
    "context-aware": Model(context_aware),
    "wmap": Model(wmap),
    "bms": Model(bms),
    "centre": Model(centre, worth_caching=False),
}
