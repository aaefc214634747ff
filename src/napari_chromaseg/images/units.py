"""Lengths and times in the units that microscopes write."""

import html
import re

_IN_MICROMETRES = {"Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25.4e3}
_SYMBOLS = {symbol.lower(): symbol for symbol in _IN_MICROMETRES} | {
    "angstrom": "Å",
    "nanometer": "nm",
    "micrometer": "µm",
    "micron": "µm",
    "um": "µm",
    "μm": "µm",
    "âµm": "µm",  # UTF-8 that was read as Latin-1
    "in": "inch",
    "inche": "inch",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
}
_IN_SECONDS = {
    **dict.fromkeys(("µs", "us", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
_ESCAPE = re.compile(r"\\+(?:u|x(?=..m))([0-9a-f]{4}|[0-9a-f]{2})", re.IGNORECASE)


def length_unit(name: object) -> str | None:
    """The usual symbol for a unit of length, or None for 'pixel' and anything else."""
    return _SYMBOLS.get(_plain(name).replace("metre", "meter").removesuffix("s"))


def in_seconds(unit: object) -> float:
    """How long a unit of time is; 0 for anything else."""
    return _IN_SECONDS.get(_plain(unit)) or _IN_SECONDS.get(_plain(unit).removesuffix("s"), 0.0)


def conversion(source: str | None, target: str | None) -> float:
    """What to multiply a length in `source` by to get it in `target`; 1 if either is unknown."""
    return _IN_MICROMETRES[source] / _IN_MICROMETRES[target] if source and target else 1.0


def _plain(name: object) -> str:
    """ImageJ, Python and XML each escape µ in their own way."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), html.unescape(str(name)))
    return text.strip().lower()
