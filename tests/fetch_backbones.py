"""Copies the backbones into a folder that GAZELAB_MODELS can name. Exit status 3: not to be had."""

import shutil
import sys
from pathlib import Path

from gazelab.analysis.learned.backbones import BACKBONES
from gazelab.analysis.model_files import ModelUnavailable, model_file

for name, backbone in BACKBONES.items():
    try:
        found = model_file(name, "model.safetensors", backbone.sha256)
    except ModelUnavailable:
        sys.exit(3)
    (folder := Path(sys.argv[1], name)).mkdir(parents=True)
    shutil.copy(found, folder / "model.safetensors")
