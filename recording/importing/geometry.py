"""The screen, and where each image was drawn on it: as stated, or as the file says."""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from ...stimuli import InputError, Placement, Screen, place
from ...stimuli.errors import suggestion
from ...stimuli.settings import ScreenSettings
from ..readers.cues import Showing
from .runs import Run

PLACEMENTS = ("centre", "fit", "stretch")
_PLACEMENT_HELP = (
    "--placement centre (at their own size), fit (as large as fits), stretch (over the whole "
    "screen), or LEFT,TOP,WIDTH,HEIGHT in screen pixels"
)
_OPTIONS = {
    "screen_px": "--screen-px WIDTHxHEIGHT",
    "screen_cm": "--screen-cm WIDTHxHEIGHT",
    "distance_cm": "--distance-cm N",
}


@dataclass(frozen=True)
class Geometry:
    """What a user states. It overrules the files, which must tell whatever is left out.

    ``placement`` is ``centre``, ``fit``, ``stretch``, or ``LEFT,TOP,WIDTH,HEIGHT`` in pixels.
    """

    screen_px: tuple[int, int] | None = None
    screen_cm: tuple[float, float] | None = None
    distance_cm: float | None = None
    placement: str | None = None

    def __post_init__(self) -> None:
        if self.placement is not None:
            _drawn(self.placement)

    def screen(self, run: Run) -> Screen:
        facts = {key: getattr(self, key) for key in _OPTIONS}
        facts = {key: getattr(run.gaze, key) if v is None else v for key, v in facts.items()}
        if missing := [_OPTIONS[key] for key, value in facts.items() if value is None]:
            raise InputError(
                f"{run}: does not give the whole geometry of the screen, which degrees rest on. "
                f"State {' and '.join(missing)}."
            )
        (width_px, height_px), (width_cm, height_cm), distance_cm = facts.values()
        screen = Screen(width_px, height_px, float(width_cm), float(height_cm), float(distance_cm))
        try:
            screen_settings(screen)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{run}: the screen's {problem['loc'][0]} cannot be {problem['input']}. "
                f"{problem['msg']}. State {', '.join(_OPTIONS.values())}."
            ) from error
        return screen

    def place(
        self, run: Run, showing: Showing, shape: tuple[int, int], screen: Screen
    ) -> Placement:
        height, width = shape
        whole = (screen.width_px, screen.height_px)
        drawn = _drawn(self.placement) if self.placement else showing.drawn
        if drawn is None and (width, height) != whole:
            raise InputError(
                f"{run}: does not say where {showing.image} ({width}×{height}) was drawn on the "
                f"{whole[0]}×{whole[1]} screen. State how images were shown: {_PLACEMENT_HELP}."
            )
        anchor, numbers = drawn or ("FILL", ())
        if anchor == "FIT":
            return place(shape, screen)
        size = whole if anchor == "FILL" else numbers[2:4] if len(numbers) == 4 else (width, height)
        if anchor == "CENTER":
            x, y = numbers[:2] if len(numbers) >= 2 else (whole[0] / 2, whole[1] / 2)
            corner = (x - size[0] / 2, y - size[1] / 2)
        else:
            corner = numbers[:2] if anchor == "TOP_LEFT" and len(numbers) >= 2 else (0, 0)
        if not (min(size) >= 1 and all(abs(value) < 1e5 for value in (*corner, *size))):
            raise InputError(
                f"{run}: {showing.image} cannot have been drawn {size[0]:g}×{size[1]:g} at "
                f"{corner[0]:g}, {corner[1]:g}. State {_PLACEMENT_HELP}."
            )
        return Placement(width, height, *(int(value // 1) for value in (*corner, *size)))


def screen_settings(screen: Screen) -> ScreenSettings:
    return ScreenSettings(
        width_cm=screen.width_cm,
        height_cm=screen.height_cm,
        distance_cm=screen.distance_cm,
        resolution_px=(screen.width_px, screen.height_px),
    )


def _drawn(text: str) -> tuple[str, tuple[float, ...]]:
    """A stated placement, in the terms of ``Showing.drawn``."""
    word = text.strip().lower().replace("center", "centre")
    if word in PLACEMENTS:
        return {"centre": "CENTER", "fit": "FIT", "stretch": "FILL"}[word], ()
    if re.fullmatch(r"-?\d+([ ,;]+-?\d+){3}", word):
        return "TOP_LEFT", tuple(map(float, re.split(r"[ ,;]+", word)))
    hint = suggestion(word, [*PLACEMENTS, "LEFT,TOP,WIDTH,HEIGHT"])
    raise InputError(f"--placement cannot be {text!r}. {hint}")
