"""One module for each tracker, and the registry of their names."""

from ...stimuli import InputError
from ...stimuli.errors import suggestion
from .base import Request, Tracker
from .mouse import MouseTracker
from .replay import ReplayTracker

TRACKERS: dict[str, type[Tracker]] = {"mouse": MouseTracker, "replay": ReplayTracker}


def make_tracker(name: str, request: Request) -> Tracker:
    if name not in TRACKERS:
        raise InputError(f"This version has no tracker {name!r}. {suggestion(name, TRACKERS)}")
    return TRACKERS[name](request)


__all__ = ["TRACKERS", "Request", "Tracker", "make_tracker"]
