"""One module for each tracker, and the registry of their names."""

from ...stimuli import InputError
from ...stimuli.errors import suggestion
from .base import Request, StandIn, Tracker
from .eyelink import EyeLinkTracker
from .iohub import IoHubTracker
from .mouse import MouseTracker
from .replay import ReplayTracker
from .smi import SmiTracker

TRACKERS: dict[str, type[Tracker]] = {
    kind.name: kind
    for kind in (
        SmiTracker,
        EyeLinkTracker,
        IoHubTracker,
        MouseTracker,
        ReplayTracker,
    )
}


def make_tracker(name: str | None, request: Request) -> Tracker:
    """The tracker ``name``, or else the study file's."""
    name = (name or request.study.settings.protocol.tracker).lower()
    if name not in TRACKERS:
        raise InputError(f"There is no tracker {name!r}. {suggestion(name, TRACKERS)}")
    if request.replay and TRACKERS[name] is not ReplayTracker:
        raise InputError("--replay plays through the replay tracker. Add --tracker replay.")
    if request.unattended and not issubclass(TRACKERS[name], StandIn):
        raise InputError(f"The {name} tracker needs an operator. Leave out --unattended.")
    return TRACKERS[name](request)


__all__ = ["TRACKERS", "Request", "Tracker", "make_tracker"]
