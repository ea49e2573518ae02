"""A session on disk while it is being recorded.

Each trial is a small file of its own in ``ID.journal``, because an HDF5 file that is
killed while it grows can lose what it already held. ``ID.h5`` is assembled at the end.
"""

import logging
import re
import shutil
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from pathvalidate import is_valid_filename

from ..stimuli import GazelabError, InputError
from .detection import DETECTOR
from .fixations import trial_fixations
from .hdf5 import read_parts, write_recording
from .session import Recording

log = logging.getLogger(__name__)

_JOURNAL = ".journal"


def session_path(folder: Path, participant: str) -> Path:
    """The file of a participant's session, if the ID is a safe file name on every system."""
    if not (re.fullmatch(r"\w[\w.-]{0,63}", participant) and is_valid_filename(participant)):
        raise InputError(
            f"The participant ID {participant!r} cannot be a file name. Use up to 64 letters, "
            "digits, '-' and '_', such as 'p01', and no name that Windows reserves."
        )
    return folder / f"{participant}.h5"


def list_sessions(folder: Path) -> list[Path]:
    """The ``ID.h5`` path of each session in ``folder``, finished or not."""
    journals = {path.with_suffix(".h5") for path in folder.glob(f"*{_JOURNAL}") if _parts(path)}
    return sorted(journals | {path for path in folder.glob("*.h5") if path.name[0] != "."})


def read(path: Path | str) -> Recording:
    """Read a session file. While it is recorded, or after a crash, this gives the trials so far.

    Returns
    -------
    Recording
        With ``samples``, ``trials``, ``fixations`` and the other tables as DataFrames.
    """
    path = Path(path)
    path = path.with_suffix(".h5") if path.suffix == _JOURNAL else path
    if not path.exists() and (parts := _parts(path.with_suffix(_JOURNAL))):
        try:
            recording = _assemble(parts)
        except FileNotFoundError:
            recording = None
        # If the session ended meanwhile, some parts may have been cleared away under us.
        if recording and not path.exists():
            return recording
    if not path.is_file():
        raise InputError(f"{path}: no such file. Sessions are named STUDY/sessions/ID.h5.")
    return read_parts([path])


class Journal:
    """The exclusive right to record one session. Creating it refuses an ID that is used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = path.with_suffix(_JOURNAL)
        self._n_parts = 0
        self._has_trials = False
        for other in list_sessions(path.parent):
            # Windows and macOS would take p01 and P01 for one file.
            if other.name.casefold() == path.name.casefold() and (other != path or other.exists()):
                raise _used(other)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / "lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{path} is being recorded right now. Use another ID.") from None
        if parts := _parts(self._folder):
            if len(read_parts(parts).trials):
                self._lock.release()
                raise _used(path)
            for part in parts:  # a start that crashed before any image was seen
                part.unlink()

    def append(self, part: Recording) -> None:
        """Put ``part`` on disk. When this returns, it survives a crash."""
        write_recording(self._folder / f"{self._n_parts:06d}.h5", part)
        self._n_parts += 1
        self._has_trials |= len(part.trials) > 0

    def close(self) -> None:
        """Assemble the session's file. If no image was shown, leave nothing and free the ID."""
        try:
            if self._has_trials:
                write_recording(self.path, _assemble(_parts(self._folder)))
                # The parts go only once the file is known to read.
                saved = read_parts([self.path])
                counts = f"{len(saved.trials)} trials, {len(saved.fixations)} fixations"
                ending = "" if saved.header.complete else " (the session is unfinished)"
                log.info("Saved %s: %s%s", self.path, counts, ending)
        except OSError as error:
            raise GazelabError(
                f"{self.path} could not be written ({error}). The trials are safe in "
                f"{self._folder}: keep that folder, which gazelab reads in the file's place."
            ) from error
        finally:
            self._lock.release()
        shutil.rmtree(self._folder, ignore_errors=True)


def _used(path: Path) -> InputError:
    return InputError(
        f"{path}: the ID {path.stem!r} has a session already, which is never overwritten. "
        "Use another ID."
    )


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.h5"))


def _assemble(parts: list[Path]) -> Recording:
    recording = read_parts(parts)
    header = replace(recording.header, fixation_detector=DETECTOR)
    return replace(recording, header=header, fixations=trial_fixations(recording))
