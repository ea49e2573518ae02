"""From studies or data sets to a learned model's file, and what it gains on unseen images."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...recording import Source, load_source
from ...stimuli import InputError
from ...stimuli.images import image_shape
from ...stimuli.interrupts import scratch_folder
from ...stimuli.parallel import for_each_image
from ...stimuli.study import is_study
from ..bootstrap import bootstrap
from ..faces import NO_BOXES
from ..jobs import ImageJob, Options, baselines_of
from ..methods import parse_method
from ..outputs import require_writable
from ..selection import select
from .files import SHIPPED, ModelFile, Readouts


@dataclass(frozen=True, eq=False)
class Training:
    """What training gained. Every score is of an image that its readout never saw.

    Attributes
    ----------
    gains
        For each ``source`` and ``score``: the mean ``before`` and ``after``, and the ``gain``
        with its 95% interval from ``low`` to ``high``.
    provenance
        What made the file, as it is stored there.
    """

    gains: pd.DataFrame
    notes: list[str]
    provenance: dict[str, Any]


def train(
    sources: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    model: Path | str = "learned",
    from_scratch: bool = False,
    px_per_degree: Sequence[float] | float | None = None,
    fixations: str | None = None,
    include_early: bool = False,
    include_simulated: bool = False,
    seed: int = 0,
) -> Training:
    """Adapt a learned model to the fixations of studies or data sets, and write it to ``out``.

    Parameters
    ----------
    model
        ``learned``, ``learned-fast`` or an earlier file. It is the start, and the gain is over it.
    from_scratch
        Keep only its backbone. That needs some hundreds of images.
    px_per_degree
        For data sets: one number for all, or one for each in their order.
    fixations, include_early, include_simulated
        As for ``analyze``.
    seed
        Decides the folds and the order of the images.
    """
    start, out = _start(model), Path(out)
    _require_free(out)
    if seed < 0:
        raise InputError(f"The seed cannot be {seed}. Give 0 or more.")
    load = partial(load_source, include_simulated=include_simulated)
    loaded = [
        load(folder, px_per_degree=scale, fixations=fixations)
        for folder, scale in _with_scales(sources, px_per_degree)
    ]
    if not include_simulated and len({bool(source.simulated) for source in loaded}) > 1:
        raise InputError(
            "Some of these sources hold simulated gaze and others real gaze. Leave the simulated "
            "ones out, or pool them with --include-simulated."
        )
    selected = [select(source, include_early) for source in loaded]
    by_source = [_jobs(source, table) for source, (table, _) in zip(loaded, selected, strict=True)]

    from .cross_validation import fit_folds, score_image  # PyTorch is slow to import

    with scratch_folder() as room:
        jobs, tables, first = [job for own in by_source for job in own], [], 0
        fitted = fit_folds(jobs, start, from_scratch, seed, room)
        for source, own in zip(loaded, by_source, strict=True):
            work = partial(score_image, fitted=fitted, start=start, baselines=baselines_of(own))
            scores = for_each_image(work, list(enumerate(own, first)), "Scoring")
            tables.append(_gains(pd.concat(scores), source.folder.resolve().name))
            first += len(own)
    gains = pd.concat(tables, ignore_index=True)

    provenance = {
        "versions": {library: version(library) for library in ("gazelab", "torch")},
        "start_sha256": None if from_scratch else start.sha256,
        "recipe": asdict(fitted.recipe),
        "seed": seed,
        "include_early": include_early,
        "sources": [_about(source, own) for source, own in zip(loaded, by_source, strict=True)],
        "simulated_participants": [name for source in loaded for name in source.simulated],
        "cross_validated": gains[["source", "score", "after"]].round(4).to_numpy().tolist(),
    }
    known = start.read()
    # An adapted readout has still seen the earlier images.
    kept = slice(0 if from_scratch else None)
    record = known.record.model_copy(update={"history": [*known.record.history[kept], provenance]})
    hashes = np.concatenate([known.hashes[kept], fitted.hashes])
    out.parent.mkdir(parents=True, exist_ok=True)
    _require_free(out)
    Readouts(record, fitted.states, hashes, np.r_[known.folds[kept], fitted.folds]).save(out)
    return Training(gains, [note for _, notes in selected for note in notes], provenance)


def _start(model: Path | str) -> ModelFile:
    method = parse_method(str(model))
    if not method.file or method.additions:
        raise InputError(
            f"{model} cannot be trained. Choose {', '.join(SHIPPED)} or a file from gazelab train."
        )
    return method.file


def _require_free(out: Path) -> None:
    """Only a model may be replaced, since only that can be made again."""
    require_writable(out.parent)
    if out.exists():
        try:
            ModelFile.at(out)
        except InputError as error:
            raise InputError(
                f"{out} exists, and is not a model's file. Choose another --out, such as "
                "lab.safetensors."
            ) from error


def _with_scales(
    sources: Sequence[Path | str] | Path | str, px_per_degree: Sequence[float] | float | None
) -> list[tuple[Path, float | None]]:
    folders = [*map(Path, [sources] if isinstance(sources, Path | str) else sources)]
    if not folders or len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("Name at least one study or data set, and each only once.")
    # With studies alone, loading them says why they take no scale.
    sets = [folder for folder in folders if not is_study(folder)] or folders
    given = [] if px_per_degree is None else np.atleast_1d(px_per_degree).tolist()
    if len(given) not in (0, 1, len(sets)):
        raise InputError(
            f"--px-per-degree is given {len(given)} times. Give it once, or once for each data set."
        )
    scales = dict(zip(sets, given * len(sets), strict=False))
    return [(folder, scales.get(folder)) for folder in folders]


def _jobs(source: Source, table: pd.DataFrame) -> list[ImageJob]:
    options = Options((), source.settings.sigma_deg, "count", "count", None, pictures=False)
    jobs = []
    for name, rows in table.groupby("image"):
        path = source.images[str(name)].absolute()
        jobs.append(ImageJob(str(name), path, image_shape(path), rows, NO_BOXES, {}, options))
    return jobs


def _gains(per_fixation: pd.DataFrame, source: str) -> pd.DataFrame:
    by_viewer = per_fixation.groupby(level=["image", "participant"])
    means, scores = by_viewer.mean(), list(per_fixation.columns.unique(0))
    values = np.stack([means[score] for score in scores], axis=1)
    images, viewers = (means.index.get_level_values(level) for level in (0, 1))
    drawn = bootstrap(images, viewers, values, by_viewer.size())
    before, after = drawn.per_image.mean(axis=0).T
    gain = drawn.estimate(lambda means: means[..., 1] - means[..., 0])
    columns = {"before": before, "after": after, "gain": gain.value}
    table = pd.DataFrame({"source": source, "score": scores, **columns})
    resampled = table["score"] != "cc"  # see comparisons.COMPARED
    return table.assign(
        low=np.where(resampled, gain.low, np.nan), high=np.where(resampled, gain.high, np.nan)
    )


def _about(source: Source, jobs: list[ImageJob]) -> dict[str, Any]:
    """A model's file gets passed on, so it names no real participant."""
    table = pd.concat(job.fixations for job in jobs)
    return {
        "name": source.folder.resolve().name,
        "n_images": len(jobs),
        "n_viewers": table["participant"].nunique(),
        "n_fixations": len(table),
        "px_per_degree": float(table["px_per_degree"].median()),
        "sigma_deg": source.settings.sigma_deg,
        "fixation_detectors": list(source.detectors),
        "fixation_files_sha256": sorted(source.files.values()),
    }
