from .combine import add_centre, add_faces, saliency
from .learned.training import train
from .map_folder import write_maps
from .maps import gaze_map
from .outputs import write_results
from .pictures import heat_map
from .pipeline import analyze
from .results import Results
from .scores import efficiency, roc_curve, score

__all__ = [
    "Results",
    "add_centre",
    "add_faces",
    "analyze",
    "efficiency",
    "gaze_map",
    "heat_map",
    "roc_curve",
    "saliency",
    "score",
    "train",
    "write_maps",
    "write_results",
]
