"""The analyst's commands."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Weight = Literal["count", "duration"]  # repeated, since importing the analysis would slow --help
Cache = Annotated[bool, Option(help="Keep work on disk, and use that of earlier runs.")]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="A Dask scheduler whose workers do the images. [default: this machine's cores]",
    ),
]
_AREA_COLUMNS = [
    "label",
    "n_areas",
    "n_fixated",
    "dwell_share",
    "share_by_area",
    "share_by_position",
]
_MODELS = (
    "itti, gbvs, aws, context-aware, wmap, bms, centre, learned, learned-fast or a file from "
    "'gazelab train', alone or with +centre, +face or +face-channel, or with +areas or +LABEL "
    "from --areas."
)
_BOXES = "image, left, top, width, height"
_Areas = Annotated[Path | None, Option(help=f"A table of areas of interest: label, {_BOXES}.")]
_Corrections = Annotated[
    Path | None, Option(help=f"A table ({_BOXES}) that replaces the faces of the images it names.")
]


def analyze(
    source: Annotated[Path, Argument(help="A study, or a data set folder.", show_default=False)],
    out: Annotated[Path, Option(help="The folder for scores.csv, report.html and the rest.")],
    models: Annotated[
        str,
        Option(
            help=f"Joined by commas: {_MODELS} 'classic' is the six models, 'nascimento' that "
            "paper's nine methods, and NAME=DIR a folder of maps. centre is always added."
        ),
    ] = "itti,itti+face",
    px_per_degree: Annotated[
        float | None, Option(help="Image pixels in one degree. A data set needs it.")
    ] = None,
    faces: Annotated[
        str | None,
        Option(help="yunet, cascade or a table of boxes. [default: the study's, or yunet]"),
    ] = None,
    face_corrections: _Corrections = None,
    true_faces: Annotated[
        Path | None, Option(help=f"A table ({_BOXES}) to judge the detector by.")
    ] = None,
    areas: _Areas = None,
    margin_deg: Annotated[
        float, Option(help="How far outside a face or an area a fixation still counts as on it.")
    ] = 0.5,
    fixations: Annotated[
        str | None,
        Option(
            help="stored, tracker, or a detector: adaptive, ivt, idt, ivt:threshold_deg_s=40. "
            "[default: the study's, or stored]"
        ),
    ] = None,
    sigma_deg: Annotated[
        float | None, Option(help="The Gaussian of gaze maps. [default: the study's, or 1]")
    ] = None,
    score_weight: Annotated[Weight, Option(help="A fixation's weight in scores.")] = "count",
    picture_weight: Annotated[Weight, Option(help="Its weight in heat maps.")] = "duration",
    fixated_share: Annotated[
        float | None,
        Option(help="Add AUC against the gaze map's highest share of the image, such as 0.2."),
    ] = None,
    include_early: Annotated[
        bool, Option("--include-early", help="Keep fixations that began before their image.")
    ] = False,
    include_simulated: Annotated[
        bool, Option("--include-simulated", help="Pool simulated with real sessions.")
    ] = False,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    cache: Cache = True,
    scheduler: Scheduler = None,
) -> None:
    """Compare saliency models with where people looked."""
    from ..stimuli.interrupts import end_quietly_on_interrupt

    end_quietly_on_interrupt()
    from ..analysis import analyze, write_results
    from ..analysis.gains import describe_gain
    from ..analysis.leader import best_model_lines
    from ..analysis.outputs import require_writable
    from ..analysis.result_files import REPORT

    require_writable(out)
    results = analyze(
        source,
        models=models,
        px_per_degree=px_per_degree,
        faces=faces,
        face_corrections=face_corrections,
        true_faces=true_faces,
        areas=areas,
        margin_deg=margin_deg,
        fixations=fixations,
        sigma_deg=sigma_deg,
        score_weight=score_weight,
        picture_weight=picture_weight,
        fixated_share=fixated_share,
        include_early=include_early,
        include_simulated=include_simulated,
        pictures=report,
        cache=cache,
        scheduler=scheduler,
    )
    write_results(results, out)
    print_notes(results.provenance, results.notes)
    print(f"Means over {len(results.images)} images:")
    layout: dict[str, Any] = {"float_format": "{:.3f}".format, "na_rep": "-"}
    print(results.summary.to_string(index_names=False, **layout))
    for line in best_model_lines(results):
        print(line)
    for row in results.gains.to_dict("records"):
        images = f"{row['images']}, n = {row['n_images']}"
        print(f"AUC gain of {row['model']} ({images}): {describe_gain(row)}")
    for title, table in (
        ("Faces and areas", results.area_summary[_AREA_COLUMNS]),
        ("Face detector", results.detector),
    ):
        if len(table):
            print(f"{title}:\n{table.to_string(index=False, **layout)}")
    print(f"Wrote {out / 'scores.csv'}" + (f" and {out / REPORT}" if report else ""))


def print_notes(provenance: dict[str, Any], notes: list[str]) -> None:
    if provenance["simulated_participants"]:
        print("Note: this is simulated gaze, not a measured eye.")
    for note in notes:
        print(f"Note: {note}")


def saliency(
    images: Annotated[list[Path], Argument(help="Images, or folders.", show_default=False)],
    model: Annotated[str, Option(help=_MODELS)],
    out: Annotated[Path, Option(help="The folder for the maps.")],
    format: Annotated[
        Literal["png", "npy"], Option(help="png has 256 grey levels; npy keeps the values.")
    ] = "png",
    faces: Annotated[str, Option(help="yunet, cascade or a table of boxes.")] = "yunet",
    face_corrections: _Corrections = None,
    areas: _Areas = None,
    cache: Cache = True,
    scheduler: Scheduler = None,
) -> None:
    """Write a model's saliency map for each image."""
    from ..stimuli.interrupts import end_quietly_on_interrupt

    end_quietly_on_interrupt()
    from ..analysis import write_maps
    from ..recording.pages import count

    written = write_maps(
        images,
        model,
        out,
        format=format,
        faces=faces,
        face_corrections=face_corrections,
        areas=areas,
        cache=cache,
        scheduler=scheduler,
    )
    print(f"Wrote {count(len(written), 'map')} to {out}")
