"""A report's figures as files beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ...stimuli.files import write_text

FIGURES = "figures"
FIGURE_FILES = f"{FIGURES}/*.svg"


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
    (folder / FIGURES).mkdir(parents=True, exist_ok=True)
    for chart in charts:
        maker = f"<!-- Made by gazelab {version('gazelab')} -->\n"
        write_text(folder / FIGURES / chart.file, [chart.svg, maker])
