"""Pixel classification, colour clustering and mask evaluation. Loads neither napari nor Qt."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
