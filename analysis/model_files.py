"""Pretrained files, from a local folder or the Hugging Face hub, checked before use."""

import os
from pathlib import Path

from ..stimuli import GazelabError
from ..stimuli.images import file_sha256

FOLDER_VARIABLE = "GAZELAB_MODELS"


class ModelUnavailable(GazelabError):
    """A model file could not be had, or is not the expected one."""


def model_file(repository: str, name: str, sha256: str) -> Path:
    """The file ``name`` from GAZELAB_MODELS if it is there, and else from the hub."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if not (folder and (path := Path(folder, name)).is_file()):
        from huggingface_hub import hf_hub_download

        try:
            path = Path(hf_hub_download(repository, name))
        except Exception as error:  # refusals, time-outs and proxies share no type
            raise ModelUnavailable(
                f"{name} is not in {folder or FOLDER_VARIABLE} and could not be downloaded."
            ) from error
    if file_sha256(path) != sha256:
        raise ModelUnavailable(f"{path} has the wrong checksum: it is damaged, or another version.")
    return path
