"""What all reports share: the page, its number formats and its files."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from math import isnan
from pathlib import Path
from typing import Any

from ...recording.pages import render
from ...stimuli.files import write_text
from ..result_files import REPORT
from .figure_files import FIGURES, Chart, save_figures

_SIMULATED = (
    '<text x="50%" y="45%" text-anchor="middle" font-family="sans-serif" font-size="20" '
    'fill="#b35900" opacity="0.25">Simulated gaze</text>'
)


def write_page(folder: Path, template: str, charts: Iterable[Chart], **values: Any) -> None:
    """Write report.html and its figures.

    ``template`` lies beside this file and extends ``base.html.jinja``. It gets ``values``, the
    functions below, and the charts by name as ``charts``. ``made`` is the provenance.
    """
    if values["made"]["simulated_participants"]:  # a figure may be shown without its page
        charts = [replace(c, svg=c.svg.replace("</svg>", f"{_SIMULATED}</svg>")) for c in charts]
    by_name = {chart.name: chart for chart in charts}
    save_figures(by_name.values(), folder)
    helpers = {function.__name__: function for function in (base64, number, interval, p_value)}
    page = render(
        Path(__file__).with_name(template), charts=by_name, figures=FIGURES, **helpers, **values
    )
    write_text(folder / REPORT, page)


def base64(content: bytes | str) -> str:
    return b64encode(content.encode() if isinstance(content, str) else content).decode()


def number(value: Any, form: str = ".3f") -> str:
    """A table's cell: a float in ``form``, a dash for what is unavailable, or else as it is."""
    if isinstance(value, float):
        # Adding zero takes the sign off -0.0.
        return "–" if isnan(value) else format(value + 0, form).replace("-", "−")
    return "–" if value is None else str(value)


def interval(value: float, low: float, high: float, form: str = ".3f", label: str = "") -> str:
    """Such as ``0.712 (0.690 to 0.734)``, or the value alone if it has no interval."""
    ends = "" if isnan(low) else f" ({label}{number(low, form)} to {number(high, form)})"
    return number(value, form) + ends


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)
