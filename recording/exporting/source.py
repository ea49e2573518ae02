"""The sessions of an export, one at a time, as the analysis sees them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from ...stimuli import InputError, Study, load_study
from ...stimuli.errors import some
from ...stimuli.images import file_sha256
from ...stimuli.settings import ExclusionSettings
from ...stimuli.study import STUDY_FILE, is_study
from ..datasets import LAYOUTS, fixation_file
from ..exclusion import excluded_trials
from ..fixation_choice import STORED, fixation_choice, made_alike, with_choice
from ..hdf5 import JOURNAL, is_session
from ..journal import list_sessions, read_session
from ..session import NO_ONE_EYE, Recording
from ..studies import named, read_sessions


@dataclass(frozen=True, eq=False)
class Sessions:
    """Sessions without their samples, whose trials also have ``excluded`` and ``reason``."""

    outlines: dict[Path, Recording]
    study: Study | None

    def __iter__(self) -> Iterator[Recording]:
        """Each session with its samples and events, which are read only now."""
        for path in tqdm(self.outlines, "Exporting", leave=False, disable=None, unit="session"):
            whole = read_session(path)
            yield replace(self.outlines[path], samples=whole.samples, events=whole.events)

    @property
    def notes(self) -> list[str]:
        headers = [session.header for session in self.outlines.values()]
        kinds = {
            "Simulated gaze, not a measured eye": [h.participant for h in headers if h.simulated],
            "Unfinished": [h.participant for h in headers if not h.complete],
        }
        notes = [f"{kind}: {some(names, 20)}." for kind, names in kinds.items() if names]
        if n := sum(int(session.trials["excluded"].sum()) for session in self.outlines.values()):
            notes.append(f"The analysis leaves out {n} of the trials. They are marked excluded.")
        return notes

    def provenance(self) -> dict[str, Any]:
        return {
            "gazelab": version("gazelab"),
            "settings": self.study.settings.model_dump(mode="json") if self.study else None,
            "sessions": {
                session.header.participant: {
                    "sha256": file_sha256(path) if path.exists() else "unfinished",
                    "fixation_detector": session.header.fixation_detector,
                    "seed": session.header.seed,
                }
                for path, session in self.outlines.items()
            },
        }


def open_sessions(source: Path) -> Sessions | None:
    """The sessions of a study, or the one that ``source`` names. None means a data set."""
    if is_study(source):
        study = load_study(source)
        if not (paths := list_sessions(study.session_folder)):
            raise InputError(f"{study.session_folder}: no sessions yet. Record or import one.")
    elif source.suffix in (".h5", JOURNAL) or (source.is_file() and is_session(source)):
        path = source.resolve()
        paths = [path.with_suffix(".h5") if path.suffix == JOURNAL else path]
        within = path.parent.name == "sessions" and is_study(path.parents[1])
        study = load_study(path.parents[1]) if within else None
    elif fixation_file(source):
        return None
    else:
        raise InputError(
            f"{source}: not a study, a session or a data set. Name a session's .h5 file, or a "
            f"folder that holds {STUDY_FILE}, or {LAYOUTS}. Another tracker's file goes through "
            "gazelab import first."
        )
    analysed = read_sessions(study) if study else {}
    rules = study.settings.exclusion if study else ExclusionSettings()
    real = [session for session in analysed.values() if not session.header.simulated]
    choice = fixation_choice(study, None) if study else STORED
    (choice, _), outlines = made_alike(choice, real or analysed.values()), {}
    for path in paths:
        session = analysed.get(path) or named(read_session(path, gaze=False), path)
        session = _marked(session, rules, bool(real))
        if len(kept := session.trials.query("not excluded")):
            chosen = with_choice(replace(session, trials=kept), path, choice)
            session = replace(chosen, trials=session.trials)
        outlines[path] = session
    return Sessions(outlines, study)


def trial_rows(session: Recording) -> pd.DataFrame:
    """The trials. Imported gaze of no one eye is stored as the left, but not called so."""
    if eye := NO_ONE_EYE.get(session.header.eye_choice):
        return session.trials.assign(eye=eye)
    return session.trials


def session_facts(session: Recording) -> dict[str, Any]:
    """Who was recorded with what, as one row of a table."""
    header = asdict(session.header)
    names = "participant simulated complete started_at tracker tracker_model rate_hz pupil_unit"
    names += " dominant_eye lighting fixation_detector imported_from"
    screen = {f"screen_{name}": value for name, value in header["screen"].items()}
    return {name: header[name] for name in names.split()} | screen


def _marked(session: Recording, rules: ExclusionSettings, any_real: bool) -> Recording:
    """With the reason why the analysis leaves a trial out, if it does."""
    trials = session.trials
    by_rule = excluded_trials(session, rules).set_index("trial")["reason"]
    reason = trials["trial"].map(by_rule).astype("str").fillna("")
    if session.header.simulated and any_real:
        reason[:] = "simulated"
    reason = reason.where(trials["complete"], "broken off")
    reason = reason.where(trials["role"] == "main", trials["role"])
    return replace(session, trials=trials.assign(excluded=reason != "", reason=reason))
