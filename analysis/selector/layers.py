"""A fitted scikit-learn network as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from ...stimuli.geometry import Floats

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@dataclass(frozen=True, eq=False)
class Layers:
    """Linear maps with rectifiers between them, which end in one number."""

    weights: list[Floats]
    biases: list[Floats]

    @classmethod
    def of(cls, fitted: "Pipeline") -> Self:
        """From a scaler followed by a perceptron. The scaler joins the first layer."""
        scaler, model = (step for _, step in fitted.steps)
        weights = [w.astype(float) for w in model.coefs_]
        biases = [b.astype(float) for b in model.intercepts_]
        weights[0] /= scaler.scale_[:, None]
        biases[0] -= scaler.mean_ @ weights[0]
        return cls(weights, biases)

    @classmethod
    def read(cls, arrays: Mapping[str, np.ndarray], name: str, inputs: int) -> Self:
        """From `arrays`. Raises ValueError unless they fit together and take ``inputs``."""
        depth = sum(key.startswith(f"{name}_weights_") for key in arrays)
        weights, biases = (
            [arrays[f"{name}_{kind}_{i}"].astype(float) for i in range(depth)]
            for kind in ("weights", "biases")
        )
        sizes = [inputs, *(b.size for b in biases[:-1]), 1]
        shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        found = [*weights, *biases]
        if [a.shape for a in found] != shapes or not all(np.isfinite(a).all() for a in found):
            raise ValueError(f"{name} must be finite, and of the shapes {shapes}")
        return cls(weights, biases)

    def arrays(self, name: str) -> dict[str, Floats]:
        kinds = {"weights": self.weights, "biases": self.biases}
        return {f"{name}_{k}_{i}": a for k, each in kinds.items() for i, a in enumerate(each)}

    def __call__(self, inputs: np.ndarray) -> Floats:
        """Each row's log odds. Columns beyond those that it was fitted on are passed over."""
        values = inputs[..., : len(self.weights[0])].astype(float) @ self.weights[0]
        values += self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0, out=values) @ weights + biases
        return values[..., 0]
