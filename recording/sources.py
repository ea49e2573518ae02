"""Any source of gaze as the one fixation table that the analysis knows."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ..stimuli import InputError, Study, load_study
from ..stimuli.errors import some
from ..stimuli.images import file_sha256
from ..stimuli.settings import AnalysisSettings
from ..stimuli.study import STUDY_FILE
from .datasets import LAYOUTS, read_dataset
from .exclusion import EXCLUSION_COLUMNS, describe_exclusions, excluded_trials
from .methods import methods_paragraph
from .quality import main_trials
from .session import Recording
from .studies import caveats, read_sessions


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
        The participants whose gaze came from the mouse, a replay or a simulator.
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
    if px_per_degree is None:
        raise InputError(
            f"{folder}: a data set does not say how large its images looked. "
            "Give --px-per-degree, the image pixels in one degree."
        )
    if not 1 <= px_per_degree < math.inf:
        raise InputError(
            f"--px-per-degree is {px_per_degree:g}. Give pixels per degree, such as 35."
        )
    fixations, images, file = read_dataset(folder)
    fixations = fixations.assign(px_per_degree=float(px_per_degree))
    return Source(folder, fixations, images, {file.name: file_sha256(file)})


def _load_study(study: Study, include_simulated: bool) -> Source:
    sessions = read_sessions(study)
    if not sessions:
        raise InputError(
            f"{study.session_folder}: no sessions yet. "
            f"Record one with: gazelab run {study.folder} --participant ID"
        )
    notes = []
    simulated = [s.header.participant for s in sessions.values() if s.header.simulated]
    if 0 < len(simulated) < len(sessions) and not include_simulated:
        notes.append(f"Simulated sessions are left out: {some(simulated, 20)}.")
        sessions = {path: s for path, s in sessions.items() if not s.header.simulated}
        simulated = []

    rules = study.settings.exclusion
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
    notes += caveats(study, kept)
    return Source(
        study.folder,
        pd.concat(tables, ignore_index=True).drop(columns="trial"),
        {name: _shown_image(study, name, sha256) for name, sha256 in sorted(shown)},
        {path.name: file_sha256(path) if path.exists() else "unfinished" for path in sessions},
        study.settings.analysis,
        simulated,
        notes,
        exclusions,
        methods_paragraph(kept, len(exclusions)),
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
