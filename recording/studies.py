"""All the sessions of a study, and what a reader of their results should know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ..stimuli import InputError, Study
from ..stimuli.errors import some
from .exclusion import unjudged
from .journal import list_sessions, read_session
from .pages import count
from .quality import DRIFT
from .session import IMPORT_NOTE, Recording, by_note


def read_sessions(study: Study) -> dict[Path, Recording]:
    """Every session that has a trial, without its samples, so that memory stays small."""
    paths, sessions = list_sessions(study.session_folder), dict[Path, Recording]()
    origins: dict[tuple[str, str], Path] = {}
    for path in tqdm(paths, "Reading sessions", leave=False, disable=None, unit="session"):
        session = read_session(path, gaze=False)
        header = session.header
        if (other := origins.setdefault((header.participant, header.started_at), path)) != path:
            raise InputError(
                f"{path} and {other} both hold participant {header.participant!r}, who would "
                "count twice. Move one out of the folder."
            )
        if len(session.trials):
            sessions[path] = named(session, path)
    rules = study.settings.exclusion
    images = {
        name
        for session in sessions.values()
        for rows in (session.plan, session.trials)
        for name in rows["image"].tolist()
    }
    for rule, known in (("participants", {path.stem for path in paths}), ("images", images)):
        if unknown := sorted(set(getattr(rules, rule)) - known):
            raise InputError(
                f"{study.file}: exclusion.{rule} names {some(unknown)}, which no session has. "
                "Check the spelling and the letter case."
            )
    return sessions


def named(session: Recording, path: Path) -> Recording:
    """A participant goes by the file's name, so renaming a file corrects a mistyped ID."""
    header = replace(session.header, participant=path.stem)
    return replace(
        session, header=header, fixations=session.fixations.assign(participant=path.stem)
    )


def caveats(study: Study, sessions: Sequence[Recording]) -> Iterator[str]:
    """Notes on the trials that are analysed."""
    if unfinished := [s.header.participant for s in sessions if not s.header.complete]:
        yield f"Unfinished sessions give the trials that they have: {some(unfinished, 20)}."
    imported = [session for session in sessions if session.header.imported_from]
    recorded = [session for session in sessions if not session.header.imported_from]
    again = "with an image seen before" if imported else "shown again after a break-off"
    flags = {"repeated": again, "late": "off by over a frame"}
    for flag, what in flags.items():
        if n := sum(int(session.trials[flag].sum()) for session in sessions):
            yield f"Kept: {count(n, 'trial')} {what}. See exclusion.{flag}_trials."
    if n := sum(map(_n_without_drift, recorded)):
        yield f"Kept: {count(n, 'trial')} whose drift was not measured, so no rule on it applies."
    yield from unjudged(imported, study.settings.exclusion)
    yield from by_note((s.header.participant, n) for s in imported for n in s.logged(IMPORT_NOTE))
    lengths = ("width_cm", "height_cm", "distance_cm")
    stated = [getattr(study.settings.screen, name) for name in lengths]
    if others := [
        s.header.participant
        for s in sessions
        if [getattr(s.header.screen, name) for name in lengths] != stated
    ]:
        yield (
            f"The study file's screen size or distance is not what {some(others, 20)} were "
            "recorded with. Degrees come from each session's own."
        )


def _n_without_drift(session: Recording) -> int:
    measured = session.validations["calibration"][session.validations["purpose"] == DRIFT]
    return int((~session.trials["calibration"].isin(measured)).sum())
