"""A run's trials: its showings of those images that the user has."""

import re
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pandas as pd

from ...stimuli import InputError, Screen
from ...stimuli.errors import some
from ...stimuli.images import file_sha256, image_shape, list_images
from ...stimuli.names import ImageNames
from ..pages import count
from ..readers.cues import USUAL_COLUMNS, VARIABLE
from ..readers.showings import UNDATED, find_showings
from ..readers.trial_rules import TrialRules
from .geometry import Geometry
from .runs import Run

_SHORTEST_MS = 50  # as no fixation fits into less
# Messages that set up the tracker or Data Viewer, or that only mark trials.
_NO_CUE = r"!(?!V DRAW_LIST)|TRIALID|TRIAL_RESULT|TRACKER_TIME|var |(start|stop)_trial|\w+_COORDS"


class NoTrials(InputError):
    """None of the images was shown."""


class Images:
    """A folder of images, each looked into only once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.names = folder, ImageNames(path.name for path in list_images(folder))
        self.known, self.facts = cache(self.names.find), cache(self._facts)

    def _facts(self, name: str) -> tuple[tuple[int, int], str]:
        return image_shape(self.folder / name), file_sha256(self.folder / name)


def trials_of(
    run: Run,
    images: Images,
    rules: TrialRules,
    geometry: Geometry,
    screen: Screen,
    notes: list[str],
) -> pd.DataFrame:
    """A row for each showing, with its times, its rectangle and its ``block``."""
    blocks = run.gaze.trials.drop(columns=["timed", "shift_ms"])
    texts = run.gaze.messages["text"]
    for end, regex in (("start", rules.start_pattern), ("end", rules.end_pattern)):
        if regex and not any(re.search(regex, text) for text in texts):
            raise InputError(f"{run}: no message fits --{end}-pattern {regex!r}.{_examples(texts)}")
    try:
        showings = find_showings(blocks, run.gaze.messages, rules, images.known)
    except InputError as error:
        raise InputError(f"{run}: {error}") from error
    images.names.check(run, (showing.written for showing in showings))
    absent = Counter(s.image for s in showings if not images.known(s.image))
    rows = []
    for showing in (s for s in showings if s.image not in absent):
        shape, sha256 = images.facts(showing.image)
        at = geometry.place(run, showing, shape, screen)
        rows.append(
            {
                **asdict(showing),
                **asdict(at),
                "sha256": sha256,
                "px_per_degree": at.px_per_degree(screen),
            }
        )
    if not rows:
        raise NoTrials(_why_none(run, images, list(absent), blocks))
    if absent:
        notes.append(
            f"Left out, as {images.folder} lacks their images: {count(absent.total(), 'trial')} "
            f"of {some(sorted(absent), 10)}."
        )
    trials = pd.DataFrame(rows)
    trials["complete"] = trials["aborted_by"] == ""
    if len(aborted := trials[~trials["complete"]]):
        notes.append(
            f"Not analysed, as the experiment aborted them ({some(aborted['aborted_by'].unique())}"
            f"): {count(len(aborted), 'trial')} of {some(aborted['image'].unique(), 10)}."
        )
    if trials["since"].isin(UNDATED).any() and (blocks["image"] == "").all() and len(texts):
        notes.append(
            "No message dates some images, so they count from the start of their trial, with "
            "any fixation cross. Give --start-pattern and --end-pattern if that is wrong."
            + _examples(texts[(run.gaze.messages["trial"] >= 0) & ~texts.str.match(_NO_CUE)])
        )
    if (trials["onset_ms"] < trials["offset_ms"].shift()).any():
        notes.append("Some images were on the screen together. Each counts as a trial of its own.")
    lengths_ms = trials["offset_ms"] - trials["onset_ms"]
    timed = run.gaze.trials["timed"].to_numpy()[trials["block"]]
    if len(run.gaze.samples) and (usual_ms := lengths_ms[timed].median()) < _SHORTEST_MS:
        raise InputError(
            f"{run}: its images would have been shown for {usual_ms:.0f} ms. Check any patterns "
            "and --time-unit. If its rows are fixations, give --columns onset=HEADING."
        )
    at_the_end = trials["offset_ms"].iloc[-1] == blocks["offset_ms"].iloc[-1]
    if (
        not run.gaze.complete
        and at_the_end
        and lengths_ms.iloc[-1] < 0.9 * lengths_ms.iloc[:-1].median()
    ):
        trials.loc[trials.index[-1], "complete"] = False
        notes.append(f"The file breaks off during {rows[-1]['image']}, which is not analysed.")
    return trials


def _examples(texts: pd.Series) -> str:
    """One message of each kind. The tracker's own come first, so the last are the more telling."""
    texts = texts[~texts.str.match(VARIABLE.pattern)]
    kinds = texts.groupby(texts.str.replace(r"[-\d.]+", "", regex=True), sort=False).first()
    return f" Its messages include: {some(map(repr, kinds[::-1]), 8)}." if len(kinds) else ""


def _why_none(run: Run, images: Images, absent: list[str], blocks: pd.DataFrame) -> str:
    if absent:
        return (
            f"{run}: names {some(absent)}, which {images.folder} lacks. Name the right folder "
            "with --images, or say what names the image with --image-pattern or --image-variable."
        )
    texts = run.gaze.messages["text"]
    variables = texts.str.extract(f"^{VARIABLE.pattern}")[0]
    columns = [*map(str, blocks.columns.drop(USUAL_COLUMNS)), *variables.dropna().unique()]
    return (
        f"{run}: no trial with an image was found. Give --image-pattern, a regular expression "
        "whose group is the image's name in a message, or --image-variable, a trial variable or "
        "column, or --image for one that was shown throughout. For a plain table of samples, "
        f"give --columns image=HEADING.{_examples(texts)}"
        + (f" Its variables include: {some(columns, 20)}." if columns else "")
    )
