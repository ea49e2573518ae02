"""The study of predictability as files in a folder."""

import json
from pathlib import Path

from ...stimuli.files import write_text
from ...stimuli.tables import to_csv
from ..outputs import write_results
from ..report.page import REPORT
from ..result_files import replacing
from .tables import Predictability

SELECTOR = "selector.npz"

_TABLES = (
    *("findings", "images", "features", "correlations", "smoothing", "fixated", "inside_outside"),
    *("spread", "winners", "profiles", "difficulty", "centre", "selector"),
)
_OF_SELECTION = ("picks", "counts", "weight_summary", "weight_picks")


def write_predictability(study: Predictability, folder: Path | str) -> None:
    """Write the tables, the fitted selector, the provenance and the report."""
    from ..report.predictability import write_report  # matplotlib is slow to import

    folder = Path(folder)
    tables = {f"{name}.csv": getattr(study, name) for name in _TABLES}
    of_selection = {f"selector_{name}.csv": name for name in _OF_SELECTION}
    (folder / REPORT).unlink(missing_ok=True)  # it must never stand beside newer tables
    # Apart, and under names of its own, so that the tables of `analyze` in the folder survive.
    write_results(study.results, folder / "nine_methods")
    write_text(folder / "predictability.json", [json.dumps(study.provenance, indent=2), "\n"])
    # A selector is cleared too where this run fits none.
    with replacing(folder, [*tables, *of_selection, SELECTOR]):
        if study.selection:
            study.selection.selector.save(folder / SELECTOR)
            tables |= {file: getattr(study.selection, name) for file, name in of_selection.items()}
        for name, table in tables.items():
            write_text(folder / name, [to_csv(table)])
    write_report(study, folder)
