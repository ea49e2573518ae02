"""The command for the study of Nascimento et al."""

from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .analysis import analyze, print_notes

_AS_IN_ANALYZE = (
    *("source", "px_per_degree", "faces", "fixations", "sigma_deg", "score_weight"),
    *("include_early", "include_simulated", "cache", "scheduler"),
)


def predictability(
    out: Annotated[Path, Option(help="The folder for report.html and its tables.")],
    **options: Any,
) -> None:
    """Find which images are easy to predict, and by which method."""
    from ..analysis.outputs import require_writable
    from ..analysis.predictability import predictability, write_predictability
    from ..analysis.result_files import REPORT

    require_writable(out)
    study = predictability(**options)
    write_predictability(study, out)
    print_notes(study.provenance, study.notes)
    print(f"The claims of Nascimento et al., on these {len(study.images):,} images:")
    for finding in study.findings.to_dict("records"):
        print(f"  {finding['verdict']:<14}{finding['claim']}")
    print(f"Wrote {out / REPORT}, which gives the evidence, and its tables")


def _with_options_of_analyze() -> Signature:
    theirs, own = signature(analyze).parameters, signature(predictability).parameters
    shared = [theirs[name].replace(kind=Parameter.KEYWORD_ONLY) for name in _AS_IN_ANALYZE]
    return Signature([own["out"], *shared])


predictability.__dict__["__signature__"] = _with_options_of_analyze()
