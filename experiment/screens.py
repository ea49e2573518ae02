"""The participant's screen and, on a two-monitor rig, the operator's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..stimuli import Screen
from .operator_window import OperatorWindow
from .scene import ESCAPE, Scene, Text

if TYPE_CHECKING:
    from .stage import Stage


class Screens:
    """Keys count the same in either window. Without the operator's, all goes to the one screen."""

    def __init__(
        self, screen: Screen, stage: "Stage", operator: OperatorWindow | None, wait_text: str
    ) -> None:
        self.screen, self.stage = screen, stage
        self._operator, self._wait_text = operator, wait_text
        self._behind_overlay: Scene = []

    @property
    def has_operator(self) -> bool:
        return bool(self._operator and self._operator.is_open)

    def show(self, scene: Scene) -> float:
        """Show ``scene`` to the participant, and return when it appeared."""
        self.stage.draw(scene)
        shown_ms = self.stage.flip()
        self.mirror(scene)
        return shown_ms

    def show_operator(self, scene: Scene) -> None:
        """Show ``scene`` to the operator alone, if there is a window for that."""
        self.show([Text(self._wait_text)] if self.has_operator else scene)
        self.mirror(scene)

    def mirror(self, scene: Scene) -> None:
        self._behind_overlay = scene
        self.overlay([])

    def overlay(self, scene: Scene) -> None:
        if self._operator:
            self._operator.show(self._behind_overlay + scene)

    def next_key(self) -> str:
        return self.stage.next_key() or (self._operator.next_key() if self._operator else "")

    def escape_pressed(self) -> bool:
        """Take every waiting key press, and say whether Escape was among them."""
        return ESCAPE in list(iter(self.next_key, ""))

    @contextmanager
    def handed_over(self) -> Iterator[None]:
        """Leave the screen to a tracker's own window, so that nothing can cover it or take keys."""
        self.mirror([Text("The tracker's own set-up is on the participant's screen.")])
        self.stage.close()
        yield
        self.stage.open()
        self.escape_pressed()  # keys that were meant for the tracker
