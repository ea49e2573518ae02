from .create import create_study
from .errors import GazelabError, InputError
from .geometry import Placement, Screen, place
from .images import load_image
from .order import Plan, plan_session
from .study import Study, load_study

__all__ = [
    "GazelabError",
    "InputError",
    "Placement",
    "Plan",
    "Screen",
    "Study",
    "create_study",
    "load_image",
    "load_study",
    "place",
    "plan_session",
]
