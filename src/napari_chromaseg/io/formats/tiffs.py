"""Reading TIFF."""

from ..tiffs import list_series, open_series

__all__ = ["list_series", "open_series"]
