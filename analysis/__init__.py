"""Gaze maps, saliency models, their scores, and the report."""

from .combine import add_faces, saliency
from .maps import gaze_map
from .outputs import write_results
from .pictures import heat_map
from .pipeline import analyze
from .results import Results
from .scores import roc_curve, score

__all__ = [
    "Results",
    "add_faces",
    "analyze",
    "gaze_map",
    "heat_map",
    "roc_curve",
    "saliency",
    "score",
    "write_results",
]
