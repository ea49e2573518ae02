"""The charts that compare models."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..bootstrap import ALPHA
from ..comparisons import HUMANS
from ..results import Results
from .charts import COLOURS, GREY, GUIDE, chart, dots, new_figure, styled
from .figure_files import Chart
from .standing import Standing
from .tables import HEADINGS

_AUCS = ("auc", "sauc")
_REFERENCES = {HUMANS: COLOURS[1], "centre": GREY}
_LINES = "The dashed lines are the centre baseline (grey) and the human ceiling (orange)."


def model_charts(results: Results, standing: Standing) -> Iterator[Chart]:
    bars = ", with 95% intervals" if standing.tested else ""
    lines = _LINES if standing.has("auc", HUMANS) else "The dashed line is the centre baseline."
    yield _means("auc", _AUCS, standing, f"Mean AUC{bars}. {lines} Chance is 0.5.")
    yield _means("other_scores", ("nss", "ig", "ef"), standing, f"Other means{bars}. {lines}")
    if standing.tested and len(results.means) > 1:
        yield _against_centre(standing)
    yield _roc_curves(results.roc, results.means["auc"])
    auc = results.scores.pivot(index="image", columns="model", values="auc")
    blends = [method for method in results.options.methods if method.baseline != method]
    for number, method in enumerate(blends, 1):
        before, after = auc[method.baseline.name], auc[method.name]
        kinds = " or ".join(added.kind for added in method.areas) or "faces"
        yield _auc_scatter(before, after, kinds, f"gain_{number}_scatter")
        yield _auc_histograms(before, after, f"gain_{number}_histograms")


def _panels(
    scores: tuple[str, ...], standing: Standing, n_rows: int
) -> tuple[Figure, list[tuple[str, Axes]]]:
    """A panel for each score that is available."""
    known = [score for score in scores if standing.has(score, "centre")]
    figure, panels = new_figure(1, len(known), (9, 0.9 + 0.26 * n_rows), sharey=True)
    return figure, list(zip(known, panels, strict=True))


@styled
def _means(name: str, scores: tuple[str, ...], standing: Standing, caption: str) -> Chart:
    models = [HUMANS] * standing.has("auc", HUMANS) + standing.ranked("auc")
    figure, panels = _panels(scores, standing, len(models))
    colours = [_REFERENCES.get(model, COLOURS[0]) for model in models]
    for score, axes in panels:
        rows = [standing.mean(score, model) for model in models]
        mean, low, high = np.array([(row.mean, row.low, row.high) for row in rows]).T
        dots(axes, models, mean, low, high, colours)
        for row, colour in zip(rows, colours, strict=True):
            if row.model in _REFERENCES:
                axes.axvline(row.mean, color=colour, linestyle="--", linewidth=0.8)
        if score in _AUCS:
            axes.set_xlim(max(0, min(0.45, axes.get_xlim()[0])), 1)
        axes.set_xlabel("Plain AUC" if score == "auc" else HEADINGS[score])
    return chart(name, caption, figure)


@styled
def _against_centre(standing: Standing) -> Chart:
    models = [model for model in standing.ranked("auc") if model != "centre"]
    figure, panels = _panels(_AUCS, standing, len(models))
    for score, axes in panels:
        pairs = [standing.pair(score, model, "centre") for model in models]
        values = np.array([(pair.difference, pair.low, pair.high) for pair in pairs]).T
        fills = [COLOURS[0] if pair.clear else "white" for pair in pairs]
        dots(axes, models, *values)
        axes.scatter(values[0], range(len(models)), 10, fills, linewidths=0, zorder=4)
        axes.axvline(0, **GUIDE)
        axes.set_xlabel(f"{HEADINGS[score]} less the centre baseline's")
    caption = (
        "Each model against the centre baseline, paired by image, with 95% intervals. A hollow "
        f"dot is no clear difference: its corrected p is {ALPHA} or more."
    )
    return chart("against_centre", caption, figure)


@styled
def _roc_curves(roc: pd.DataFrame, mean_auc: pd.Series) -> Chart:
    figure, (axes,) = new_figure(size_in=(7, max(4.2, 0.2 * len(mean_auc) + 0.6)))
    styles = cycle(product(["-", "--", "-.", ":"], COLOURS))
    for model, auc in mean_auc.items():
        dashes, colour = ("-", GREY) if model == "centre" else next(styles)
        label = f"{model} ({auc:.3f})"
        axes.plot(roc["false_positive_rate"], roc[model], dashes, color=colour, label=label)
    axes.plot([0, 1], [0, 1], label="chance", **GUIDE)
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    axes.set(
        xlabel="False positive rate (share of pixels)",
        ylabel="True positive rate (share of fixations)",
    )
    figure.legend(loc="outside right center", title="Model (mean AUC)")
    caption = "ROC curves, averaged over images. A straight stretch is a tie: pixels of one value."
    return chart("roc", caption, figure)


@styled
def _auc_scatter(before: pd.Series, after: pd.Series, kinds: str, name: str) -> Chart:
    figure, (axes,) = new_figure()
    low = min(0.4, np.floor(10 * min(before.min(), after.min())) / 10)
    axes.plot([low, 1], [low, 1], **GUIDE)
    same = before == after
    for chosen, colour, label in ((same, GREY, "unchanged"), (~same, COLOURS[1], "changed")):
        label = f"{label} by {kinds} ({chosen.sum()})"
        axes.scatter(
            before[chosen], after[chosen], 16, colour, alpha=0.7, linewidths=0, label=label
        )
    axes.set(xlim=(low, 1), ylim=(low, 1), aspect="equal")
    axes.set(xlabel=f"AUC of {before.name}", ylabel=f"AUC of {after.name}")
    axes.legend(loc="lower right", title="Images")
    caption = f"AUC with against without the map of {kinds}. Above the line, that map helps."
    return chart(name, caption, figure)


@styled
def _auc_histograms(before: pd.Series, after: pd.Series, name: str) -> Chart:
    figure, panels = new_figure(2, sharex=True, sharey=True)
    for axes, auc, colour in zip(panels, (before, after), COLOURS, strict=False):
        axes.hist(auc, np.linspace(0, 1, 41).tolist(), color=colour)
        axes.axvline(0.5, **GUIDE)
        axes.set_title(f"{auc.name}: mean {auc.mean():.3f}")
        axes.set(xlim=(0, 1), ylabel="Images")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[-1].set_xlabel("AUC")
    caption = f"The distribution of AUC for {before.name} and for {after.name}."
    return chart(name, caption, figure)
