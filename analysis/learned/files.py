"""A learned model's file: readouts for each fold, and the hashes of the images in the folds."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveInt

from ...stimuli import InputError
from ...stimuli.extras import require_extra
from ...stimuli.files import whole_file
from ...stimuli.images import RGB
from ...stimuli.limits import READOUT_BYTES
from ..maps import Indices, Map
from .hashes import SHAPE, Hashes, image_hashes, nearest

SUFFIX = ".safetensors"
SHIPPED = {name: Path(__file__).with_name(name + SUFFIX) for name in ("learned", "learned-fast")}
FORMAT = 1

State = dict[str, NDArray[np.float32]]


class Record(BaseModel):
    """What made a file. ``history`` has an entry for each training, the latest last."""

    format: int = FORMAT
    backbone: str
    n_folds: PositiveInt
    history: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Readouts:
    """``states`` are dealt to the folds in turn. None has met the fixations of its own fold.

    ``hashes`` and ``folds`` have an entry for each training image.
    """

    record: Record
    states: list[State]
    hashes: Hashes
    folds: Indices

    def fold_of(self, hashes: Hashes) -> int | None:
        """The fold of this image, if it was among the training images."""
        found = nearest(hashes, self.hashes)
        return None if found is None else int(self.folds[found])

    def allowed(self, fold: int | None) -> slice:
        """The states that may predict an image: those of its fold or, if it has none, all."""
        return slice(None) if fold is None else slice(fold, None, self.record.n_folds)

    def save(self, path: Path) -> None:
        from safetensors.numpy import save

        arrays: dict[str, np.ndarray] = {
            "hashes": self.hashes,
            "folds": self.folds.astype(np.uint8),
        }
        for number, state in enumerate(self.states):
            arrays |= {f"{number}.{name}": np.ascontiguousarray(a) for name, a in state.items()}
        arrays["record"] = np.frombuffer(self.record.model_dump_json().encode(), np.uint8)
        with whole_file(path, overwrite=True) as temporary:
            temporary.write_bytes(save(arrays))


@dataclass(frozen=True)
class ModelFile:
    """A file as it was when the run began. Cheap to send to a worker, and to use as a key."""

    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> Self:
        require_extra("learned", "torch", "A learned model")
        require_extra("learned", "safetensors", "A learned model")
        if not path.is_file():
            raise InputError(f"{path}: no such file. Name one that gazelab train wrote.")
        READOUT_BYTES.check_file(path)
        file = cls(path.absolute(), hashlib.sha256(path.read_bytes()).hexdigest())
        file.read()
        return file

    @property
    def key(self) -> str:
        """What its maps depend on, besides the image and gazelab."""
        return f"{self.sha256} torch {version('torch')}"

    def read(self) -> Readouts:
        return _read(self)

    def predict(self, rgb: RGB) -> Map:
        from .prediction import predict  # PyTorch is slow to import

        return predict(self, rgb)

    def knows(self, rgb: RGB) -> bool:
        return self.read().fold_of(image_hashes(rgb)) is not None

    def describe(self) -> dict[str, Any]:
        about = {"file": self.path.name, "sha256": self.sha256, "torch": version("torch")}
        return about | self.read().record.model_dump()


def not_a_model(path: Path) -> InputError:
    return InputError(
        f"{path}: damaged, or not a model that gazelab train wrote. Name such a file, or train "
        "again. Maps made elsewhere are named by their folder."
    )


@lru_cache(maxsize=16)
def _read(file: ModelFile) -> Readouts:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    content = file.path.read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise InputError(f"{file.path} changed during the run. Run again.")
    try:
        arrays = load(content)
        record = Record.model_validate_json(arrays.pop("record").tobytes())
        if record.format > FORMAT:
            raise InputError(f"{file.path}: written by a newer gazelab. Upgrade to read it.")
        folds = arrays.pop("folds").astype(np.intp)
        hashes = arrays.pop("hashes").reshape(len(folds), *SHAPE)
        states: dict[int, State] = {}
        for key, values in arrays.items():
            number, name = key.split(".", 1)
            states.setdefault(int(number), {})[name] = values
        readouts = Readouts(record, [states[k] for k in range(len(states))], hashes, folds)
        finite = all(np.isfinite(values).all() for values in arrays.values())
        if not (finite and folds.max() < record.n_folds <= len(states)):
            raise ValueError("a readout is missing or not finite")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise error if isinstance(error, InputError) else not_a_model(file.path) from error
    return readouts
