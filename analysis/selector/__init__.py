"""Which method to expect to do best on an image."""

import lazy_loader

# __init__.pyi lists the names. Only fitting needs scikit-learn, which is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
