from ..layers.colours import NAMES_KEY  # noqa: F401
