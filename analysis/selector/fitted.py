"""A fitted selector, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...stimuli import InputError
from ...stimuli.files import whole_file
from .layers import Layers
from .scene import CUES, FACE_CUES

FORMAT = 1  # goes up whenever a cue changes, since old weights would then mislead
# Fitted on the data of Judd, Ehinger, Durand and Torralba (ICCV 2009): see docs/reproduction.md.
SHIPPED = Path(__file__).with_name("mit1003.npz")
HASH_DIGITS = 16

_REMEDY = "Use the selector.npz that `gazelab predictability` writes."


@dataclass(frozen=True, eq=False)
class Selector:
    """Two stand-ins for gaze, fitted on the same images. One needs no face detector.

    Attributes
    ----------
    about
        What made it. ``source`` names the data, and ``faces`` describes the detector.
    images
        How the SHA-256 of each of those images' files begins.
    """

    with_faces: Layers
    without_faces: Layers
    about: dict[str, Any]
    images: frozenset[str]

    def save(self, path: Path | str) -> None:
        """Write plain arrays, which NumPy reads without pickle."""
        arrays: dict[str, Any] = {
            "gazelab_selector": FORMAT,
            "about": json.dumps(self.about).encode(),
            "images": np.array(sorted(self.images), bytes),
        }
        arrays |= self.with_faces.arrays("faces") | self.without_faces.arrays("plain")
        with whole_file(Path(path), overwrite=True) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: Path | str = SHIPPED) -> Self:
        """Read what `save` wrote. By default, the selector fitted on MIT1003."""
        if not Path(path).is_file():
            raise InputError(f"{path}: no such file. {_REMEDY}")
        with Path(path).open("rb") as file:
            try:
                arrays = np.load(file, allow_pickle=False)
                if (found := int(arrays["gazelab_selector"])) == FORMAT:
                    return cls._of(arrays)
            except Exception as error:  # zip, zlib, JSON and NumPy errors share no type
                raise InputError(f"{path}: not a selector, or a damaged one. {_REMEDY}") from error
        raise InputError(
            f"{path}: a selector of format {found}, but this gazelab reads format {FORMAT}. "
            "Fit it again with `gazelab predictability`."
        )

    @classmethod
    def _of(cls, arrays: Any) -> Self:
        about = json.loads(arrays["about"].item())
        return cls(
            Layers.read(arrays, "faces", CUES),
            Layers.read(arrays, "plain", CUES - FACE_CUES),
            about | {key: str(about[key]) for key in ("source", "faces")},
            frozenset(arrays["images"].astype(str).tolist()),
        )
