"""A file's trials, and the images that its columns and messages name for each.

A trial is what lies between two markers such as TRIALID, or else a recording block. Its image is
named by a message sent as it appeared, or by a variable that holds for the whole trial.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import pandas as pd

from ...stimuli import InputError
from ...stimuli.errors import some
from ...stimuli.images import SUFFIXES
from .base import frame
from .headings import plain_name
from .trial_rules import TrialRules

_MARKERS = [re.compile(p, re.I) for p in (r"TRIALID\b", r"(start_trial|trial_?start)\b")]
VARIABLE = re.compile(r"(?:!V\s+TRIAL_VAR|var)\s+(\S+)\s+(.*)")
# MATLAB's %d writes a number that is not whole as 9.605000e+02.
_IMGLOAD = re.compile(
    r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?\d+\.?\d*(?:e[-+]\d+)?){0,4})$"
)
IMAGE_FILE = re.compile(rf"(?i)^(.*\S\.(?:{'|'.join(s[1:] for s in sorted(SUFFIXES))}))\b")
_GOES = re.compile(r"((?i:(?<![a-z])(off|offset|end|stop))|Off|Offset|End|Stop)(?![a-z])")
USUAL_COLUMNS = list(frame("trials"))

Known = Callable[[str], str | None]  # the image file that a name stands for


@dataclass(frozen=True)
class Showing:
    """One image, once. ``since`` and ``until`` say what dated it, ``written`` how it was named.

    ``drawn`` is IMGLOAD's FILL, CENTER or TOP_LEFT with its numbers, if the file tells.
    """

    image: str
    onset_ms: float = math.nan
    offset_ms: float = math.nan
    block: int = 0
    drawn: tuple[str, tuple[float, ...]] | None = None
    since: str = ""
    until: str = ""
    written: str = ""
    aborted_by: str = ""  # the message that says so


@dataclass
class Trial:
    onset_ms: float
    offset_ms: float
    block: int | None = None  # if the trial is just that
    messages: list[tuple[float, str]] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def cued_trials(
    blocks: pd.DataFrame, texts: list[tuple[float, str]], rules: TrialRules, known: Known
) -> list[tuple[Trial, list[Showing]]]:
    """Each trial with its cues: showings that have no end yet, and perhaps no start."""
    by_column = not rules.image_pattern and (
        plain_name(rules.image_variable) in map(plain_name, blocks.columns.astype(str))
        if rules.image_variable
        else bool(rules.image) or any(map(known, set(blocks["image"]) - {""}))
    )
    marker = next((m for m in _MARKERS if any(m.match(text) for _, text in texts)), None)
    trials = _trials(blocks.to_dict("records"), texts, None if by_column else marker)
    named = [list(_cues(trial, rules, known, by_column)) for trial in trials]
    return list(zip(trials[1:-1], _aligned(trials, named, known), strict=True))


def _trials(
    blocks: list[dict], texts: list[tuple[float, str]], marker: re.Pattern[str] | None
) -> list[Trial]:
    """The trials, and one more at each end for the messages that lie before or after them all."""
    if marker:
        onsets = [t_ms for t_ms, text in texts if marker.match(text)]
        trials = [Trial(*span) for span in zip(onsets, [*onsets[1:], math.inf], strict=True)]
    else:
        onsets = [block["onset_ms"] for block in blocks]
        trials = [Trial(b["onset_ms"], b["offset_ms"], n) for n, b in enumerate(blocks)]
        for trial, block in zip(trials, blocks, strict=True):
            trial.variables = {
                k: f"{v:.15g}" if isinstance(v, float) else str(v)
                for k, v in block.items()
                if k == "image" or k not in USUAL_COLUMNS
            }
    trials = [Trial(-math.inf, -math.inf), *trials, Trial(math.inf, math.inf)]
    n_markers = 0
    for t_ms, text in texts:
        variable = VARIABLE.match(text)
        n_markers += bool(marker and marker.match(text))
        index = n_markers if marker else bisect_right(onsets, t_ms)
        # Between blocks, variables sum up the last one and other messages prepare the next.
        if not (marker or variable) and t_ms > trials[index].offset_ms:
            index += 1
        trials[index].messages.append((t_ms, text))
        if variable:
            trials[index].variables[variable[1]] = variable[2].strip("\"' ")
    return trials


def _aligned(trials: list[Trial], cues: list[list[Showing]], known: Known) -> list[list[Showing]]:
    """The cues of the real trials, each moved to its neighbour if that is whose it is.

    A name between two trials may be either's. Where one is left over at one end of the file and
    the trial at the other end has none, they all belong one trial further that way.
    """

    def any_known(groups: Sequence[list[Showing]]) -> bool:
        return any(known(cue.image) for group in groups for cue in group)

    def is_late(cue: Showing, trial: Trial, following: Trial) -> bool:
        return not cue.onset_ms < (trial.onset_ms + following.onset_ms) / 2

    own = cues[1:-1]
    if cues[0] and own:
        ahead = [
            [c for c in group[-1:] if c.since == cues[0][-1].since and is_late(c, *pair)]
            for group, pair in zip(cues[:-2], pairwise(trials), strict=False)
        ]
        rest = [g[: len(g) - len(a)] for g, a in zip(own, [*ahead[1:], []], strict=True)]
        if any_known(ahead) and not any_known(rest):
            return [moved + kept for moved, kept in zip(ahead, rest, strict=True)]
    if cues[-1] and own and not own[0]:
        behind = [
            [replace(c, onset_ms=math.nan) for c in group[:1] if c.onset_ms < trial.onset_ms]
            for group, trial in zip(cues[2:], trials[2:], strict=True)
        ]
        if any_known(behind) and all(
            len(g) == len(b) for g, b in zip(cues[2:], behind, strict=True)
        ):
            return behind
    return own


def _cues(trial: Trial, rules: TrialRules, known: Known, by_column: bool) -> Iterator[Showing]:
    """The trial's images. Those named by a variable have no time yet."""
    named = list(_named_in_messages(trial, known))
    drawn = {cue.image: cue.drawn for cue in named if cue.drawn}

    def cue_for(written: str, t_ms: float, since: str) -> Showing:
        name = known(written) or written
        return Showing(name, t_ms, drawn=drawn.get(name), since=since, written=written)

    if rules.image_pattern:
        for t_ms, text in trial.messages:
            if (found := re.search(rules.image_pattern, text)) and found[1]:
                yield cue_for(found[1], math.nan if VARIABLE.match(text) else t_ms, "its message")
        return
    values = trial.variables
    if rules.image_variable or by_column:
        wanted = plain_name(rules.image_variable or "image")
        keys = [key for key, value in values.items() if value and plain_name(str(key)) == wanted]
    else:
        keys = [key for key, value in values.items() if IMAGE_FILE.match(value)]
        if any(known(cue.image) for cue in named) or not keys:
            yield from (replace(cue, drawn=drawn.get(cue.image)) for cue in named)
            return
        if len({known(values[key]) for key in keys} - {None}) > 1:
            raise InputError(
                f"several variables name images: {some(keys)}. Choose one with --image-variable."
            )
        keys.sort(key=lambda key: known(values[key]) is None)
    yield from (cue_for(values[key], math.nan, key) for key in keys[:1])


def _named_in_messages(trial: Trial, known: Known) -> Iterator[Showing]:
    for t_ms, text in trial.messages:
        if load := _IMGLOAD.match(text):
            name, drawn = load[2].strip('"'), (load[1], tuple(map(float, load[3].split())))
            yield Showing(known(name) or name, t_ms, drawn=drawn, since="IMGLOAD", written=name)
        elif not (text.startswith("!") or VARIABLE.match(text)) and (
            file := IMAGE_FILE.match(text)
        ):
            # A name may hold spaces, so try each ending of the text, the longest first.
            endings = [file[1][word.start() :] for word in re.finditer(r"[^\s=:,;\"']+", file[1])]
            # Words before a folder would pass for part of it.
            n_paths = sum(bool(re.search(r"[/\\]", ending)) for ending in endings)
            endings = endings[max(n_paths - 1, 0) :]
            written = next(filter(known, endings), endings[-1])
            goes = _GOES.search(text.replace(written, ""))
            # An image that goes is followed by none.
            name = "" if goes else known(written) or written
            yield Showing(name, t_ms, since="its message", written=written)
