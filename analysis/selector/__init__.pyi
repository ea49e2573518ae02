from .comparison import HEADLINE, MIN_IMAGES, SELECTORS, Selection, compare_selectors
from .examples import Example, make_example
from .fitted import Selector
from .recommendation import recommend
from .scene import METHODS, MODELS

__all__ = [
    "HEADLINE",
    "METHODS",
    "MIN_IMAGES",
    "MODELS",
    "SELECTORS",
    "Example",
    "Selection",
    "Selector",
    "compare_selectors",
    "make_example",
    "recommend",
]
