"""EyeLink's binary EDF, through the maker's library that eyelinkio carries.

The library runs in a process of its own, because a damaged file can crash or hang it. That
process writes ASC text, so both forms of a recording go through one reader.
"""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ...stimuli import InputError
from ...stimuli.extras import require_extra
from ...stimuli.limits import PACKED_BYTES
from . import eyelink_asc
from .base import GazeFile, Head

_SCRIPT = Path(__file__).with_name("eyelink_edf_to_asc.py")
_LEAST_SECONDS, _SLOWEST_BYTES_PER_S = 30, 100_000


def recognises(head: Head) -> bool:
    return head.data.startswith(b"SR_RESEARCH")


def read(path: Path) -> GazeFile:
    PACKED_BYTES.check_file(path)
    require_extra("edf", "eyelinkio", f"{path}: reading EDF, unless edf2asc converts it first,")
    with TemporaryDirectory() as folder:
        # The library opens plain ASCII paths only.
        shutil.copyfile(path, Path(folder, "in.edf"))
        problem = _convert(Path(folder), path.stat().st_size)
        if problem and not Path(folder, "out.asc").exists():
            problem = _convert_cut_off(Path(folder), path.stat().st_size) or "it is cut off"
        try:
            found = eyelink_asc.read(Path(folder, "out.asc"))
        except (InputError, FileNotFoundError) as error:
            raise InputError(
                f"{path}: no gaze can be read from it ({problem or 'nothing was recorded'}). "
                "Copy it from the Host PC again, or try edf2asc with -failsafe."
            ) from error
    warning = f"The file is damaged ({problem}), so data may be missing or wrong."
    return replace(
        found,
        format="EyeLink EDF",
        complete=found.complete and not problem,
        warnings=(warning,) * bool(problem) + found.warnings,
    )


def _convert_cut_off(folder: Path, n_bytes: int) -> str:
    """The library opens only files that end in zeros. The item that they complete is dropped."""
    with (folder / "in.edf").open("ab") as file:
        file.write(bytes(1024))
    problem, out = _convert(folder, n_bytes), folder / "out.asc"
    if out.exists():
        out.write_bytes(out.read_bytes()[:-1].rpartition(b"\n")[0] + b"\n")
    return problem


def _convert(folder: Path, n_bytes: int) -> str:
    """Make ``out.asc`` from ``in.edf``, and say what went wrong, if anything did."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", _SCRIPT, "in.edf", "out.asc"],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LEAST_SECONDS + n_bytes / _SLOWEST_BYTES_PER_S,
        )
    except subprocess.TimeoutExpired:
        return "the EDF library did not finish"
    if done.returncode:
        return (done.stderr.strip().splitlines() or ["the EDF library crashed"])[-1]
    said = (line.strip() for line in (done.stdout + done.stderr).splitlines())
    return next((line[:100] for line in said if line and not line.startswith("loadEvents")), "")
