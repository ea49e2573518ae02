"""A folder of results, in which a new run replaces only what an earlier run wrote."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..stimuli.files import patiently, write_text
from ..stimuli.images import file_sha256
from ..stimuli.interrupts import scratch_folder, uninterrupted

REPORT = "report.html"
_WRITTEN = ".gazelab-written"  # in each folder, a line for each file: its hash and its name

log = logging.getLogger(__name__)


@contextmanager
def replacing(folder: Path, stale: Collection[str] = ()) -> Iterator[Path]:
    """Give an empty folder to write in. If that succeeds, its files move to ``folder`` together.

    An earlier run's report goes in any case, as do its files that fit a ``stale`` pattern. A file
    that the user made or changed is kept: under another name, if it is in the way.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as stage:
        yield stage
        # The report goes first and comes last, so that one is there only with all its tables.
        staged = sorted(filter(Path.is_file, stage.rglob("*")), key=lambda p: p.name == REPORT)
        new = {folder / path.relative_to(stage): path for path in staged}
        in_the_way = dict.fromkeys([folder / REPORT, *new])
        old = in_the_way | dict.fromkeys(path for glob in stale for path in folder.glob(glob))
        records = {path.parent: _record(path.parent) for path in old}
        found = {path: _line(path) for path in old if path.is_file()}
        with uninterrupted():
            for path, line in found.items():
                if line in records[path.parent]:
                    records[path.parent].remove(line)
                    patiently(path.unlink)
                elif path in in_the_way:
                    _set_aside(path)
            for path, source in new.items():
                records[path.parent].add(_line(source))
            for parent, lines in records.items():
                parent.mkdir(exist_ok=True)
                write_text(parent / _WRITTEN, (f"{line}\n" for line in sorted(lines)))
            for path, source in new.items():
                patiently(source.replace, path)


def _record(folder: Path) -> set[str]:
    path = folder / _WRITTEN
    return set(path.read_text("utf-8", "replace").splitlines() if path.exists() else ())


def _set_aside(path: Path) -> None:
    kept = path.replace(path.with_suffix(f".yours-{file_sha256(path)[:8]}{path.suffix}"))
    log.warning(f"{path} is not as gazelab wrote it, so it is kept as {kept.name}.")


def _line(path: Path) -> str:
    return f"{file_sha256(path)} {path.name}"
