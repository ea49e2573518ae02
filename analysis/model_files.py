"""Pretrained files, from a local folder or the Hugging Face hub, checked before use."""

import os
from pathlib import Path

from ..stimuli import GazelabError
from ..stimuli.images import file_sha256

FOLDER_VARIABLE = "GAZELAB_MODELS"


class ModelUnavailable(GazelabError):
    """A model file could not be had, or is not the expected one."""


def model_file(repository: str, name: str, sha256: str) -> Path:
    """The file ``name`` from GAZELAB_MODELS if it is there, and else from the hub.

    In that folder it may lie under its repository's name, with or without the owner's.
    """
    folder = os.environ.get(FOLDER_VARIABLE)
    places = (repository, repository.split("/")[1], "") if folder else ()
    found = [path for place in places if (path := Path(folder or "", place, name)).is_file()]
    for path in found:
        if file_sha256(path) == sha256:
            return path
    # Many models' files share one name, so another at the top of the folder is no fault.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, name)  # a download would ask the hub first
        path = Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))
    except Exception as error:  # refusals, time-outs and proxies share no type
        if found:
            raise _wrong(found[0]) from error
        raise ModelUnavailable(
            f"{name} is not in {folder or FOLDER_VARIABLE} and could not be downloaded."
        ) from error
    if file_sha256(path) != sha256:
        raise _wrong(path)
    return path


def _wrong(path: Path) -> ModelUnavailable:
    return ModelUnavailable(f"{path} has the wrong checksum: it is damaged, or another version.")
