"""Screens that wait for a person. In an unattended session they are shown and passed."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from ..stimuli import GazelabError
from ..stimuli.settings import Question
from .stage import BACKSPACE, ENTER, ESCAPE, Stage

log = logging.getLogger(__name__)
T = TypeVar("T")

_MAX_ANSWER_LENGTH = 500


class SessionEnded(GazelabError):
    """The operator chose to end the session early."""


class Prompts:
    def __init__(self, stage: Stage, *, unattended: bool) -> None:
        self._stage, self._unattended = stage, unattended

    def choose(self, draw: Callable[[], None], hint: str, keys: Mapping[str, T], default: T) -> T:
        """Show a screen until one of ``keys`` is pressed. Unattended, give ``default``."""
        self._drop_keys()
        while True:
            self._show(draw, hint)
            if self._unattended:
                return default
            if (pressed := self._key().lower()) in keys:
                return keys[pressed]

    def message(self, text: str) -> None:
        self.choose(lambda: self._stage.draw_text(text), "Space: go on", {" ": None}, None)

    def rest(self, text: str, at_least_s: float) -> None:
        end = time.monotonic() + (0 if self._unattended else at_least_s)
        while (left_s := end - time.monotonic()) > 0:
            self._show(lambda: self._stage.draw_text(text), f"{math.ceil(left_s)} s")
            time.sleep(0.1)
            self._drop_keys()
        self.message(text)

    def pause(self) -> None:
        """Wait for the operator. Ending takes a second key, since a session cannot be repeated."""
        log.info("Paused")
        while True:
            self._stage.draw_text("Paused")
            self._stage.draw_text(
                "Space: go on      Q: end the session and keep its data", -0.44, 0.026
            )
            self._stage.flip()
            match self._stage.wait_key().lower():
                case " ":
                    return
                case "q":
                    raise SessionEnded("The operator ended the session.")

    def ask(self, question: Question) -> str:
        """The answer as text. It is empty if the question was passed over."""
        self._drop_keys()
        typed = problem = ""
        while True:
            self._show_question(question, typed, problem)
            if self._unattended:
                return ""
            # Keys typed while the screen was drawn are taken at once, so that typing never lags.
            pressed = self._key()
            while pressed:
                if pressed == ENTER and not (problem := _problem(question, typed.strip())):
                    return _answer(question, typed.strip())
                typed = _edit(question, typed, pressed)
                pressed = self._key(wait=False)

    def _show_question(self, question: Question, typed: str, problem: str) -> None:
        def draw() -> None:
            self._stage.draw_text(question.text, 0.32)
            if question.choices:
                for number, choice in enumerate(question.choices, 1):
                    mark = "  <" if typed == str(number) else ""
                    self._stage.draw_text(
                        f"{number}   {choice}{mark}", 0.24 - 0.06 * number, align="left"
                    )
            else:
                self._stage.draw_text(f"{typed}_")
            if problem:
                self._stage.draw_text(problem, -0.37, 0.03)

        action = "Press a number" if question.choices else "Type your answer"
        self._show(draw, f"{action}, then Enter      Enter alone: no answer")

    def _show(self, draw: Callable[[], None], hint: str) -> None:
        draw()
        self._stage.draw_text(f"{hint}      Esc: pause", -0.46, 0.024)
        self._stage.flip()

    def _drop_keys(self) -> None:
        """Keys from before a screen must not answer it, but Escape still counts."""
        if self._stage.escape_pressed():
            self.pause()

    def _key(self, *, wait: bool = True) -> str:
        pressed = self._stage.wait_key() if wait else self._stage.next_key()
        if pressed == ESCAPE:
            self.pause()
            return ""
        return pressed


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
