"""A report's figures as files beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from ...stimuli.files import write_text
from ..result_files import set_aside

FIGURES = "figures"


@dataclass(frozen=True)
class Chart:
    """A finished figure. A wide one takes a row of the page to itself."""

    name: str
    caption: str
    svg: str
    wide: bool = False

    @property
    def file(self) -> str:
        return re.sub(r"[^\w+.-]", "_", self.name) + ".svg"


def save_figures(charts: Iterable[Chart], folder: Path) -> None:
    """Replace an earlier run's figures in ``folder``/figures. No charts clears them.

    A file that the user made, changed or renamed is kept: under another name, if it is in the way.
    """
    figures = folder / FIGURES
    for path in filter(_is_ours, list(figures.glob("*.svg"))):
        path.unlink()
    for chart in charts:
        figures.mkdir(parents=True, exist_ok=True)
        path = figures / chart.file
        if path.is_file():
            set_aside(path)
        svg = f"{chart.svg}<!-- Made by gazelab {version('gazelab')} -->\n"
        write_text(path, [svg, _seal(path, svg)])


def _seal(path: Path, svg: str) -> str:
    """A last line that fits only this content under this name."""
    return f"<!-- {sha256((path.name + svg).encode(errors='replace')).hexdigest()} -->\n"


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    svg = text[: text.rfind("<!--")]
    return text == svg + _seal(path, svg)
