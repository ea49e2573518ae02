"""One participant's files, checked against each other, as a session with its notes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ...stimuli.errors import some
from ...stimuli.limits import GAZE_ROWS
from ..readers.trial_rules import TrialRules
from ..session import IMPORT_NOTE, IMPORTED, Recording, table
from .geometry import Geometry
from .participants import Participant
from .runs import Run, join_partners
from .sessions import make_session
from .trials import Images, trials_of


def assemble(
    name: str,
    person: Participant,
    images: Images,
    geometry: Geometry,
    rules: TrialRules,
    eye: str | None,
) -> tuple[Recording, dict[str, object]]:
    """The session, and its row in the table of what was imported."""
    runs = join_partners(person.runs())
    if len(runs) > 1 and not person.named:
        raise InputError(
            f"{some(map(str, runs))}: the same name, {name!r}, for different recordings. Name "
            "each recording once, and say whose it is with --participant or --participant-pattern."
        )
    GAZE_ROWS.check(some(map(str, runs)), sum(len(run.gaze.samples) for run in runs))
    screen, *others = {geometry.screen(run) for run in runs}
    if others:
        raise InputError(
            f"{some(map(str, runs))}: one participant, but different screens. "
            "Import them under different IDs."
        )
    notes = [note for run in runs for note in _file_notes(run, geometry)]
    if not 0.9 < screen.width_px * screen.height_cm / (screen.height_px * screen.width_cm) < 1.1:
        notes.append(
            "The screen's resolution and size differ in shape. If the picture had black borders, "
            "--screen-cm must leave them out."
        )
    shown = [(run, trials_of(run, images, rules, geometry, screen, notes)) for run in runs]
    _refuse_twins(shown)
    if len({run.name for run in runs}) > 1 and not person.stated:
        notes.append(
            "Several files hold this name, and count as one participant. If they are different "
            "people's, import them again with --participant-pattern."
        )
    session = make_session(name, shown, screen, eye, notes)
    if (share := session.fixations["off_image"].mean()) > 0.5:
        notes.append(f"{share:.0%} of the fixations lie off their images. Check --placement.")
    entries = [(0, IMPORTED, f"{sha256} {path.name}") for path, sha256 in person.files.items()]
    entries += [(0, IMPORT_NOTE, note) for note in dict.fromkeys(notes)]
    session = replace(session, log=pd.concat([table("log", entries), session.log]))
    return session, _summary(session, pd.concat([trials for _, trials in shown]), person)


def _refuse_twins(shown: list[tuple[Run, pd.DataFrame]]) -> None:
    # Two kinds of export of one recording need share neither a clock nor every trial.
    tallies = {
        (run, timed): Counter(
            trials[["image", *["onset_ms", "offset_ms"] * timed]].itertuples(False)
        )
        for run, trials in shown
        for timed in (False, True)
    }
    for a, b in combinations((run for run, _ in shown), 2):
        ours, theirs = (tallies[run, a.gaze.format == b.gaze.format] for run in (a, b))
        if (ours & theirs).total() > min(ours.total(), theirs.total()) / 2:
            raise InputError(f"{a} and {b}: the same trials twice. Name only one of them.")


def _file_notes(run: Run, geometry: Geometry) -> Iterator[str]:
    yield from run.gaze.warnings
    for key in ("screen_px", "screen_cm", "distance_cm"):
        what, unit = f"The {key[:-3]}", key[-2:]
        stated, held = getattr(geometry, key), getattr(run.gaze, key)
        if stated and held and stated != held:
            yield f"{what} is {_size(stated)} {unit} as stated, not the file's {_size(held)}."
        elif held and not stated and key != "screen_px":
            yield f"{what} is the file's {_size(held)} {unit}. If that was not measured, state it."


def _size(value: float | tuple[float, ...]) -> str:
    return "×".join(f"{side:g}" for side in np.atleast_1d(value))


def _summary(session: Recording, shown: pd.DataFrame, person: Participant) -> dict[str, object]:
    header, trials = session.header, session.trials
    lengths_ms = (trials["offset_ms"] - trials["onset_ms"]).dropna()
    ends = dict.fromkeys(f"{ms:.0f}" for ms in lengths_ms.agg(["min", "max"]).dropna())
    return {
        "participant": header.participant,
        "files": ", ".join(path.name for path in person.files),
        "trials": len(trials),
        "shown_ms": " to ".join(ends) or "not given",
        "from": " or ".join(shown["since"].unique()) if ends else "",
        "until": " or ".join(shown["until"].unique()) if ends else "",
        "eye": " and ".join(session.eyes_analysed()),
        "fixations": len(session.fixations),
        "detector": header.fixation_detector.split(":")[0],
    }
