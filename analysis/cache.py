"""Results kept on disk, under a key of everything that they depend on."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import joblib
import numpy as np
import pandas as pd
import PIL
import scipy
import skimage
from platformdirs import user_cache_path

from ..stimuli import images

T = TypeVar("T")

FOLDER_VARIABLE = "GAZELAB_CACHE"
_LIMIT = "5G"


def _code_version(*patterns: str) -> str:
    """A hash of the source and its libraries' versions, so that no edit can go unnoticed."""
    sources = [path for glob in patterns for path in sorted(Path(__file__).parent.glob(glob))]
    code = b"".join(path.read_bytes() for path in (*sources, Path(images.__file__)))
    libraries = " ".join(library.__version__ for library in (cv2, np, pd, PIL, scipy, skimage))
    return hashlib.sha256(code + libraries.encode()).hexdigest()


# Taken now, while the files are those that were imported. Maps outlast changes to other code.
CODE_VERSION = _code_version("**/*.py")
MAP_CODE_VERSION = _code_version("models/**/*.py", "learned/*.py", "maps.py", "faces.py")


def _pickled(key: str, make: Callable[[], object]) -> bytes:
    """joblib's own pickler is written in Python, and slow on many small arrays."""
    return pickle.dumps(make())


@dataclass(frozen=True)
class Cache:
    """Gives what is stored under a key, or else makes and stores it."""

    _fetch: Callable[[str, Callable[[], object]], bytes] | None = None

    def get(self, key: object, make: Callable[[], T]) -> T:
        return self._stored((CODE_VERSION, key), make)

    def of_image(self, rgb: images.RGB, what: str, make: Callable[[images.RGB], T]) -> T:
        """``make(rgb)``, known by the pixels and by a full description of ``make``."""
        pixels = self._fetch and hashlib.sha256(rgb.data).hexdigest()
        return self._stored((MAP_CODE_VERSION, pixels, rgb.shape, what), partial(make, rgb))

    def _stored(self, key: object, make: Callable[[], T]) -> T:
        return pickle.loads(self._fetch(str(joblib.hash(key)), make)) if self._fetch else make()


NO_CACHE = Cache()


@contextmanager
def open_cache(wanted: bool) -> Iterator[Cache]:
    """The user's cache. What was used least recently goes afterwards, if it has grown too large."""
    folder = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("gazelab")).absolute()
    memory, store = None, NO_CACHE
    # Compression brings a checksum. A damaged entry is made again, which needs no traceback.
    logging.getLogger("joblib").setLevel(logging.ERROR)
    try:
        if wanted:
            memory = joblib.Memory(folder / "maps", compress=True, verbose=0)
            fetch: Any = memory.cache(_pickled, ignore=["make"])
            fetch.check_call_in_cache("", list)  # sets the folder up before threads race to
            store = Cache(fetch)
    except OSError as error:
        logging.getLogger(__name__).warning(
            f"Nothing is cached, since {folder} cannot be used ({error.strerror}). "
            f"Set {FOLDER_VARIABLE} to another folder."
        )
    yield store
    if memory and store is not NO_CACHE:
        memory.reduce_size(bytes_limit=_LIMIT)
