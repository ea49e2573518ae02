"""Every selector, cross-validated by image."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from ...stimuli.geometry import Floats
from ..bootstrap import SEED
from ..maps import Indices
from . import learners
from .blends import BLENDS, PAPERS
from .examples import PAPERS_FEATURES, Example
from .fitted import HASH_DIGITS, Selector
from .layers import Layers
from .rates import CONSTANT, ORACLE, over_images, over_viewers_too, summarise
from .scene import METHODS
from .stand_in import expect

FOLDS = 5
MIN_IMAGES = 50
HEADLINE = "stand-in"  # the same for any data, so that its figures are not the best of several

SELECTORS = {
    CONSTANT: "Always the method with the best mean Ef on the training images",
    "network": "The paper's network, 21-40-20-9, on its 21 features",
    "searched-network": "The paper's random search over topologies, on its 21 features",
    "feature-regression": "Regression of Ef on features of the image, the maps and the faces",
    HEADLINE: "The method that scores best against a learnt stand-in for the gaze map",
    "stand-in-no-faces": "The same, without a face detector",
    "regression": "Regression of Ef on the stand-in's scores and all features",
    "svm": "Support vector regression, on the stand-in's scores and all features",
    "boosting": "Gradient boosting, on the stand-in's scores and all features",
    ORACLE: "The best method of each image, known only afterwards",
}


@dataclass(frozen=True, eq=False)
class Selection:
    """How well methods can be chosen. Every pick is of a selector that never saw the image.

    Attributes
    ----------
    summary
        A row for each of ``SELECTORS``: ``selector``, ``n_images``, then ``top1``, ``top2``,
        ``top3`` (shares), ``ef``, ``gain`` (over the constant) and ``gap_closed`` (a share), each
        with ``_low`` and ``_high`` for its 95% interval, and ``p_holm`` of the gain.
    picks
        A row for each image: ``image``, ``fold``, and each selector's method.
    counts
        A row for each selector: ``selector``, and how often it picked each method.
    weight_summary
        As ``summary``, for the choice among 41 blends of a model and a centre weight. Its Ef is
        that of reduced maps, and its intervals resample images alone.
    weight_picks
        As ``picks`` for those blends, and ``centre_weight``, that of the ``HEADLINE`` selector.
    selector
        The ``HEADLINE`` selector, fitted on all the images.
    settings
        For the provenance: seed, folds, versions, and the topology found in each fold.
    """

    summary: pd.DataFrame
    picks: pd.DataFrame
    counts: pd.DataFrame
    weight_summary: pd.DataFrame
    weight_picks: pd.DataFrame
    selector: Selector
    settings: dict[str, Any]


def compare_selectors(
    examples: Mapping[str, Example],
    scores: pd.DataFrame,
    *,
    faces: str,
    source: str,
    viewer_scores: pd.DataFrame | None = None,
    settings: Mapping[str, Any] = {},
) -> Selection | None:
    """Cross-validate the selectors, and fit one. None if there are under ``MIN_IMAGES`` images.

    Parameters
    ----------
    examples
        From `make_example`, by image.
    scores, viewer_scores
        As in ``Results``, for the nine methods. Without the second, intervals resample images
        alone, and so hold for these viewers only.
    faces
        The detector's description, from ``face_finders``.
    source, settings
        The data's name, and whatever else the fitted selector should record, as JSON allows.
    """
    names = pd.Index(sorted(examples), name="image")
    ordered = [examples[name] for name in names]
    hashes, copies = np.unique([e.sha256 for e in ordered], return_inverse=True)
    if len(hashes) < MIN_IMAGES:
        return None
    folds = np.random.default_rng(SEED).permutation(len(hashes))[copies] % FOLDS  # copies together

    def wide(score: str) -> pd.DataFrame:
        return scores.pivot(index="image", columns="model", values=score).loc[names, METHODS]

    ef = wide("ef")
    blend_ef = pd.DataFrame([e.blend_ef for e in ordered], names, list(BLENDS))
    # One thread gives the same sums on any number of cores. Networks stop early by design.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        picks, blend_picks, topologies, final = _learn(
            ordered, ef.to_numpy(), blend_ef.to_numpy(), folds
        )
        drawn = (
            over_images(ef, picks)
            if viewer_scores is None
            else over_viewers_too(viewer_scores, wide("cc"), picks)
        )
        blends_drawn = over_images(blend_ef, blend_picks)
    named, named_blends = _named(picks, ef, folds), _named(blend_picks, blend_ef, folds)
    counts = [named[name].value_counts().reindex(METHODS, fill_value=0) for name in SELECTORS]
    made = {"seed": SEED, "versions": {name: version(name) for name in ("gazelab", "scikit-learn")}}
    about = {"source": source, "faces": faces, "n_images": len(names), "settings": dict(settings)}
    return Selection(
        summarise(drawn, list(picks.columns)),
        named,
        pd.DataFrame(counts, pd.Index(SELECTORS, name="selector")).reset_index(),
        summarise(blends_drawn, list(blend_picks.columns)),
        named_blends.assign(centre_weight=named_blends[HEADLINE].map(BLENDS)),
        Selector(*final, about | made, frozenset(h[:HASH_DIGITS] for h in hashes.tolist())),
        made | {"folds": FOLDS, "headline": HEADLINE, "searched_topologies": topologies},
    )


def _learn(
    examples: Sequence[Example], ef: Floats, blend_ef: Floats, folds: Indices
) -> tuple[pd.DataFrame, pd.DataFrame, list[list[int]], tuple[Layers, Layers]]:
    """Held-out picks of methods and of blends, the topologies found, and the final stand-ins."""
    *stand_ins, with_faces, without_faces = (
        Layers.of(learners.stand_in(list(compress(examples, folds != fold)), faces))
        for fold in range(FOLDS + 1)  # the last holds nothing out
        for faces in (True, False)
    )
    scores = (expect(example.scene, stand_ins) for example in examples)
    expected = np.array([[found[name] for name in ("ef", "nss", "cc")] for found in scores])
    features = np.array([example.features for example in examples])
    picks, blend_picks, topologies = zip(
        *(
            _fold(
                folds == k, features, expected[:, :, 2 * k], expected[:, 0, 2 * k + 1], ef, blend_ef
            )
            for k in range(FOLDS)
        ),
        strict=True,
    )
    methods, blends = (pd.concat(parts).sort_index() for parts in (picks, blend_picks))
    return methods, blends, list(topologies), (with_faces, without_faces)


def _fold(
    held: np.ndarray,
    features: Floats,
    expected: Floats,
    faceless_ef: Floats,
    ef: Floats,
    blend_ef: Floats,
) -> tuple[pd.DataFrame, pd.DataFrame, list[int]]:
    """Learn from the images that are not ``held``, and pick for those that are.

    ``expected`` is the fold's stand-in's Ef, NSS and CC, as (images, 3, blends).
    """
    papers, expected_ef = features[:, :PAPERS_FEATURES], expected[:, 0]
    full = np.hstack([expected_ef, expected[:, 1, PAPERS], expected[:, 2, PAPERS], features])

    def predict(learner: learners.Learner, inputs: Floats, targets: Floats = ef) -> Any:
        return learner(inputs[~held], targets[~held]).predict(inputs[held])

    def best(merits: dict[str, Any]) -> pd.DataFrame:
        picks = {name: values.argmax(axis=-1) for name, values in merits.items()}
        return pd.DataFrame(picks, np.flatnonzero(held))

    search = learners.searched_network(papers[~held], ef[~held])
    methods = {
        CONSTANT: ef[~held].mean(axis=0),
        "network": predict(learners.network, papers),
        "searched-network": search.predict(papers[held]),
        "feature-regression": predict(learners.regression, features),
        HEADLINE: expected_ef[held][:, PAPERS],
        "stand-in-no-faces": faceless_ef[held][:, PAPERS],
        "regression": predict(learners.regression, full),
        "svm": predict(learners.svm, full),
        "boosting": predict(learners.boosting, full),
    }
    blends = {
        CONSTANT: blend_ef[~held].mean(axis=0),
        HEADLINE: expected_ef[held],
        "stand-in-no-faces": faceless_ef[held],
        "regression": predict(learners.regression, full, blend_ef),
    }
    return best(methods), best(blends), list(search.steps[-1][1].best_params_["hidden_layer_sizes"])


def _named(picks: pd.DataFrame, ef: pd.DataFrame, folds: Indices) -> pd.DataFrame:
    picks = picks.assign(**{ORACLE: ef.to_numpy().argmax(axis=1)})
    named = {name: ef.columns[picks[name]] for name in picks}
    return pd.DataFrame({"image": ef.index, "fold": folds + 1, **named})
