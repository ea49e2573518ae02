"""The rule that turns rounds of the Porta test into a dominant eye."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..recording.session import Eye

Answer = Literal["left", "right", "unclear"]

EXTRA_ROUNDS = 2


@dataclass(frozen=True)
class Dominance:
    """The eye to record, and how firm the test was."""

    eye: Eye
    basis: Literal["unanimous", "majority", "undecided"]


def dominant_eye(answers: Sequence[Answer], repeats: int) -> Dominance | None:
    """Decide from the rounds so far, or return None if another is needed.

    ``repeats`` rounds that name one eye settle it. Otherwise two more follow, and the eye
    named more often wins. A tie goes to the right eye, which is dominant in most people.
    """
    left, right = answers.count("left"), answers.count("right")
    eye = "left" if left > right else "right"
    if len(answers) == repeats == max(left, right):
        return Dominance(eye, "unanimous")
    if len(answers) < repeats + EXTRA_ROUNDS:
        return None
    return Dominance(eye, "undecided" if left == right else "majority")
