"""The command that fits a learned model to a lab's own data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .analysis import print_notes


def train(
    sources: Annotated[list[Path], Argument(help="Studies, or data sets.", show_default=False)],
    out: Annotated[Path, Option(help="The model's file, such as lab.safetensors.")],
    model: Annotated[
        str, Option(help="What to start from: learned, learned-fast or an earlier file.")
    ] = "learned",
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Keep only its backbone. Needs hundreds of images.")
    ] = False,
    px_per_degree: Annotated[
        list[float] | None,
        Option(help="Image pixels in one degree: once, or once for each data set."),
    ] = None,
    fixations: Annotated[str | None, Option(help="As for analyze.")] = None,
    include_early: Annotated[bool, Option("--include-early", help="As for analyze.")] = False,
    include_simulated: Annotated[
        bool, Option("--include-simulated", help="As for analyze.")
    ] = False,
    seed: Annotated[int, Option(help="Decides the folds and the order of the images.")] = 0,
) -> None:
    """Fit the learned model to a lab's own data, and say what that gains."""
    from ..analysis import train

    done = train(
        sources,
        out,
        model=model,
        from_scratch=from_scratch,
        px_per_degree=px_per_degree,
        fixations=fixations,
        include_early=include_early,
        include_simulated=include_simulated,
        seed=seed,
    )
    print_notes(done.provenance, done.notes)
    print(f"Cross-validated means, before ({model}) and after, with the gain's 95% interval:")
    print(done.gains.to_string(index=False, float_format="{:z.3f}".format, na_rep="-"))
    for row in done.gains[done.gains["score"] == "ig"].to_dict("records"):
        if row["low"] > 0:
            verdict = f"the new model predicts unseen images better than {model}."
        elif row["high"] < 0:
            verdict = f"the new model predicts unseen images worse than {model}. Keep to that."
        else:
            verdict = f"these data do not show that the new model is better than {model}."
        print(f"{row['source']}: by information gain, {verdict}")
    print(f"Wrote {out}. Name it in --models to use it.")
