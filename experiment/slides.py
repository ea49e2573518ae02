"""Images made ready for the screen, ahead of their turn."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..stimuli import Placement, Screen, load_image, place
from ..stimuli.images import RGB, file_sha256, resize
from ..stimuli.imageset import Stimulus
from ..stimuli.settings import Settings

_AHEAD = 3


@dataclass(frozen=True, eq=False)
class Slide:
    """Every pixel of the screen while one image is shown."""

    image: Stimulus
    sha256: str
    placement: Placement
    frame: RGB


def make_slide(image: Stimulus, screen: Screen, settings: Settings) -> Slide:
    rgb = load_image(image.path)
    at = place(rgb.shape, screen, settings.protocol.size_deg)
    frame = np.full(
        (screen.height_px, screen.width_px, 3), settings.screen.background_grey, np.uint8
    )
    area = np.s_[at.top_px : at.top_px + at.height_px, at.left_px : at.left_px + at.width_px]
    frame[area] = resize(rgb, at.width_px, at.height_px)
    return Slide(image, file_sha256(image.path), at, frame)


def load_ahead(images: list[Stimulus], screen: Screen, settings: Settings) -> Generator[Slide]:
    """The slides in order, made in the background a few at a time."""
    with ThreadPoolExecutor(1) as loader:
        coming: deque[Future[Slide]] = deque()
        for image in images:
            coming.append(loader.submit(make_slide, image, screen, settings))
            if len(coming) > _AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
