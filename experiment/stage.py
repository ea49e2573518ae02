"""A PsychoPy window: what is drawn in it and what is typed into it.

Importing this module needs a display.
"""

from collections import deque
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from psychopy import event, logging, monitors, visual
from psychopy.visual.circle import Circle
from psychopy.visual.shape import ShapeStim
from pyglet import gl
from pyglet.window import key

from .clock import now_ms
from .scene import BACKSPACE, ENTER, ESCAPE, Dot, Line, Picture, Scene, Text, ink

_NAMED = {key.RETURN: ENTER, key.NUM_ENTER: ENTER, key.ESCAPE: ESCAPE, key.BACKSPACE: BACKSPACE}


class Stage:
    """Drawing goes to the back buffer, and ``flip`` shows it."""

    def __init__(
        self,
        size_px: tuple[int, int],
        number: int,
        background_grey: int,
        *,
        full_screen: bool = True,
        pointer: bool = False,
    ) -> None:
        logging.console.setLevel(logging.ERROR)
        monitor = monitors.Monitor("gazelab-window")
        monitor.setSizePix(size_px)
        self._options = {
            "size": size_px,
            "fullscr": full_screen,
            "screen": number,
            "monitor": monitor,
            "color": (background_grey,) * 3,
            "waitBlanking": full_screen,
        }
        self._aspect, self._ink = size_px[0] / size_px[1], ink(background_grey)
        self._pointer, self._keys = pointer, deque[str]()
        self._window: Any = None
        self.open()

    def open(self) -> None:
        # Units of the window's height stay right where it has more pixels than it reports.
        window: Any = visual.Window(
            units="height",
            colorSpace="rgb255",
            winType="pyglet",
            checkTiming=False,
            autoLog=False,
            **self._options,
        )
        self._window = window
        handlers = {"on_text": self._on_text, "on_key_press": self._on_key}
        # The close button does nothing: a stray click must not take a window away.
        window.winHandle.push_handlers(**handlers, on_close=lambda: True)
        window.winHandle.set_caption("gazelab")
        window.mouseVisible = self._pointer
        if self._pointer and self._options["fullscr"]:
            event.Mouse(win=window).setPos((0, 0))  # where ioHub takes it to be until it moves
        self._picture: Any = visual.ImageStim(window, units="norm", size=(2, 2))
        self._dot: Any = Circle(window, 0.5, lineColor="black")
        self._line: Any = ShapeStim(window, vertices=[(0, 0), (1, 1)], closeShape=False)
        self._label = lru_cache(64)(self._make_label)

    def close(self) -> None:
        if self._window:
            self._label.cache_clear()
            self._window.close()
            self._window = None

    @property
    def drawn_px(self) -> tuple[int, int]:
        """The pixels that the window really draws."""
        width, height = self._window.frameBufferSize
        return int(width), int(height)

    def frame_intervals_ms(self, n: int) -> np.ndarray:
        return np.diff([self.flip() for _ in range(n + 1)])

    def draw(self, scene: Scene) -> None:
        self._window.clearBuffer()
        for item in scene:
            match item:
                case Text():
                    self._label(item).draw()
                case Dot():
                    self._dot.pos, self._dot.size = self._at(item.x, item.y), 2 * item.radius
                    self._dot.fillColor = item.colour
                    self._dot.draw()
                case Line():
                    self._line.vertices = [self._at(*item.start), self._at(*item.end)]
                    self._line.lineColor, self._line.lineWidth = item.colour, item.width_px
                    self._line.draw()
                case Picture():
                    self._picture.image = Image.fromarray(item.rgb)
                    self._picture.draw()
        gl.glFinish()  # now, so that the flip has nothing left to do

    def flip(self) -> float:
        """Show what was drawn, and return when it appeared."""
        self._window.flip()
        return now_ms()

    def next_key(self) -> str:
        """The oldest key press that has not been taken, or an empty string."""
        self._window.winHandle.dispatch_events()
        return self._keys.popleft() if self._keys else ""

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (x - 0.5) * self._aspect, 0.5 - y

    def _make_label(self, item: Text) -> Any:
        return visual.TextStim(
            self._window,
            item.text,
            pos=self._at(item.x, item.y),
            height=item.size,
            color=item.colour or self._ink,
            wrapWidth=min(1.3, 0.94 * self._aspect),
            alignText=item.align,
        )

    def _on_text(self, text: str) -> bool:
        self._keys.extend(character for character in text if character.isprintable())
        return True

    def _on_key(self, symbol: int, _modifiers: int) -> bool:
        if symbol in _NAMED:
            self._keys.append(_NAMED[symbol])
        return True
