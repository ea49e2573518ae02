"""A guess at an image's gaze map, against which its maps can be scored before anyone looks."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ...stimuli.geometry import Floats
from .blends import expected_scores
from .layers import Layers
from .scene import Scene, blurred


def expect(scene: Scene, stand_ins: Sequence[Layers]) -> dict[str, Floats]:
    """The scores that each stand-in expects of each of ``BLENDS``."""
    grid, cues = scene.maps.shape[1:], scene.cues.astype(float)
    densities = np.stack([blurred(softmax(s(cues)).reshape(grid), 0.5) for s in stand_ins])
    return expected_scores(scene.maps, densities)
