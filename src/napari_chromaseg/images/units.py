"""Lengths in the units that microscopes write."""

_IN_MICROMETRES = {"Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25.4e3}
_SYMBOLS = {symbol.lower(): symbol for symbol in _IN_MICROMETRES} | {
    "angstrom": "Å",
    "nanometer": "nm",
    "micrometer": "µm",
    "micron": "µm",
    "um": "µm",
    "μm": "µm",
    "\\u00b5m": "µm",  # ImageJ's escape
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
}


def length_unit(name: object) -> str | None:
    """The usual symbol for a unit of length, or None for 'pixel' and anything else."""
    return _SYMBOLS.get(str(name).strip().lower().replace("metre", "meter").removesuffix("s"))


def conversion(source: str | None, target: str | None) -> float:
    """What to multiply a length in `source` by to get it in `target`; 1 if either is unknown."""
    return _IN_MICROMETRES[source] / _IN_MICROMETRES[target] if source and target else 1.0
