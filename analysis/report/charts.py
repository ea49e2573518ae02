"""What all charts share: a palette, a style and a few shapes."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .figure_files import Chart

# Okabe and Ito's palette, which people with colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
GREY = "#6e7781"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}

_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "gazelab",  # no random IDs: the same input gives the same file
    "text.parse_math": False,  # a user's label may hold dollar signs
}

# Decorates each function that draws, so that the user's matplotlibrc has no say.
styled = style.context(["default", _STYLE])


def new_figure(
    rows: int = 1, columns: int = 1, size_in: tuple[float, float] = (4.4, 4.4), **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. ``shared`` may be ``sharex`` and ``sharey``."""
    figure = Figure(size_in, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def dots(
    axes: Axes,
    labels: Sequence[str],
    value: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    colour: str | Sequence[str] = COLOURS[0],
    shift: float = 0,
    **marks: Any,
) -> None:
    """A dot and its interval for each label, from the top down. NaN is left blank."""
    rows = np.arange(len(labels))
    axes.hlines(rows + shift, np.asarray(low, float), np.asarray(high, float), colour, lw=1.5)
    axes.scatter(np.asarray(value, float), rows + shift, 24, colour, zorder=3, **marks)
    axes.set_yticks(rows, [text if len(text) <= 36 else f"{text[:35]}…" for text in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(True, axis="x", color="0.92")
    axes.set_axisbelow(True)


def chart(name: str, caption: str, figure: Figure) -> Chart:
    """Finish a figure. ``name`` becomes its file's."""
    svg = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        # savefig would draw it twice.
        FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None, "Description": caption})
    return Chart(name, caption, svg.getvalue(), wide=figure.get_figwidth() > 6)
