"""The study of predictability as files in a folder."""

import json
from pathlib import Path

from ...stimuli.files import write_text
from ...stimuli.tables import to_csv
from ..outputs import write_tables
from ..report.figure_files import FIGURE_FILES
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

    tables = {f"{name}.csv": getattr(study, name) for name in _TABLES}
    of_selection = {f"selector_{name}.csv": name for name in _OF_SELECTION}
    # A selector is cleared too where this run fits none.
    with replacing(Path(folder), [FIGURE_FILES, *of_selection, SELECTOR]) as stage:
        # Apart, and under names of its own, so that the tables of `analyze` in the folder survive.
        write_tables(study.results, stage / "nine_methods")
        write_text(stage / "predictability.json", [json.dumps(study.provenance, indent=2), "\n"])
        if study.selection:
            study.selection.selector.save(stage / SELECTOR)
            tables |= {file: getattr(study.selection, name) for file, name in of_selection.items()}
        for name, table in tables.items():
            write_text(stage / name, [to_csv(table)])
        write_report(study, stage)
