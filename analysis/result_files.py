"""A folder of results, in which a new run replaces only what an earlier run wrote."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..stimuli.files import write_text
from ..stimuli.images import file_sha256

_WRITTEN = ".gazelab-written"  # a line for each file: its hash and its name

log = logging.getLogger(__name__)


@contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Clear these names for new files. One that the user made or changed is set aside."""
    folder.mkdir(parents=True, exist_ok=True)
    record, paths = folder / _WRITTEN, [folder / name for name in names]
    lines = set(record.read_text("utf-8", "replace").splitlines() if record.exists() else ())
    for path in filter(Path.is_file, paths):
        if (line := _line(path)) in lines:
            lines.remove(line)
            path.unlink()
        else:
            set_aside(path)
    try:
        yield
    finally:
        lines |= {_line(path) for path in paths if path.is_file()}
        write_text(record, (f"{line}\n" for line in sorted(lines)))


def set_aside(path: Path) -> None:
    kept = path.replace(path.with_suffix(f".yours-{file_sha256(path)[:8]}{path.suffix}"))
    log.warning(f"{path} is not as gazelab wrote it, so it is kept as {kept.name}.")


def _line(path: Path) -> str:
    return f"{file_sha256(path)} {path.name}"
