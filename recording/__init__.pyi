from .detection import detect_fixations
from .exporting import export
from .importing import Geometry, TrialRules, import_files
from .readers import Axes, GazeFile, Layout, read
from .session import Header, Recording
from .sources import Source, load_source

__all__ = [
    "Axes",
    "GazeFile",
    "Geometry",
    "Header",
    "Layout",
    "Recording",
    "Source",
    "TrialRules",
    "detect_fixations",
    "export",
    "import_files",
    "load_source",
    "read",
]
