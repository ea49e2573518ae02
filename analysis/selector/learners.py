"""Ways to learn where gaze falls, or from a row for each image which Ef will be highest."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import RandomizedSearchCV, ShuffleSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from ...stimuli.geometry import Floats
from ..bootstrap import SEED
from .examples import Example
from .scene import FACE_CUES

TOPOLOGIES = 12
_FIXATIONS = 80_000  # drawn evenly from the images, so that a fit takes the same time for any set
_MOST_PER_IMAGE = 200

Learner = Callable[[Floats, Floats], Pipeline]


def stand_in(examples: Sequence[Example], faces: bool) -> Pipeline:
    """A network that tells fixated cells from any cells. Its odds are the density of gaze."""
    rng = np.random.default_rng(SEED)
    n = int(np.clip(_FIXATIONS // len(examples), 1, _MOST_PER_IMAGE))
    cues = np.concatenate(
        [
            e.scene.cues[np.r_[rng.choice(e.fixated, n), rng.integers(len(e.scene.cues), size=n)]]
            for e in examples
        ]
    )
    fixated = np.tile(np.repeat([1, 0], n), len(examples))
    model = MLPClassifier((32, 16), random_state=SEED)
    model.set_params(alpha=0.1, batch_size=400, learning_rate_init=0.002, max_iter=6)
    cues = cues[:, : None if faces else -FACE_CUES].astype(np.float32)
    return _fit(model, cues, fixated)


def network(inputs: Floats, ef: Floats) -> Pipeline:
    """The paper's: 40 and 20 hidden neurons, taught 1 for the best method and 0 for the rest."""
    return _fit(_perceptron(), inputs, _winners(ef))


def searched_network(inputs: Floats, ef: Floats) -> Pipeline:
    """The paper's search: of random networks with up to 3 layers of 50, that with least error."""
    rng = np.random.default_rng(SEED)
    drawn = [tuple(rng.integers(1, 51, rng.integers(1, 4)).tolist()) for _ in range(TOPOLOGIES)]
    search = RandomizedSearchCV(
        _perceptron(),
        {"hidden_layer_sizes": drawn},
        n_iter=TOPOLOGIES,
        scoring="neg_mean_squared_error",
        cv=ShuffleSplit(1, test_size=0.25, random_state=SEED),
        random_state=SEED,
    )
    return _fit(search, inputs, _winners(ef))


def regression(inputs: Floats, ef: Floats) -> Pipeline:
    """Ridge regression, whose penalty is chosen by leaving out each training image in turn."""
    return _fit(RidgeCV(np.logspace(0, 5, 11)), inputs, _advantages(ef))


def svm(inputs: Floats, ef: Floats) -> Pipeline:
    return _fit(MultiOutputRegressor(SVR(C=0.3)), inputs, _advantages(ef))


def boosting(inputs: Floats, ef: Floats) -> Pipeline:
    trees = HistGradientBoostingRegressor(max_iter=40, max_depth=3, max_bins=32, random_state=SEED)
    return _fit(MultiOutputRegressor(trees), inputs, _advantages(ef))


def _fit(model: Any, inputs: np.ndarray, targets: np.ndarray) -> Pipeline:
    return make_pipeline(StandardScaler(), model).fit(inputs, targets)


def _perceptron() -> MLPRegressor:
    return MLPRegressor(
        hidden_layer_sizes=(40, 20), learning_rate_init=0.01, early_stopping=True, random_state=SEED
    )


def _winners(ef: Floats) -> Floats:
    return np.eye(ef.shape[1])[ef.argmax(axis=1)]


def _advantages(ef: Floats) -> Floats:
    """Ef less the image's mean: how easy an image is has no bearing on the choice."""
    return ef - ef.mean(axis=1, keepdims=True)
