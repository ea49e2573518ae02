"""Screens that wait for a person. In an unattended session they are shown and passed."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from ..stimuli import GazelabError
from ..stimuli.settings import Question
from .scene import BACKSPACE, ENTER, ESCAPE, Scene, Text, hint
from .screens import Screens

log = logging.getLogger(__name__)
T = TypeVar("T")

_MAX_ANSWER_LENGTH = 1000
QUIT = "Q: end the session and keep its data"


class SessionEnded(GazelabError):
    """The operator chose to end the session early."""

    def __init__(self) -> None:
        super().__init__("The operator ended the session.")


class Prompts:
    def __init__(self, screens: Screens, idle: Callable[[], None], *, unattended: bool) -> None:
        """``idle`` is called again and again while a prompt waits."""
        self._screens, self._idle, self.unattended = screens, idle, unattended

    def choose(
        self, scene: Scene, keys: Mapping[str, T], default: T, *, operator: bool = False
    ) -> T:
        """Show a screen until one of ``keys`` is pressed. Unattended, give ``default``."""
        self._drop_keys()
        while True:
            (self._screens.show_operator if operator else self._screens.show)(scene)
            if self.unattended:
                return default
            if (pressed := self._key().lower()) in keys:
                return keys[pressed]

    def message(self, text: str, *, operator: bool = False) -> None:
        self.choose(
            [Text(text), hint("Space: go on      Esc: pause")], {" ": 0}, 0, operator=operator
        )

    def menu(self, title: str, options: Mapping[str, str]) -> str:
        """Wait for the operator, even if unattended, and return the key of their choice.

        Ending the session is always on offer. It takes this second key because a session
        cannot be repeated.
        """
        lines = [
            f"{'Space' if key == ' ' else key.upper()}: {text}" for key, text in options.items()
        ]
        self._screens.escape_pressed()
        log.info(title)
        while True:
            self._screens.show_operator(
                [Text(title, 0.3), Text("\n".join([*lines, QUIT]), 0.6, 0.03)]
            )
            if (pressed := self._wait_key().lower()) in options:
                return pressed
            if pressed == "q":
                raise SessionEnded

    def rest(self, text: str, at_least_s: float) -> None:
        end = time.monotonic() + (0 if self.unattended else at_least_s)
        while (left_s := end - time.monotonic()) > 0:
            self._screens.show([Text(text), hint(f"{math.ceil(left_s)} s")])
            time.sleep(0.1)
            self._drop_keys()
        self.message(text)

    def ask(self, question: Question, *, operator: bool = False) -> str:
        """The answer as text. It is empty if the question was passed over."""
        self._drop_keys()
        typed = problem = ""
        while True:
            scene = _question_scene(question, typed, problem)
            (self._screens.show_operator if operator else self._screens.show)(scene)
            if self.unattended:
                return ""
            # Keys typed while the screen was drawn are taken at once, so that typing never lags.
            pressed = self._key()
            while pressed:
                if pressed == ENTER and not (problem := _problem(question, typed.strip())):
                    return _answer(question, typed.strip())
                typed = _edit(question, typed, pressed)
                pressed = self._key(wait=False)

    def _pause(self) -> None:
        self.menu("Paused", {" ": "go on"})

    def _drop_keys(self) -> None:
        """Keys from before a screen must not answer it, but Escape still counts."""
        if self._screens.escape_pressed():
            self._pause()

    def _key(self, *, wait: bool = True) -> str:
        pressed = self._wait_key() if wait else self._screens.next_key()
        if pressed == ESCAPE:
            self._pause()
            return ""
        return pressed

    def _wait_key(self) -> str:
        """The next key, or an empty string if the operator's window has gone meanwhile."""
        had_operator = self._screens.has_operator
        while (
            not (pressed := self._screens.next_key()) and self._screens.has_operator == had_operator
        ):
            self._idle()
            time.sleep(0.015)
        return pressed


def _question_scene(question: Question, typed: str, problem: str) -> Scene:
    action = "Press a number" if question.choices else "Type your answer"
    scene: Scene = [
        Text(question.text, 0.18),
        hint(f"{action}, then Enter      Enter alone: no answer      Esc: pause"),
    ]
    for number, choice in enumerate(question.choices or [], 1):
        chosen = typed == str(number)
        line = f"{number}   {choice}{'   <' if chosen else ''}"
        scene.append(
            Text(line, 0.26 + 0.06 * number, x=0.65, align="left", colour="yellow" * chosen)
        )
    if not question.choices:
        scene.append(Text(f"{typed}_", size=0.036 if len(typed) < 300 else 0.024))
        if len(typed) == _MAX_ANSWER_LENGTH:
            problem = "The answer is as long as it can be."
    return [*scene, Text(problem, 0.87, 0.03)] if problem else scene


def _edit(question: Question, typed: str, pressed: str) -> str:
    if pressed == BACKSPACE:
        return typed[:-1]
    if question.choices:
        return pressed if pressed in list("123456789"[: len(question.choices)]) else typed
    return (typed + pressed)[:_MAX_ANSWER_LENGTH] if len(pressed) == 1 else typed


def _problem(question: Question, typed: str) -> str:
    if not (question.range and typed):
        return ""
    low, high = question.range
    try:
        within = low <= float(_answer(question, typed)) <= high
    except ValueError:
        within = False
    return "" if within else f"Please type a number from {low:g} to {high:g}."


def _answer(question: Question, typed: str) -> str:
    if question.choices and typed:
        return question.choices[int(typed) - 1]
    return typed.replace(",", ".") if question.range else typed
