"""An analysis as files in a folder."""

import json
import os
from pathlib import Path

from ..stimuli import InputError
from ..stimuli.files import write_text
from ..stimuli.tables import to_csv
from .box_tables import describe_file
from .report.figure_files import FIGURE_FILES
from .result_files import replacing
from .results import Results


def require_writable(folder: Path) -> None:
    """Fail now, and not after the work, if results could not be written to ``folder``."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing}: not a folder that can be written to. Choose another --out.")


def write_results(results: Results, folder: Path | str) -> None:
    """Write the tables, the provenance and, if pictures were drawn, the report.

    They appear together at the end, so a run that fails changes nothing.
    """
    with replacing(folder := Path(folder), [FIGURE_FILES]) as stage:
        write_tables(results, stage)
        for path in stage.iterdir():
            _spare_boxes(folder / path.name, results)
        if results.options.pictures:
            from .report.analyze import write_report  # matplotlib is slow to import

            write_report(results, stage)


def write_tables(results: Results, folder: Path) -> None:
    """The tables and the provenance, with no care for what ``folder`` holds."""
    tables = {
        "scores.csv": results.scores,
        "ceiling.csv": results.ceiling,
        "summary.csv": results.summary.reset_index(),
        "intervals.csv": results.intervals,
        "comparisons.csv": results.comparisons,
        "viewer_scores.csv": results.viewer_scores,
        "gains.csv": results.gains,
        "roc.csv": results.roc,
        "attended_regions.csv": results.regions,
        "exclusions.csv": results.exclusions,
        "faces_used.csv": results.faces,
        "areas.csv": results.areas,
        "area_viewers.csv": results.area_viewers,
        "area_summary.csv": results.area_summary,
        "area_effects.csv": results.area_effects,
        "image_kinds.csv": results.image_kinds,
        "group_contrasts.csv": results.group_contrasts,
        "detector.csv": results.detector,
        "detector_boxes.csv": results.detector_boxes,
        "peak_regions.csv": results.peak_regions,
        "shared_regions.csv": results.shared_regions,
        "shared_summary.csv": results.shared_summary,
    }
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_text(folder / name, [to_csv(table)])
    write_text(folder / "provenance.json", [json.dumps(results.provenance, indent=2), "\n"])


def _spare_boxes(path: Path, results: Results) -> None:
    """An input of this very run must stay where the next run will look for it."""
    given = [results.provenance.get(key) for key in ("areas", "face_corrections", "true_faces")]
    if any(given) and path.is_file() and describe_file(path) in given:
        raise InputError(
            f"{path} holds your own boxes, and a result would replace it. "
            "Rename it, or choose another --out."
        )
