"""The PsychoPy window: what is drawn in it and what is typed into it.

Importing this module needs a display.
"""

import time
from collections import deque
from typing import Any, Self

import numpy as np
from PIL import Image
from psychopy import logging, monitors, visual
from psychopy.visual.circle import Circle
from pyglet import gl
from pyglet.window import key

from ..stimuli import Screen
from ..stimuli.images import RGB
from ..stimuli.settings import ScreenSettings

# Keys that type no character. All others arrive as the text that they type.
ENTER, ESCAPE, BACKSPACE = "enter", "escape", "backspace"
_NAMED = {key.RETURN: ENTER, key.NUM_ENTER: ENTER, key.ESCAPE: ESCAPE, key.BACKSPACE: BACKSPACE}

_TARGET_DEG = 0.7


class Stage:
    """A full-screen window. Drawing goes to the back buffer, and ``flip`` shows it."""

    def __init__(self, screen: Screen, settings: ScreenSettings, *, pointer: bool) -> None:
        logging.console.setLevel(logging.ERROR)
        self._screen, self._keys = screen, deque[str]()
        monitor = monitors.Monitor("gazelab", width=screen.width_cm, distance=screen.distance_cm)
        monitor.setSizePix([screen.width_px, screen.height_px])
        # Units of the window's height stay right where it has more pixels than it reports.
        self._window: Any = visual.Window(
            (screen.width_px, screen.height_px),
            fullscr=True,
            screen=settings.number,
            monitor=monitor,
            units="height",
            color=(settings.background_grey,) * 3,
            colorSpace="rgb255",
            winType="pyglet",
            checkTiming=False,
            autoLog=False,
        )
        self._ink = "black" if settings.background_grey >= 110 else "white"
        self._picture: Any = visual.ImageStim(self._window, units="norm", size=(2, 2))
        handle = self._window.winHandle
        handle.push_handlers(on_text=self._on_text, on_key_press=self._on_key)
        self._window.mouseVisible = pointer
        if pointer:  # ioHub takes the pointer to be at the centre until it moves
            from psychopy.event import Mouse

            Mouse(win=self._window).setPos((0, 0))
        self.frame_ms = float(np.median(np.diff([self.flip() for _ in range(20)])))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._window.close()

    def flip(self) -> float:
        """Show what was drawn, and return when it appeared, in ms."""
        return self._window.flip() * 1000

    def clear(self) -> None:
        self._window.clearBuffer()

    def draw_frame(self, frame: RGB) -> None:
        """Draw a picture that has the screen's size, pixel for pixel."""
        self._picture.image = Image.fromarray(frame)
        self._picture.draw()
        gl.glFinish()  # now, so that the flip has nothing left to do

    def draw_target(self, x_px: float, y_px: float) -> None:
        radius = _TARGET_DEG / 2 / self._screen.size_deg[1]
        self.draw_dot(x_px, y_px, radius, "white")
        self.draw_dot(x_px, y_px, radius / 3, "black")

    def draw_dot(self, x_px: float, y_px: float, radius: float, colour: str) -> None:
        """``radius`` is a fraction of the screen's height."""
        width, height = self._screen.width_px, self._screen.height_px
        position = ((x_px - width / 2) / height, (height / 2 - y_px) / height)
        Circle(self._window, radius, pos=position, fillColor=colour, lineColor="black").draw()

    def draw_text(
        self, text: str, y: float = 0, size: float = 0.036, align: str = "center"
    ) -> None:
        """``y`` (up from the centre) and ``size`` are fractions of the screen's height."""
        wrap = min(1.15, 0.9 * self._screen.width_px / self._screen.height_px)
        visual.TextStim(
            self._window,
            text,
            pos=(0, y),
            height=size,
            color=self._ink,
            wrapWidth=wrap,
            alignText=align,
        ).draw()

    def next_key(self) -> str:
        """The oldest key press that has not been taken, or an empty string."""
        self._window.winHandle.dispatch_events()
        return self._keys.popleft() if self._keys else ""

    def wait_key(self) -> str:
        while not (pressed := self.next_key()):
            time.sleep(0.01)
        return pressed

    def escape_pressed(self) -> bool:
        """Take every waiting key press, and say whether Escape was among them."""
        return ESCAPE in list(iter(self.next_key, ""))

    def _on_text(self, text: str) -> bool:
        self._keys.extend(character for character in text if character.isprintable())
        return True

    def _on_key(self, symbol: int, _modifiers: int) -> bool:
        if symbol in _NAMED:
            self._keys.append(_NAMED[symbol])
        return True
