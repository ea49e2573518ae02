"""Other trackers' files as a study that can be analysed. docs/import.md is the guide."""

import json
import pickle
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...stimuli import InputError
from ...stimuli.create import copy_images, write_imported_study
from ...stimuli.errors import some, suggestion
from ...stimuli.files import whole_file
from ...stimuli.images import file_sha256
from ...stimuli.study import STUDY_FILE, load_study
from ..hdf5 import write_recording
from ..journal import list_sessions, read_session, session_path
from ..readers import Layout, read_foreign
from ..readers.showings import TrialRules, pattern
from ..session import EYES, IMPORT_NOTE, IMPORTED, Recording, by_note, table
from .geometry import Geometry, screen_settings
from .runs import Run, common_name, join_partners, runs_of
from .sessions import make_session
from .trials import Images, NoTrials, trials_of

__all__ = ["Geometry", "Imported", "TrialRules", "import_files"]


@dataclass(frozen=True)
class Imported:
    """What an import did: a row for each new session, and what its user should know."""

    sessions: pd.DataFrame
    notes: list[str]


@dataclass
class _Participant:
    """Runs wait on disk, so that only one participant is in memory at a time."""

    spilled: list[Path] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)  # with their hashes
    named: bool = False  # by more than a file's name
    stated: bool = False  # by the user
    one_of_several: bool = False


def import_files(
    files: Iterable[Path | str],
    out: Path | str,
    *,
    images: Path | str | None = None,
    geometry: Geometry | None = None,
    rules: TrialRules | None = None,
    layout: Layout | None = None,
    participant: str | None = None,
    participant_pattern: str | None = None,
    eye: str | None = None,
    faces: str = "yunet",
) -> Imported:
    """Make the study ``out`` from other trackers' files, or add to it.

    Nothing is written unless every file can be used, and no session is ever overwritten.

    Parameters
    ----------
    images
        The folder of the images that were shown. By default the study's own.
    participant, participant_pattern
        The ID of all the files, or a regular expression whose group finds it in each path. By
        default it is the name that a file holds, or else the file's name.
    eye
        ``left`` or ``right``. By default the eye that the files name for each trial, or else
        each participant's eye with more data.
    faces
        The face detector that a new study's analysis will use.
    """
    out, paths = Path(out), list(dict.fromkeys(map(Path, files)))
    geometry, rules = geometry or Geometry(), rules or TrialRules()
    if eye is not None and (eye := eye.strip().lower()) not in EYES:
        raise InputError(f"--eye cannot be {eye!r}. {suggestion(eye, EYES)}")
    if not paths or (participant and participant_pattern):
        raise InputError("Name some files, and at most one of --participant and its pattern.")
    study = load_study(out) if (out / STUDY_FILE).exists() else None
    own_images, folder = study.image_folder if study else out / "images", out / "sessions"
    earlier = {path.stem: read_session(path).logged(IMPORTED) for path in list_sessions(folder)}
    stated = {"geometry": geometry, "rules": rules, "layout": layout}
    settings = {key: value and asdict(value) for key, value in stated.items()} | {"eye": eye}
    rows, notes, used, screens = [], [], set[str](), []
    with TemporaryDirectory() as temporary:
        people = _gather(paths, Path(temporary), layout, participant, participant_pattern)
        if images is None and not own_images.is_dir():
            raise InputError("Give --images, the folder of the images that were shown.")
        shown = Images(Path(images or own_images))
        for name, person in tqdm(people.items(), "Importing", leave=False, disable=None):
            if _is_imported(name, person, earlier, folder):
                notes.append((name, "Imported earlier from the same files, and left unchanged."))
                continue
            try:
                session, row = _session(name, person, shown, geometry, rules, eye)
            except NoTrials:
                if not (person.one_of_several and (rows or earlier or name != list(people)[-1])):
                    raise
                notes.append((name, "Left out, having seen none of the images."))
                continue
            header = replace(session.header, settings_json=json.dumps(settings))
            write_recording(session_path(Path(temporary), name), replace(session, header=header))
            rows.append(row)
            notes += [(name, note) for note in session.logged(IMPORT_NOTE)]
            used.update(session.trials["image"])
            screens.append(header.screen)
        copy_images([shown.folder / name for name in sorted(used)], own_images)
        if screens and not study:
            write_imported_study(out, screen_settings(screens[0]), faces)
        for row in rows:
            folder.mkdir(exist_ok=True)
            with whole_file(session_path(folder, row["participant"])) as copy:
                shutil.copyfile(session_path(Path(temporary), row["participant"]), copy)
    return Imported(pd.DataFrame(rows), by_note(notes))


def _gather(
    paths: list[Path], folder: Path, layout: Layout | None, given: str | None, regex: str | None
) -> dict[str, _Participant]:
    """Read every file, and share its runs out among the participants."""
    finder = pattern(regex, "--participant-pattern", needs_group=True) if regex else None
    found, hashes, held = [], dict[str, Path](), dict[tuple[Path, str], str]()
    for path in tqdm(paths, "Reading files", leave=False, disable=None):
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
            spilled.write_bytes(pickle.dumps(run))
            found.append((path, sha256, spilled, given or run.gaze.participant, len(runs) > 1))
            if len(runs) == 1 and run.gaze.participant:  # for a partner file that lacks the name
                held[path.parent, run.name] = run.gaze.participant
    people, spellings = dict[str, _Participant](), dict[str, str]()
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
        person = people.setdefault(safe, _Participant(stated=bool(given)))
        person.spilled.append(spilled)
        person.files[path] = sha256
        person.named |= bool(name)
        person.one_of_several |= one_of_several
    return people


def _is_imported(
    name: str, person: _Participant, earlier: dict[str, list[str]], folder: Path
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


def _session(
    name: str,
    person: _Participant,
    images: Images,
    geometry: Geometry,
    rules: TrialRules,
    eye: str | None,
) -> tuple[Recording, dict[str, object]]:
    runs = join_partners([pickle.loads(path.read_bytes()) for path in person.spilled])
    if len(runs) > 1 and not person.named:
        raise InputError(
            f"{some(map(str, runs))}: the same name, {name!r}, for different recordings. Name "
            "each recording once, and say whose it is with --participant or --participant-pattern."
        )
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
    for (a, ours), (b, theirs) in combinations(shown, 2):
        # Two kinds of export of one recording need share neither a clock nor every trial.
        keys = ["image"] + ["onset_ms", "offset_ms"] * (a.gaze.format == b.gaze.format)
        if len(ours[keys].merge(theirs[keys])) > min(len(ours), len(theirs)) / 2:
            raise InputError(f"{a} and {b}: the same trials twice. Name only one of them.")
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


def _summary(session: Recording, shown: pd.DataFrame, person: _Participant) -> dict[str, object]:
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
