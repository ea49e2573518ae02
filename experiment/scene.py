"""What a screen shows, as plain values, so that either window can draw it.

Positions are fractions of the screen from its top left. Sizes are fractions of its height.
"""

from dataclasses import dataclass

from ..stimuli import Screen
from ..stimuli.images import RGB

# Keys that type no character. All others arrive as the text that they type.
ENTER, ESCAPE, BACKSPACE = "enter", "escape", "backspace"

_TARGET_DEG = 0.7


@dataclass(frozen=True)
class Text:
    text: str
    y: float = 0.5
    size: float = 0.036
    x: float = 0.5
    align: str = "center"
    colour: str = ""  # by default, whichever of black and white shows on the background


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    colour: str


@dataclass(frozen=True)
class Line:
    start: tuple[float, float]
    end: tuple[float, float]
    colour: str = "black"
    width_px: float = 3


@dataclass(frozen=True, eq=False)
class Picture:
    """It fills the screen, pixel for pixel if it has the screen's size."""

    rgb: RGB


Scene = list[Text | Dot | Line | Picture]


def hint(keys: str) -> Text:
    return Text(keys, 0.96, 0.023)


def fractions(x_px: float, y_px: float, screen: Screen) -> tuple[float, float]:
    return x_px / screen.width_px, y_px / screen.height_px


def target(x_px: float, y_px: float, screen: Screen) -> Scene:
    radius, (x, y) = _TARGET_DEG / 2 / screen.size_deg[1], fractions(x_px, y_px, screen)
    return [Dot(x, y, radius, "white"), Dot(x, y, radius / 3, "black")]


def cross(screen: Screen, background_grey: int) -> Scene:
    dx, dy = (_TARGET_DEG / 2 / size_deg for size_deg in screen.size_deg)
    arms = [((0.5 - dx, 0.5), (0.5 + dx, 0.5)), ((0.5, 0.5 - dy), (0.5, 0.5 + dy))]
    return [Line(start, end, ink(background_grey)) for start, end in arms]


def ink(background_grey: int) -> str:
    return "black" if background_grey >= 110 else "white"
