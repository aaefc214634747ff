"""Checks on the numbers that users pass as settings."""

from numbers import Integral, Real
from typing import Any

from ..defaults import MAX_SEED
from ..errors import InputError


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def positive_number(value: Any, name: str, most: float) -> float:
    if not isinstance(value, Real) or not 0 < float(value) <= most:
        raise InputError(f"{name} must be a number above 0 and at most {most:g}, not {value!r}.")
    return float(value)


def checked_seed(seed: Any) -> int:
    return whole_number(seed, "The seed", 0, MAX_SEED)
