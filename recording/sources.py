"""Any source of gaze as the one fixation table that the analysis knows."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ..stimuli import InputError, Study, load_study
from ..stimuli.errors import some
from ..stimuli.images import file_sha256
from ..stimuli.settings import AnalysisSettings
from ..stimuli.study import STUDY_FILE, is_study
from .datasets import LAYOUTS, fixation_file, read_dataset
from .exclusion import EXCLUSION_COLUMNS, describe_exclusions, excluded_trials
from .fixation_choice import (
    STORED,
    detector_notes,
    detectors_of,
    fixation_choice,
    made_alike,
    with_choice,
)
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
    files, image_sha256
        The SHA-256 of each file that fixations came from, and of each image.
    simulated
        The participants whose gaze came from the mouse, a replay or a simulator.
    exclusions
        The trials that the study's rules leave out: ``participant, trial, image, reason``.
    methods
        A draft of a paper's paragraph on how the sessions were recorded.
    notes
        What was left out or is unfinished, for the reader of the results.
    detectors
        What gave the fixations, with its version and settings, and for which participants.
        A data set does not say.
    """

    folder: Path
    fixations: pd.DataFrame
    images: dict[str, Path]
    files: dict[str, str]
    image_sha256: dict[str, str]
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    simulated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exclusions: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=EXCLUSION_COLUMNS)
    )
    methods: str = ""
    detectors: dict[str, list[str]] = field(default_factory=dict)


def load_source(
    folder: Path | str,
    *,
    px_per_degree: float | None = None,
    include_simulated: bool = False,
    fixations: str | None = None,
) -> Source:
    """Read a study or a data set folder.

    Parameters
    ----------
    px_per_degree
        Image pixels per degree. A data set needs it; a study has it from its geometry.
    include_simulated
        Pool simulated with real sessions. By default they are used only if none is real.
    fixations
        For a study: ``stored``, ``mixed``, ``tracker``, or a detector such as ``adaptive`` or
        ``ivt:threshold_deg_s=30``. By default the study file's choice, or the stored ones.
    """
    folder = Path(folder)
    if is_study(folder):
        if px_per_degree is not None:
            raise InputError(f"{folder}: a study has its own geometry. Leave out --px-per-degree.")
        return _load_study(load_study(folder), include_simulated, fixations)
    if fixation_file(folder) is None:
        raise InputError(
            f"{folder}: neither a study nor a data set. "
            f"Name a folder that holds {STUDY_FILE}, or {LAYOUTS}."
        )
    if fixations is not None and fixations.strip().lower() != STORED:
        raise InputError(
            f"{folder}: a data set holds only its published fixations. Leave out --fixations."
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
    rows, images, file = read_dataset(folder)
    rows = rows.assign(px_per_degree=float(px_per_degree))
    hashes = {name: file_sha256(path) for name, path in images.items()}
    return Source(folder, rows, images, {file.name: file_sha256(file)}, hashes)


def _load_study(study: Study, include_simulated: bool, fixations: str | None) -> Source:
    choice = fixation_choice(study, fixations)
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

    choice, anew = made_alike(choice, sessions.values())
    rules = study.settings.exclusion
    excluded, tables, shown, kept = [], [], set[tuple[str, str]](), list[Recording]()
    for path, session in sessions.items():
        excluded.append(excluded_trials(session, rules))
        trials = main_trials(session).drop(excluded[-1].index)
        if len(trials):
            session = with_choice(replace(session, trials=trials), path, choice)
            kept.append(session)
        shown.update(zip(trials["image"].tolist(), trials["sha256"].tolist(), strict=True))
        tables.append(session.fixations.merge(trials[["trial", "px_per_degree"]], on="trial"))
    exclusions, detectors = pd.concat(excluded, ignore_index=True), detectors_of(kept)
    notes += describe_exclusions(exclusions)
    notes += [*anew, *detector_notes(study, detectors, choice), *caveats(study, kept)]
    return Source(
        study.folder,
        pd.concat(tables, ignore_index=True).drop(columns="trial"),
        {name: _shown_image(study, name, sha256) for name, sha256 in sorted(shown)},
        {path.name: file_sha256(path) if path.exists() else "unfinished" for path in sessions},
        dict(sorted(shown)),
        study.settings.analysis,
        simulated,
        notes,
        exclusions,
        methods_paragraph(kept, len(exclusions)),
        detectors,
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
