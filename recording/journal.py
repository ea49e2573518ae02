"""A session on disk while it is being recorded.

Each trial is a small file of its own in ``ID.journal``, because an HDF5 file that is
killed while it grows can lose what it already held. ``ID.h5`` is assembled at the end.
"""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from pathvalidate import is_valid_filename

from ..stimuli import GazelabError, InputError
from ..stimuli.files import patiently
from .detection import DETECTOR
from .fixations import trial_fixations
from .hdf5 import JOURNAL, read_parts, write_recording
from .quality import trial_loss
from .session import COLUMNS, Recording, table

RESERVE_BYTES = 2_000_000
_GAZE = ("samples", "events")


class DiskFull(GazelabError):
    """The journal could not be written to."""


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
    journals = {path.with_suffix(".h5") for path in folder.glob(f"*{JOURNAL}") if _parts(path)}
    return sorted(journals | {path for path in folder.glob("*.h5") if path.name[0] != "."})


def read_session(path: Path | str, *, gaze: bool = True) -> Recording:
    """Read a session file. While it is recorded, or after a crash, this gives the trials so far.

    Without ``gaze``, the samples and the tracker's events are left empty.

    Returns
    -------
    Recording
        With ``samples``, ``trials``, ``fixations`` and the other tables as DataFrames.
    """
    path = Path(path)
    path = path.with_suffix(".h5") if path.suffix == JOURNAL else path
    journal, pending = path.with_suffix(JOURNAL), None
    with suppress(FileNotFoundError):  # the session has just ended, and its parts are going
        pending = _assemble(parts) if (parts := _parts(journal)) else None
    if not path.is_file():
        if pending:
            return pending if gaze else replace(pending, **{name: table(name) for name in _GAZE})
        if path.is_dir():
            raise InputError(f"{path}: a folder. Name a file; for a study, use gazelab status.")
        raise InputError(
            f"{path}: no such file. Check the path; sessions are named STUDY/sessions/ID.h5."
        )
    recording = read_parts([path], [name for name in COLUMNS if gaze or name not in _GAZE])
    if pending and (
        len(pending.trials) > len(recording.trials) or len(pending.log) > len(recording.log)
    ):
        raise InputError(
            f"{journal} holds more of the session than {path.name} beside it, which may be an "
            f"old copy. Move {path.name} out of the folder."
        )
    return recording


class Journal:
    """The exclusive right to record one session.

    Attributes
    ----------
    past
        What the session held already, if it is being resumed.
    recording
        The whole session, once the journal is closed.
    """

    def __init__(self, path: Path, *, resume: bool = False) -> None:
        """Refuse an ID that is in use, or is used and not being resumed."""
        self.path, self._folder = path, path.with_suffix(JOURNAL)
        self._reserve = self._folder / "reserve"
        self.past: Recording | None = None
        self.recording: Recording | None = None
        for other in list_sessions(path.parent):
            # Windows and macOS would take p01 and P01 for one file.
            if other.name.casefold() == path.name.casefold() and other.name != path.name:
                raise _used(other)
        if resume and not (path.exists() or self._folder.exists()):
            raise InputError(
                f"{path}: there is nothing to resume. Check the ID, or leave out --resume."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / "lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{path} is being recorded right now. Use another ID.") from None
        self._unwritten: list[Recording] = []
        self._n_parts, self._changed, self._keep = 0, False, True
        try:
            self._take_stock(resume)
        except BaseException:
            self._release()
            raise

    def append(self, part: Recording) -> None:
        """Put ``part`` on disk. When this returns, it survives a crash.

        If the disk is full, a reserve is given up so that the part is saved all the same.
        DiskFull is then raised, to end the session while nothing has been lost.
        """
        self._unwritten.append(part)
        try:
            if not self._changed:
                self._begin()
                # Random, or the disk might compress it.
                self._reserve.write_bytes(os.urandom(RESERVE_BYTES))
            self._write()
        except OSError as error:
            self._reserve.unlink(missing_ok=True)
            self._retry()
            raise DiskFull(
                f"{self._folder} cannot be written to ({error.strerror or error}). "
                "Free some space, and go on with --resume."
            ) from error

    def close(self) -> None:
        """Assemble the session's file. If no image was shown, leave nothing and free the ID."""
        self._retry()
        try:
            if self._keep and (parts := _parts(self._folder)) and not self.path.exists():
                self._reserve.unlink(missing_ok=True)
                write_recording(self.path, _assemble(parts))
                self.recording = read_parts([self.path])  # the parts go only once it reads
                self._keep = False
            elif self._keep and self._changed:
                raise FileExistsError("another file has taken its name")
        except OSError as error:
            raise GazelabError(
                f"{self.path} could not be written ({error.strerror or error}). The trials are "
                f"safe in {self._folder}: keep that folder, which gazelab reads in the file's "
                "place. Once the fault is mended, --resume finishes the session."
            ) from error
        finally:
            self._release()

    def _take_stock(self, resume: bool) -> None:
        parts = _parts(self._folder)
        if self.path.exists() and not resume:
            raise _used(self.path)
        past = read_session(self.path) if parts or self.path.exists() else None
        if past and _has_images(past):
            if past.header.imported_from:
                raise InputError(f"{self.path}: this session was imported. Use another ID.")
            if not resume:
                raise _used(self.path)
            if past.header.complete and self.path.exists():
                raise InputError(f"{self.path}: this session is complete. Use another ID.")
            self.past = past
        elif self.path.exists():
            raise _used(self.path)
        else:
            self._keep = False
            self._clear(parts)  # a start that crashed before any image was seen

    def _begin(self) -> None:
        """An unfinished file becomes the journal's first part: it is moved, never rewritten."""
        if self.past and self.path.exists():
            self._clear(_parts(self._folder))  # ``read_session`` has found them all in the file
            patiently(self.path.rename, self._folder / f"{0:06d}.h5")
        self._n_parts = max((int(part.stem) + 1 for part in _parts(self._folder)), default=0)
        self._changed = True

    def _write(self) -> None:
        """A part that failed is tried again first, so that the journal never has a hole."""
        while self._unwritten:
            write_recording(self._folder / f"{self._n_parts:06d}.h5", self._unwritten[0], part=True)
            self._n_parts += 1
            self._keep |= _has_images(self._unwritten.pop(0))

    def _retry(self) -> None:
        """Try the unwritten parts once more, provided that the journal has been begun."""
        if self._changed:
            with suppress(OSError):
                self._write()

    def _clear(self, parts: list[Path]) -> None:
        for part in parts:
            patiently(part.unlink)

    def _release(self) -> None:
        self._lock.release()
        if not (self._keep and _parts(self._folder)):
            shutil.rmtree(self._folder, ignore_errors=True)


def _has_images(recording: Recording) -> bool:
    return len(recording.trials) > 0 or bool(recording.logged("image"))


def _used(path: Path) -> InputError:
    return InputError(
        f"{path}: the ID {path.stem!r} has a session already, which is never overwritten. "
        "Use another ID, or --resume if it is unfinished."
    )


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.h5"))


def _assemble(parts: list[Path]) -> Recording:
    """Join the parts, and work out what needs all of a trial's samples."""
    recording = read_parts(parts)
    # Datagrams can overtake each other.
    samples = recording.samples.sort_values("t_ms", kind="stable", ignore_index=True)
    recording = replace(recording, samples=samples)
    return replace(
        recording,
        header=replace(recording.header, fixation_detector=DETECTOR),
        trials=recording.trials.assign(loss=trial_loss(recording)),
        fixations=trial_fixations(recording),
    )
