"""The charts of the methods and of the selectors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..bootstrap import ALPHA
from ..comparisons import HUMANS
from ..report.charts import COLOURS, GREY, GUIDE, chart, dots, new_figure
from ..report.figure_files import Chart
from ..selector import HEADLINE, METHODS, MODELS
from .correlations import moving_average, usual_window
from .features import FEATURES
from .figures import BY_F, curve, with_interval
from .sample import MIN_SORTED
from .tables import Predictability
from .winners import ORDERS

PAPER_RATES = (0.4796, 0.5663, 0.6301)  # its pick is among the best one, two and three

_PICKERS = {"oracle": "black", "constant": GREY, "network": COLOURS[2], HEADLINE: COLOURS[0]}


def of_methods(study: Predictability) -> Iterator[Chart]:
    intervals = study.results.intervals
    names = [name for name in (*METHODS, HUMANS) if name in set(intervals["model"])]
    figure, panels = new_figure(1, 3, (9, 3.2), sharey=True)
    colours = [{"centre": GREY, HUMANS: COLOURS[1]}.get(name, COLOURS[0]) for name in names]
    scores = {"ef": "Ef", "auc": "AUC", "sauc": "Shuffled AUC"}
    for axes, (score, label) in zip(panels, scores.items(), strict=True):
        rows = intervals[intervals["score"] == score].set_index("model").reindex(names)
        dots(axes, names, rows["mean"], rows["low"], rows["high"], colours)
        axes.set_xlabel(label if rows["mean"].notna().any() else f"{label}: unavailable")
    caption = (
        "Means over images, with 95% intervals. Ef uses the plain AUC, which rewards a bias to the "
        "centre; the shuffled one does not."
    )
    yield chart("methods", caption, figure)
    if study.profiles["shift"].notna().any():
        yield _profiles(study.profiles)
    if len(study.images) >= MIN_SORTED:
        yield _ef_by_f(study)
        yield _centre_controls(study.centre)


def _profiles(profiles: pd.DataFrame) -> Chart:
    shift, p = (
        profiles[name].to_numpy().reshape(len(METHODS), -1).T for name in ("shift", "shift_p_holm")
    )
    figure, (axes,) = new_figure(size_in=(9, 6.2))
    axes.pcolormesh(shift, cmap="RdBu_r", vmin=-50, vmax=50)
    for (row, column), value in np.ndenumerate(shift):
        text = "–" if np.isnan(value) else f"{value + 50:.0f}" + "*" * int(p[row, column] < ALPHA)
        colour = "white" if abs(value) > 30 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8)
    counts = profiles.groupby("model", sort=False)["n_images"].first()
    labels = [f"{method}\n({n})".replace("+", "\n+") for method, n in counts.items()]
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, size=8)
    axes.set_yticks(np.arange(len(FEATURES)) + 0.5, FEATURES.values())
    axes.set(xlim=(0, len(METHODS)), ylim=(len(FEATURES), 0), xlabel="Best method (images)")
    caption = (
        "The mean percentile of each feature on the images that a method wins (the paper's "
        "Fig. 16). 50 is ordinary. A star passes the correction for 21 tests, and a dash means "
        "too few images."
    )
    return chart("profiles", caption, figure)


def _ef_by_f(study: Predictability) -> Chart:
    images, window = study.images, usual_window(len(study.images))
    starts = study.centre[study.centre["sorted_by"] == "f"]["helps_from_rank"].astype(int)
    figure, panels = new_figure(2, 2, (9, 6), sharex=True, sharey=True)
    for axes, model, start in zip(panels, MODELS, starts, strict=True):
        curve(axes, images[model], window, color=COLOURS[0], label="the model")
        blend = images[f"{model}+centre"]
        curve(axes, blend, window, color=COLOURS[1], linestyle="--", label="with the centre")
        curve(axes, images["centre"], window, label="the centre alone", **GUIDE)
        when = {1: "throughout", len(images) + 1: "nowhere"}.get(start)
        if not when:
            smooth = moving_average(blend.to_numpy(), window)
            height = np.interp(start, np.arange(len(smooth)) + (window + 1) / 2, smooth)
            axes.scatter(start, height, 90, "none", edgecolors="black", zorder=3)
            when = f"from rank {start} (F = {images['f'][start - 1]:.2f})"
        axes.set_title(f"{model}: the centre helps {when}")
    panels[0].legend()
    figure.supxlabel(BY_F, fontsize=9)
    figure.supylabel("Ef", fontsize=9)
    caption = (
        f"Ef as moving averages of {window} images (the paper's Fig. 17). Adding the centre from "
        "the circle onwards gives the highest total Ef on these images."
    )
    return chart("ef_by_f", caption, figure)


def _centre_controls(centre: pd.DataFrame) -> Chart:
    figure, panels = new_figure(1, 4, (9, 2.8), sharex=True, sharey=True)
    for axes, (order, label) in zip(panels, ORDERS.items(), strict=True):
        rows = centre[centre["sorted_by"] == order]
        for level, colour, shift in (("easiest", COLOURS[0], -0.15), ("hardest", COLOURS[1], 0.15)):
            dots(axes, MODELS, *with_interval(rows, f"gain_{level}"), colour, shift, label=level)
        axes.axvline(0, **GUIDE)
        axes.set_title(f"By {label}", size=9)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Gain in Ef from adding the centre", fontsize=9)
    caption = "The gain on the easiest and the hardest images, by F and by three controls."
    return chart("centre_controls", caption, figure)


def of_selectors(study: Predictability) -> Iterator[Chart]:
    counts = pd.DataFrame({"best": study.winners.set_index("model")["n_best"]})
    figure, panels = new_figure(size_in=(4.4, 3.2))
    if study.selection:
        picked = study.selection.counts.set_index("selector").T
        counts = counts.join(picked[["network", HEADLINE]].add_prefix("picked by the "))
        figure, panels = new_figure(1, 3, (9, 3), sharex=True, sharey=True)
        yield _ranks(study.images, study.selection.picks)
    for axes, name, colour in zip(panels, counts, ("0.3", COLOURS[2], COLOURS[0]), strict=False):
        axes.bar_label(axes.barh(METHODS, counts[name], color=colour), padding=2, size=8)
        axes.set(title=str(name).capitalize(), xlabel="Images", ylim=(len(METHODS) - 0.4, -0.6))
        axes.margins(x=0.12)
        axes.locator_params(axis="x", integer=True)
    yield chart("best_methods", "The best method of each image (the paper's Fig. 19).", figure)


def _ranks(images: pd.DataFrame, picks: pd.DataFrame) -> Chart:
    ranks = images.set_index("image")[METHODS].rank(axis=1, method="min", ascending=False).stack()
    figure, (axes,) = new_figure(size_in=(4.4, 3.8))
    places = np.arange(len(METHODS)) + 1
    for name, colour in _PICKERS.items():
        reached = ranks[pd.MultiIndex.from_frame(picks[["image", name]])].to_numpy()
        shares = 100 * (reached[:, None] <= places).mean(axis=0)
        axes.plot(places, shares, "--" if name == "constant" else ".-", color=colour, label=name)
    paper = 100 * np.array(PAPER_RATES)
    axes.scatter(places[:3], paper, 30, COLOURS[1], marker="x", label="the paper", zorder=3)
    axes.plot(places, 100 * places / len(places), label="chance", **GUIDE)
    axes.set(
        xticks=places, ylim=(0, 103), xlabel="The pick is among the best …", ylabel="Images (%)"
    )
    axes.legend(loc="lower right")
    caption = "How good the picks are, on images held out from training (the paper's Fig. 18)."
    return chart("selector_ranks", caption, figure)
