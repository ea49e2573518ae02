"""Which saliency method to use for an image."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .analysis import Cache, Scheduler


def recommend(
    images: Annotated[list[Path], Argument(help="Images, or folders.", show_default=False)],
    selector: Annotated[
        Path | None,
        Option(help="A selector.npz of 'predictability'. [default: one fitted on MIT1003]"),
    ] = None,
    faces: Annotated[
        str | None,
        Option(
            help="'none' needs no face detector. A selector that was fitted with a table of boxes "
            "needs one here. [default: the selector's detector]"
        ),
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print the table as CSV, and nothing else.")] = False,
    cache: Cache = True,
    scheduler: Scheduler = None,
) -> None:
    """Name the saliency method that is expected to do best on each image."""
    from ..analysis.selector import recommend
    from ..stimuli.tables import to_csv

    table = recommend(images, selector, faces=faces, cache=cache, scheduler=scheduler)
    source, detector = table.attrs["selector"]["source"], table.attrs["faces"]
    if csv:
        print(to_csv(table.assign(selector=source, faces=detector)), end="")
        return
    print(f"Selector fitted on {source}. Faces: {detector.partition(',')[0]}.")
    for row in table.to_dict("records"):
        seen = " [the selector was fitted on this image]" if row["fitted_on"] else ""
        weight = f"with any centre weight: {row['blend']}, weight {row['centre_weight']:g}"
        print(f"{row['image']}: {row['method']} ({weight}){seen}")
