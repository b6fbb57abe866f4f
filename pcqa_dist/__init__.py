"""Predict how people would rate a distorted point cloud against its reference."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use: the whole stack takes
# seconds to import, and most commands need little of it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
