"""Tells the user how to install an extra that is missing.

gazelab is not on PyPI, so the command names the place that this copy came from.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from importlib.metadata import distribution, requires
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement

from .errors import InputError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Raise, with a command to paste, unless the top-level `module` of `extra` is installed.

    `purpose` begins the message, as in "Recording".
    """
    if not find_spec(module):
        command = " ".join(map(_quote, _install_command(extra)))
        raise InputError(f"{purpose} needs the extra {extra!r}. Install it with:\n  {command}")


def _install_command(extra: str) -> list[str]:
    origin = json.loads(distribution("gazelab").read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    path = Path(url2pathname(urlsplit(url).path))
    has_pip, uv = find_spec("pip"), os.environ.get("UV", "uv")  # `uv run` says where uv is
    if not has_pip and Path(sys.prefix) == path / ".venv":  # a checkout's own: keep to its lock
        return [uv, "sync", "--project", str(path), "--inexact", "--extra", extra]

    if not url or (url.startswith("file:") and not path.exists()):
        wanted = list(_requirements(extra))
    elif vcs := origin.get("vcs_info"):
        wanted = [f"gazelab[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif origin.get("dir_info", {}).get("editable"):
        wanted = ["-e", f"{path}[{extra}]"]
    else:
        wanted = [f"gazelab[{extra}] @ {url}"]
    if has_pip:
        return [sys.executable, "-m", "pip", "install", *wanted]
    return [uv, "pip", "install", "--python", sys.executable, *wanted]


def _requirements(extra: str) -> Iterator[str]:
    """The packages that make up an extra, for a copy whose origin is gone."""
    for needed in map(Requirement, requires("gazelab") or ()):
        if needed.marker and needed.marker.evaluate({"extra": extra}):
            if needed.name == "gazelab":
                for included in sorted(needed.extras):
                    yield from _requirements(included)
            else:
                needed.marker = None
                yield str(needed)


def _quote(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    return f'"{word}"' if re.search(r"[^\w:\\.-]", word) else word
