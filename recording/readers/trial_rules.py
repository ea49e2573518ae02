"""What a user states about the trials of other trackers' files."""

import math
import re
from dataclasses import dataclass

from ...stimuli import InputError


@dataclass(frozen=True)
class TrialRules:
    """What a user states about trials. Whatever is left out goes by the usual messages.

    Attributes
    ----------
    image_pattern
        A regular expression for the messages that name an image. Its group is the name.
    image
        The one image that was shown throughout, for files that name none.
    image_variable
        The trial variable, or the column, that names the image.
    start_pattern, end_pattern
        Regular expressions for the messages sent as the image appears and goes.
    duration_ms
        The longest that an image counts as shown.
    """

    image_pattern: str | None = None
    image: str | None = None
    image_variable: str | None = None
    start_pattern: str | None = None
    end_pattern: str | None = None
    duration_ms: float | None = None

    def __post_init__(self) -> None:
        for name in ("image", "start", "end"):
            if (text := getattr(self, f"{name}_pattern")) is not None:
                pattern(text, f"--{name}-pattern", needs_group=name == "image")
        if sum(map(bool, (self.image, self.image_pattern, self.image_variable))) > 1:
            raise InputError("Give only one of --image, --image-pattern and --image-variable.")
        if self.duration_ms is not None and not 50 <= self.duration_ms < math.inf:
            raise InputError(f"--duration-ms is {self.duration_ms:g}. Give 50 ms or more.")


def pattern(text: str, option: str, *, needs_group: bool) -> re.Pattern[str]:
    try:
        compiled = re.compile(text)
    except re.error as error:
        raise InputError(f"{option} {text!r} is no regular expression: {error}.") from error
    if needs_group and compiled.groups != 1:
        raise InputError(f"{option} {text!r} needs one group around the name, such as (\\S+).")
    return compiled
