"""Other trackers' files as a study that can be analysed. docs/import.md is the guide."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from tqdm import tqdm

from ...stimuli import InputError
from ...stimuli.create import copy_images, write_imported_study
from ...stimuli.errors import some, suggestion
from ...stimuli.files import staged
from ...stimuli.limits import within_memory
from ...stimuli.study import STUDY_FILE, load_study
from ..hdf5 import write_recording
from ..journal import list_sessions, read_session, session_path
from ..readers import Layout
from ..readers.trial_rules import TrialRules
from ..session import EYES, IMPORT_NOTE, IMPORTED, by_note
from .assembly import assemble
from .geometry import Geometry, screen_settings
from .participants import gather, is_imported
from .trials import Images, NoTrials

__all__ = ["Geometry", "Imported", "TrialRules", "import_files"]


@dataclass(frozen=True)
class Imported:
    """What an import did: a row for each new session, and what its user should know."""

    sessions: pd.DataFrame
    notes: list[str]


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
    earlier = {
        path.stem: read_session(path, gaze=False).logged(IMPORTED) for path in list_sessions(folder)
    }
    stated = {"geometry": geometry, "rules": rules, "layout": layout}
    settings = {key: value and asdict(value) for key, value in stated.items()} | {"eye": eye}
    rows, notes, used, screens = [], [], set[str](), []
    # A new study appears whole. In an old one, images and sessions may each be on another drive.
    with TemporaryDirectory() as temporary, staged(folder if study else out) as new:
        new_images, new_sessions = (
            (own_images, new) if study else (new / "images", new / "sessions")
        )
        people = gather(paths, Path(temporary), layout, participant, participant_pattern)
        if images is None and not own_images.is_dir():
            raise InputError("Give --images, the folder of the images that were shown.")
        shown = Images(Path(images or own_images))
        for name, person in tqdm(people.items(), "Importing", leave=False, disable=None):
            if is_imported(name, person, earlier, folder):
                notes.append((name, "Imported earlier from the same files, and left unchanged."))
                continue
            try:
                with within_memory(some(map(str, person.files))):
                    session, row = assemble(name, person, shown, geometry, rules, eye)
            except NoTrials:
                if not (person.one_of_several and (rows or earlier or name != list(people)[-1])):
                    raise
                notes.append((name, "Left out, having seen none of the images."))
                continue
            header = replace(session.header, settings_json=json.dumps(settings))
            new_sessions.mkdir(exist_ok=True)
            write_recording(session_path(new_sessions, name), replace(session, header=header))
            rows.append(row)
            notes += [(name, note) for note in session.logged(IMPORT_NOTE)]
            used.update(session.trials["image"])
            screens.append(header.screen)
        copy_images([shown.folder / name for name in sorted(used)], new_images)
        if screens and not study:
            write_imported_study(new, screen_settings(screens[0]), faces)
    return Imported(pd.DataFrame(rows), by_note(notes))
