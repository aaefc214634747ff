"""Counting values and pairs of values, at a cost that never depends on the largest id."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_CHUNK = 2**20  # numpy widens indices to 64 bits, so whole masks are never indexed at once


class Overlaps(NamedTuple):
    """Each pair of values that occurs, with its number of pixels."""

    first: np.ndarray
    second: np.ndarray
    pixels: np.ndarray


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, size, _CHUNK))


def looked_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, with little working memory."""
    flat, result = codes.reshape(-1), np.empty(codes.size, table.dtype)
    for part in chunks(flat.size):
        np.take(table, flat[part], out=result[part], mode="clip")
    return result.reshape(codes.shape)


def tally(codes: np.ndarray, count: int) -> np.ndarray:
    """How many pixels hold each of the codes 0 to `count - 1`."""
    flat, total = codes.reshape(-1), np.zeros(count, np.int64)
    for part in chunks(flat.size):
        total += np.bincount(flat[part], minlength=count)
    return total


def value_counts(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values and their pixel counts."""
    flat = array.reshape(-1)
    parts = []
    for part in chunks(max(flat.size, 1)):
        starts, lengths = _runs(flat[part])
        parts.append(_summed(flat[part][starts], lengths))
    return _summed(*map(np.concatenate, zip(*parts, strict=True)))


def encoded(array: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`value_counts`, and a new array of indices into the values."""
    flat = array.reshape(-1)
    values, counts = value_counts(flat)
    codes = np.empty(flat.size, np.min_scalar_type(len(values) - 1))
    for part in chunks(flat.size):
        starts, lengths = _runs(flat[part])
        found = np.searchsorted(values, flat[part][starts]).astype(codes.dtype)
        codes[part] = np.repeat(found, lengths)
    return values, counts, codes.reshape(array.shape)


def overlaps(first: np.ndarray, second: np.ndarray, scored: np.ndarray | None) -> Overlaps:
    """A sparse contingency table of two arrays of codes, over the `scored` pixels (None: all)."""
    first, second = first.reshape(-1), second.reshape(-1)
    parts = []
    for part in chunks(first.size):
        keep = slice(None) if scored is None else scored.reshape(-1)[part]
        left, right = first[part][keep], second[part][keep]
        starts, lengths = _runs(left, right)
        parts.append(_summed(left[starts].astype(np.int64) << 32 | right[starts], lengths))
    keys, pixels = _summed(*map(np.concatenate, zip(*parts, strict=True)))
    return Overlaps(keys >> 32, keys & 0xFFFFFFFF, pixels)


def _runs(*arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Starts and lengths of the stretches over which no array changes. Masks have few."""
    changes = np.zeros(arrays[0].size, bool)
    changes[:1] = True
    for array in arrays:
        changes[1:] |= array[1:] != array[:-1]
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=changes.size)


def _summed(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if keys.dtype.kind == "u" and keys.itemsize <= 2:  # counting beats sorting
        totals = np.bincount(keys, weights).astype(np.int64)
        return np.flatnonzero(totals).astype(keys.dtype), totals[totals > 0]
    distinct, index = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(index, weights, len(distinct)).astype(np.int64)
