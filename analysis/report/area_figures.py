"""The charts of faces, other areas, groups of images and shared regions."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import PercentFormatter

from ..areas.boxes import FACE
from ..results import Results
from .charts import COLOURS, GREY, GUIDE, chart, dots, new_figure, styled
from .figure_files import Chart

_MOST_LABELS, _MOST_GROUPS = 3, 4
_MOST_POINTS = 3000  # more are drawn as pixels, to keep the file small


def leading_labels(summary: pd.DataFrame) -> list[str]:
    """Those that get findings and a chart of their own: faces, and then the commonest."""
    labels = summary.sort_values("n_areas", ascending=False, kind="stable")["label"]
    return sorted(labels, key=lambda label: label != FACE)[:_MOST_LABELS]


def area_charts(results: Results) -> Iterator[Chart]:
    if len(summary := results.area_summary):
        yield _dwell(summary)
        for number, label in enumerate(leading_labels(summary), 1):
            own = results.areas[results.areas["label"] == label]
            yield _size_and_place(own, f"size_and_place_{number}", label)
    if len(auc := results.group_contrasts.query("measure == 'auc'")):
        for number, group in enumerate(auc["group"].unique()[:_MOST_GROUPS], 1):
            yield _groups(auc[auc["group"] == group], f"groups_{number}")
    yield _shared(results.shared_summary)


@styled
def _dwell(summary: pd.DataFrame) -> Chart:
    figure, panels = new_figure(1, 2, (9, 1.4 + 0.3 * len(summary)), sharey=True)
    (dwell, viewers), rows = panels, range(len(summary))
    labels, none = summary["label"].tolist(), summary["dwell_low"] * float("nan")
    found, low, high = (summary[f"dwell_{end}"] for end in ("share", "low", "high"))
    dots(dwell, labels, found, low, high, label="found")
    dots(viewers, labels, summary["viewer_share"], none, none)
    by_position = {"marker": "D", "color": COLOURS[1], "s": 20, "zorder": 3}
    dwell.scatter(summary["share_by_position"], rows, label="expected by position", **by_position)
    viewers.scatter(summary["viewer_share_by_position"], rows, **by_position)
    dwell.scatter(summary["share_by_area"], rows, 30, GREY, marker="x", label="expected by area")
    dwell.set(xlabel="Share of an image's dwell", xlim=(0, min(1.02, dwell.get_xlim()[1])))
    viewers.set(xlabel="Share of viewers who look at one area", xlim=(0, 1.02))
    for axes in panels:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    figure.legend(loc="outside upper center", ncols=3)
    return chart("dwell", f"Gaze on faces and other areas. {_about_lines(low)}", figure)


@styled
def _size_and_place(areas: pd.DataFrame, name: str, label: str) -> Chart:
    figure, (size, place, viewers) = new_figure(1, 3, (9, 2.8))
    look = {"alpha": 0.5, "linewidths": 0, "rasterized": len(areas) > _MOST_POINTS}
    for axes, column, title in (
        (size, "size_deg", "Size (°)"),
        (place, "distance_deg", "Distance from the centre (°)"),
    ):
        axes.scatter(areas[column], areas["dwell_share"], 12, COLOURS[0], **look)
        axes.set(xlabel=title, ylabel="Share of dwell")
        axes.set_ylim(bottom=-0.03 * areas["dwell_share"].max())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    size.set_title(label)
    if areas["size_deg"].max() > 4 * areas["size_deg"].min():
        size.set_xscale("log", base=2)
        size.xaxis.set_major_formatter("{x:g}")
    viewers.hist(areas["viewer_share"], 10, range=(0, 1), color=COLOURS[0], rwidth=0.9)
    viewers.set(xlabel="Share of viewers who looked", ylabel="Areas")
    viewers.xaxis.set_major_formatter(PercentFormatter(1))
    viewers.locator_params("y", integer=True)
    caption = f"Each area labelled “{label}”: its dwell by size and place, and how many looked."
    return chart(name, caption, figure)


@styled
def _groups(auc: pd.DataFrame, name: str) -> Chart:
    figure, (axes,) = new_figure(size_in=(7, 0.9 + 0.26 * len(auc)))
    dots(axes, auc["of"].tolist(), auc["difference"], auc["low"], auc["high"])
    axes.axvline(0, **GUIDE)
    first = auc.iloc[0]
    axes.set_xlabel(f"AUC, {first['group']} less {first['other']}")
    caption = (
        f"AUC on images “{first['group']}” ({first['n_images']}) less that on "
        f"“{first['other']}” ({first['n_other']}). {_about_lines(auc['low'])}"
    )
    return chart(name, caption, figure)


@styled
def _shared(summary: pd.DataFrame) -> Chart:
    figure, (axes,) = new_figure(size_in=(7, 1.2 + 0.26 * len(summary)))
    found, low, high = summary["n_shared"], summary["low"], summary["high"]
    dots(axes, summary["model"].tolist(), found, low, high, label="found")
    axes.scatter(summary["n_by_chance"], range(len(summary)), 30, GREY, marker="x", label="chance")
    axes.set(xlabel="Regions shared with the gaze map, per image", xlim=(0, None))
    figure.legend(loc="outside upper center", ncols=2)
    caption = "Peak regions that each model shares with the gaze map. A line is a 95% interval."
    return chart("shared_regions", caption, figure)


def _about_lines(low: pd.Series) -> str:
    return "A line is a 95% interval." if low.notna().any() else "Too few images for intervals."
