"""The report on predictability: one page that needs no network and no script."""

from pathlib import Path

import pandas as pd

from ...stimuli.images import shrink
from ...stimuli.parallel import for_each_image
from ..bootstrap import ALPHA
from ..jobs import ImageJob
from ..maps import gaze_map
from ..pictures import heat_map, of_image
from ..predictability import Predictability, figures, method_figures
from ..predictability.correlations import PAPER_LARGEST
from ..predictability.measure import load_unchanged
from ..predictability.verdicts import LABELS, VERDICTS
from ..predictability.winners import ORDERS
from ..selector import HEADLINE, METHODS, SELECTORS
from .charts import styled
from .figure_files import Chart
from .page import interval, write_page

_EXTREMES, _PER_METHOD = 18, 5  # as in the paper's galleries
_SIDE_PX = 200


def write_report(study: Predictability, folder: Path) -> None:
    images = study.images
    n = min(_EXTREMES, len(images) // 2)
    galleries = {"easiest": images[:n], "hardest": images[len(images) - n :]}
    for method in METHODS:
        won = images[images["best"] == method]
        galleries[method] = won.nlargest(_PER_METHOD, method)
    shown = sorted({name for rows in galleries.values() for name in rows["image"]})
    hashes = study.provenance["images_sha256"]
    drawn = for_each_image(_pictures, [(study.jobs[n], hashes[n]) for n in shown], "Drawing")
    write_page(
        folder,
        "predictability.html.jinja",
        _charts(study),
        study=study,
        made=study.provenance,
        galleries={name: rows.to_dict("records") for name, rows in galleries.items()},
        pictures=dict(zip(shown, drawn, strict=True)),
        view=_view,
        alpha=ALPHA,
        methods=METHODS,
        labels=LABELS | ORDERS,
        verdicts=VERDICTS,
        selectors=SELECTORS,
        headline=HEADLINE,
        paper_largest=PAPER_LARGEST,
        paper_rates=method_figures.PAPER_RATES,
    )


@styled
def _charts(study: Predictability) -> list[Chart]:
    parts = (figures.of_images, figures.of_features, figures.of_fixated)
    parts += (method_figures.of_methods, method_figures.of_selectors)
    return [chart for part in parts for chart in part(study)]


def _pictures(job: ImageJob, sha256: str) -> list[bytes]:
    """The image and its heat map, as small WebP files."""
    small = shrink(load_unchanged(job.path, sha256), _SIDE_PX)
    x, y, sigma_px, weights = job.on(small.shape, job.options.score_weight)
    heat = heat_map(small, gaze_map(x, y, small.shape, sigma_px, weights))
    return [of_image(rgb, _SIDE_PX).webp for rgb in (small, heat)]


def _view(table: pd.DataFrame, headings: dict[str, str], form: str = ".2f") -> pd.DataFrame:
    """Some columns under plain headings, each with its interval, and a star if it passes."""
    columns = {}
    for name, heading in headings.items():
        columns[heading] = table[name].replace(LABELS | ORDERS)
        if f"{name}_low" in table:
            passes = table.get(f"{name}_p_holm", pd.Series(1, table.index)) < ALPHA
            ends = zip(*figures.with_interval(table, name), passes, strict=True)
            columns[heading] = [interval(v, low, high, form) + "*" * p for v, low, high, p in ends]
    return pd.DataFrame(columns, table.index)
