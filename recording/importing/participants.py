"""Whose each file is, and whether it has been imported before."""

import pickle
import re
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from ...stimuli import InputError
from ...stimuli.errors import some
from ...stimuli.images import file_sha256
from ...stimuli.limits import within_memory
from ..journal import session_path
from ..readers import Layout, read_foreign
from ..readers.trial_rules import pattern
from .runs import Run, common_name, runs_of


@dataclass
class Participant:
    """Runs wait on disk, so that only one participant is in memory at a time."""

    spilled: list[Path] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)  # with their hashes
    named: bool = False  # by more than a file's name
    stated: bool = False  # by the user
    one_of_several: bool = False

    def runs(self) -> list[Run]:
        return [pickle.loads(path.read_bytes()) for path in self.spilled]


def gather(
    paths: list[Path], folder: Path, layout: Layout | None, given: str | None, regex: str | None
) -> dict[str, Participant]:
    """Read every file, and share its runs out among the participants."""
    finder = pattern(regex, "--participant-pattern", needs_group=True) if regex else None
    found, hashes, held = [], dict[str, Path](), dict[tuple[Path, str], str]()
    for path in tqdm(paths, "Reading files", leave=False, disable=None):
        with within_memory(path):
            runs = list(runs_of(path, read_foreign(path, layout)))
        if (other := hashes.setdefault(sha256 := file_sha256(path), path)) != path:
            raise InputError(f"{path} is a copy of {other}. Name only one of them.")
        if len(runs) > 1 and (given or finder):
            raise InputError(f"{path}: holds {len(runs)} participants. Leave their IDs to it.")
        if finder and not (
            (match := finder.search(path.name) or finder.search(path.as_posix()))
            and (given := match[1])
        ):
            raise InputError(f"{path}: --participant-pattern {regex!r} finds no ID in its path.")
        for run in runs:
            spilled = folder / f"{len(found)}.pickle"
            with spilled.open("wb") as file:
                pickle.dump(run, file, pickle.HIGHEST_PROTOCOL)
            found.append((path, sha256, spilled, given or run.gaze.participant, len(runs) > 1))
            if len(runs) == 1 and run.gaze.participant:  # for a partner file that lacks the name
                held[path.parent, run.name] = run.gaze.participant
    people, spellings = dict[str, Participant](), dict[str, str]()
    for path, sha256, spilled, name, one_of_several in found:
        name = name or held.get((path.parent, common_name(path)), "")
        written = name or common_name(path)
        safe = given if given and not finder else re.sub(r"[^\w.-]+", "_", written).strip("_.-")
        session_path(folder, safe)
        if (other := spellings.setdefault(safe.casefold(), written)) != written:
            raise InputError(
                f"{path}: the participants {written!r} and {other!r} would share a file name. "
                "Spell them alike if they are one person, and else rename one."
            )
        person = people.setdefault(safe, Participant(stated=bool(given)))
        person.spilled.append(spilled)
        person.files[path] = sha256
        person.named |= bool(name)
        person.one_of_several |= one_of_several
    return people


def is_imported(
    name: str, person: Participant, earlier: dict[str, list[str]], folder: Path
) -> bool:
    """Whether these very files made the participant's session. Any other clash is refused."""
    ours = set(person.files.values())
    for other, entries in earlier.items():
        theirs = {entry.split()[0] for entry in entries}
        if other == name and theirs == ours:
            return True
        if other.casefold() == name.casefold():
            raise InputError(
                f"{folder / other}.h5 exists, and a session is never overwritten. Give "
                f"{some(map(str, person.files))} another --participant, or move that session "
                "away and import all of the participant's files together."
            )
        if theirs & ours and not person.one_of_several:
            raise InputError(
                f"{some(map(str, person.files))}: imported before as {other!r}, who would count "
                "twice. To correct an ID, rename the session's file."
            )
    return False
