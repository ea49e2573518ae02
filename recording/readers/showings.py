"""Which image was on the screen when, from a file's columns and messages."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import isnan
from operator import itemgetter

import pandas as pd

from ...stimuli import InputError
from .base import RECTANGLE
from .cues import IMAGE_FILE, Known, Showing, Trial, cued_trials
from .trial_rules import TrialRules

_STARTS = r"(?i)^(SYNCTIME|DISPLAY[_ ]ON|(image|img|picture|stim|stimulus)[_ ]?on(set)?)\b"
_ENDS = (
    r"(?i)^(TRIAL_RESULT|TRIAL OK|stop_trial|end_trial|trial_?end|ENDBUTTON|blank_screen|!V CLEAR"
    r"|DISPLAY[_ ]OFF|(image|img|picture|stim|stimulus)[_ ]?(off(set)?|end))\b"
)
# How SR Research's templates report a trial's outcome. A TRIAL_RESULT above 0 is a button.
_ABORTS = (
    r"TRIAL_RESULT\s+-1\b|TRIAL (ABORTED|REPEATED|ERROR)\b|EXPERIMENT ABORTED"
    r"|trial_skipped_by_user|terminated_by_user|tracker_disconnected"
)
_VERDICT = re.compile(rf"{_ABORTS}|TRIAL_RESULT|TRIAL OK")
# Messages this close belong to one change of the screen.
_AT_ONCE_MS = 50
# A trial's only image message, sent this near its end, names the image but does not date it.
_AFTERTHOUGHT_MS = 200
_STATED = "the stated duration"
UNDATED = ("the block's start", "the trial's start")


def find_showings(
    blocks: pd.DataFrame, messages: pd.DataFrame, rules: TrialRules, known: Known
) -> list[Showing]:
    """Every showing, in order, from blocks that follow each other on one clock.

    ``known`` gives the image file that a name stands for. Other names stay as they are written.
    """
    blocks = blocks.assign(image=rules.image) if rules.image else blocks
    rows = blocks.to_dict("records")
    spans = [(row["onset_ms"], row["offset_ms"]) for row in rows]
    in_order = messages.dropna(subset="t_ms").sort_values("t_ms", kind="stable")
    texts = list(zip(in_order["t_ms"].tolist(), in_order["text"].tolist(), strict=True))
    verdicts = [(t_ms, said[0]) for t_ms, text in texts if (said := _VERDICT.match(text))]
    trials, found = cued_trials(blocks, texts, rules, known), []
    next_onsets = [*(trial.onset_ms for trial, _ in trials[1:]), math.inf]
    for (trial, cues), next_ms in zip(trials, next_onsets, strict=False):
        if trial.block is not None and not isnan(rows[trial.block]["left_px"]):
            drawn = ("TOP_LEFT", tuple(rows[trial.block][key] for key in RECTANGLE))
            cues = [replace(cue, drawn=cue.drawn or drawn) for cue in cues]
        found += _judged(_dated(cues, trial, spans, rules), verdicts, next_ms, rules)
    return found


def with_images(blocks: pd.DataFrame, messages: pd.DataFrame) -> pd.DataFrame:
    """Blocks with the image that their messages name, where that is just one."""
    if messages.empty or not (blocks["onset_ms"].diff().iloc[1:] > 0).all():
        return blocks

    def known(name: str) -> str | None:
        return re.split(r"[/\\]", name)[-1] if IMAGE_FILE.match(name) and " " not in name else None

    try:
        found = find_showings(blocks, messages, TrialRules(), known)
    except InputError:
        return blocks
    names = pd.Series([s.image for s in found], [s.block for s in found], "str").groupby(level=0)
    only = names.first()[names.nunique() == 1].reindex(blocks.index, fill_value="")
    return blocks.assign(image=blocks["image"].mask(blocks["image"] == "", only))


def _dated(
    cues: list[Showing], trial: Trial, blocks: Sequence[tuple[float, float]], rules: TrialRules
) -> list[Showing]:
    starts, ends = (
        [(t_ms, _first_word(text)) for t_ms, text in trial.messages if re.search(regex, text)]
        for regex in (rules.start_pattern or _STARTS, rules.end_pattern or _ENDS)
    )
    # An image that is named again while it is on the screen is still the same showing.
    cues = cues[:1] + [
        cue
        for last, cue in pairwise(cues)
        if cue.image != last.image or _first(ends, last.onset_ms + _AT_ONCE_MS)[0] <= cue.onset_ms
    ]
    changes = [
        (cue.onset_ms, "the next image's message") for cue in cues if not isnan(cue.onset_ms)
    ]

    def date(cue: Showing) -> Showing | None:
        limit = min(
            _first(changes, cue.onset_ms + _AT_ONCE_MS), (trial.offset_ms, "the next trial")
        )
        from_ms = -math.inf if isnan(cue.onset_ms) else cue.onset_ms
        start = _first(starts, from_ms - _AT_ONCE_MS * bool(rules.start_pattern))
        if start[0] >= limit[0]:
            if rules.start_pattern:
                return None
            start = (from_ms, cue.since)
        if (block := _block_of(start[0], trial, blocks)) is None:
            return None
        onset_ms, since = max(
            [start, *zip((blocks[block][0], trial.onset_ms), UNDATED, strict=True)],
            key=itemgetter(0),
        )
        offset_ms, until = min(
            (onset_ms + (rules.duration_ms or math.inf), _STATED),
            _first(ends, onset_ms + _AT_ONCE_MS),
            (blocks[block][1], "the block's end"),
            limit,
            key=itemgetter(0),
        )
        showing = Showing(
            cue.image, onset_ms, offset_ms, block, cue.drawn, since, until, cue.written
        )
        return showing if onset_ms < offset_ms else None

    found = [showing for cue in cues if cue.image and (showing := date(cue))]
    too_late = all(
        s.offset_ms - s.onset_ms < _AFTERTHOUGHT_MS and s.until != _STATED for s in found
    )
    if len(cues) == 1 and cues[0].image and too_late:
        return list(filter(None, [date(replace(cues[0], onset_ms=math.nan))])) or found
    return found


def _judged(
    showings: list[Showing], verdicts: list[tuple[float, str]], next_ms: float, rules: TrialRules
) -> Iterator[Showing]:
    """A trial's showings, of which the last is marked if the experiment says that it broke off."""
    last_ms = max((showing.onset_ms for showing in showings), default=math.nan)
    t_ms, said = _first(verdicts, math.nextafter(last_ms, math.inf))
    aborted = t_ms <= next_ms and re.match(_ABORTS, said)
    for showing in showings:
        seen_ms = min(t_ms, showing.offset_ms) - showing.onset_ms
        in_full = seen_ms > (rules.duration_ms or math.inf) - _AT_ONCE_MS
        cut_short = aborted and showing.offset_ms > last_ms and not in_full
        yield replace(showing, aborted_by=said) if cut_short else showing


def _first(moments: list[tuple[float, str]], from_ms: float) -> tuple[float, str]:
    """The first of these at or after a time. There is none after NaN."""
    index = len(moments) if isnan(from_ms) else bisect_left(moments, from_ms, key=itemgetter(0))
    return moments[index] if index < len(moments) else (math.inf, "")


def _first_word(text: str) -> str:
    return text.removeprefix("!V ").split(" ")[0]


def _block_of(t_ms: float, trial: Trial, blocks: Sequence[tuple[float, float]]) -> int | None:
    """The block that ``t_ms`` lies in, or else the one that holds most of the rest of the trial."""
    if trial.block is not None:
        return trial.block
    from_ms = max(trial.onset_ms, t_ms)
    first = bisect_right(blocks, from_ms, key=itemgetter(1))
    if first < len(blocks) and blocks[first][0] <= t_ms < blocks[first][1] - _AFTERTHOUGHT_MS:
        return first
    return max(
        range(first, bisect_right(blocks, trial.offset_ms, key=itemgetter(0))),
        key=lambda n: min(blocks[n][1], trial.offset_ms) - max(blocks[n][0], from_ms),
        default=None,
    )
