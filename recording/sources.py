"""Any source of gaze as the one fixation table that the analysis knows."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from ..stimuli import InputError, Study, load_study
from ..stimuli.errors import some
from ..stimuli.images import file_sha256
from ..stimuli.settings import AnalysisSettings
from ..stimuli.study import STUDY_FILE
from .datasets import LAYOUTS, read_dataset
from .exclusion import EXCLUSION_COLUMNS, describe_exclusions, excluded_trials
from .journal import list_sessions, read
from .methods import methods_paragraph
from .quality import DRIFT, main_trials, trial_accuracy
from .session import Recording, table


@dataclass(frozen=True, eq=False)
class Source:
    """Fixations and the images that they belong to.

    Attributes
    ----------
    fixations
        ``participant, image, index, x, y, onset_ms, duration_ms``, the flags
        ``before_onset`` and ``off_image``, and each fixation's ``px_per_degree``.
    files
        The SHA-256 of each file that fixations came from.
    simulated
        The participants whose gaze came from the mouse or the replay tracker.
    exclusions
        The trials that the study's rules leave out: ``participant, trial, image, reason``.
    methods
        A draft of a paper's paragraph on how the sessions were recorded.
    notes
        What was left out or is unfinished, for the reader of the results.
    """

    folder: Path
    fixations: pd.DataFrame
    images: dict[str, Path]
    files: dict[str, str]
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    simulated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exclusions: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=EXCLUSION_COLUMNS)
    )
    methods: str = ""


def load_source(
    folder: Path | str, *, px_per_degree: float | None = None, include_simulated: bool = False
) -> Source:
    """Read a study or a data set folder.

    Parameters
    ----------
    px_per_degree
        Image pixels per degree. A data set needs it; a study has it from its geometry.
    include_simulated
        Pool simulated with real sessions. By default they are used only if none is real.
    """
    folder = Path(folder)
    if folder.name == STUDY_FILE or (folder / STUDY_FILE).is_file():
        if px_per_degree is not None:
            raise InputError(f"{folder}: a study has its own geometry. Leave out --px-per-degree.")
        return _load_study(load_study(folder), include_simulated)
    if not any(folder.glob("fixations.csv")) and not any(folder.glob("eye/fixations.mat")):
        raise InputError(
            f"{folder}: neither a study nor a data set. "
            f"Name a folder that holds {STUDY_FILE}, or {LAYOUTS}."
        )
    if px_per_degree is None or not 1 <= px_per_degree < math.inf:
        raise InputError(
            f"{folder}: a data set does not say how large its images looked. "
            "Give --px-per-degree, the image pixels in one degree (1 or more)."
        )
    fixations, images, file = read_dataset(folder)
    fixations = fixations.assign(px_per_degree=float(px_per_degree))
    return Source(folder, fixations, images, {file.name: file_sha256(file)})


def read_sessions(study: Study) -> dict[Path, Recording]:
    """Every session that has a trial, without its samples, so that memory stays small."""
    paths = list_sessions(study.session_folder)
    bar = tqdm(paths, "Reading sessions", leave=False, disable=None, unit="session")
    raw = {name: table(name) for name in ("samples", "events")}
    sessions = {path: replace(read(path), **raw) for path in bar}
    return {path: session for path, session in sessions.items() if len(session.trials)}


def _load_study(study: Study, include_simulated: bool) -> Source:
    sessions = read_sessions(study)
    if not sessions:
        raise InputError(
            f"{study.session_folder}: no sessions yet. "
            f"Record one with: gazelab run {study.folder} --participant ID"
        )
    _require_distinct(sessions)
    notes = []
    simulated = [s.header.participant for s in sessions.values() if s.header.simulated]
    if 0 < len(simulated) < len(sessions) and not include_simulated:
        notes.append(f"Simulated sessions are left out: {some(simulated, 20)}.")
        sessions = {path: s for path, s in sessions.items() if not s.header.simulated}
        simulated = []
    if unfinished := [s.header.participant for s in sessions.values() if not s.header.complete]:
        notes.append(f"Unfinished sessions give the trials that they have: {some(unfinished, 20)}.")

    rules = study.settings.exclusion
    if unknown := set(rules.participants) - {
        path.stem for path in list_sessions(study.session_folder)
    }:
        raise InputError(
            f"{study.file}: exclusion.participants names {some(sorted(unknown))}, "
            "who has no session. Correct the ID."
        )
    exclusions = pd.concat(
        [excluded_trials(s, rules) for s in sessions.values()], ignore_index=True
    )
    notes += describe_exclusions(exclusions)
    tables, shown, kept = [], set[tuple[str, str]](), list[Recording]()
    for session in sessions.values():
        out = exclusions["trial"][exclusions["participant"] == session.header.participant]
        trials = main_trials(session)
        trials = trials[~trials["trial"].isin(out)]
        if len(trials):
            kept.append(replace(session, trials=trials))
        shown |= set(zip(trials["image"], trials["sha256"], strict=True))
        tables.append(session.fixations.merge(trials[["trial", "px_per_degree"]], on="trial"))
    for flag, what in (
        ("repeated", "show an image again after a break-off"),
        ("late", "are off by over a frame"),
    ):
        if n := sum(session.trials[flag].sum() for session in kept):
            notes.append(f"{n} trials {what}, and are kept. exclusion.{flag}_trials drops them.")
    if n := sum(trial_accuracy(session, DRIFT).isna().sum() for session in kept):
        notes.append(f"Drift was not measured after {n} trials, so no rule on it applies to them.")
    return Source(
        study.folder,
        pd.concat(tables, ignore_index=True).drop(columns="trial"),
        {name: _shown_image(study, name, sha256) for name, sha256 in sorted(shown)},
        {path.name: file_sha256(path) if path.exists() else "unfinished" for path in sessions},
        study.settings.analysis,
        simulated,
        notes,
        exclusions,
        methods_paragraph(kept),
    )


def _require_distinct(sessions: dict[Path, Recording]) -> None:
    """A stray copy of a file would count its viewer twice."""
    seen: dict[str, Path] = {}
    for path, session in sessions.items():
        if (other := seen.setdefault(session.header.participant, path)) != path:
            raise InputError(
                f"{path} and {other} both hold participant {session.header.participant!r}. "
                "Move one out of the folder."
            )


def _shown_image(study: Study, name: str, sha256: str) -> Path:
    path = study.image_folder / name
    if not path.is_file():
        raise InputError(f"{path}: this image was shown but is missing now. Put it back.")
    if file_sha256(path) != sha256:
        raise InputError(
            f"{path}: differs from the image that a participant saw (SHA-256 {sha256[:12]}…). "
            "Put the original back, or move that participant's session out of the study."
        )
    return path
