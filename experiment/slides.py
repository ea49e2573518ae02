"""Images made ready for the screen, ahead of their turn."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..stimuli import Placement, Screen, load_image, place
from ..stimuli.images import RGB, file_sha256, resize, shrink
from ..stimuli.settings import Settings
from .resume import Item

_AHEAD = 3


@dataclass(frozen=True, eq=False)
class Slide:
    """Every pixel of the screen while one image is shown."""

    item: Item
    sha256: str
    placement: Placement
    frame: RGB
    thumbnail: RGB  # of the frame, for the operator


def make_slide(item: Item, screen: Screen, settings: Settings) -> Slide:
    rgb = load_image(item.image.path)
    at = place(rgb.shape, screen, settings.protocol.size_deg)
    frame = np.full(
        (screen.height_px, screen.width_px, 3), settings.screen.background_grey, np.uint8
    )
    area = np.s_[at.top_px : at.top_px + at.height_px, at.left_px : at.left_px + at.width_px]
    frame[area] = resize(rgb, at.width_px, at.height_px)
    # Hashed anew, since the file may have changed after the session was planned.
    return Slide(item, file_sha256(item.image.path), at, frame, shrink(frame, 480))


def load_ahead(items: list[Item], screen: Screen, settings: Settings) -> Generator[Slide]:
    """The slides in order, made in the background a few at a time."""
    with ThreadPoolExecutor(1) as loader:
        coming: deque[Future[Slide]] = deque()
        for item in items:
            coming.append(loader.submit(make_slide, item, screen, settings))
            if len(coming) > _AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
