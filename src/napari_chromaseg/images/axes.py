"""What each axis of an array means.

Z, Y and X are space. C is channels, and S is colour samples, whose last may be alpha. T (time)
and P (position) count frames, which are never mixed with each other.
"""

from itertools import permutations

from ..errors import InputError

SPACE = "ZYX"
CHANNEL = "CS"
FRAME = "PT"

_MOST_GUESSED_CHANNELS = 16

Shape = tuple[int, ...]


def checked_axes(axes: str, shape: Shape) -> str:
    """`axes` in capitals, once it is known to describe an array of this shape."""
    axes = str(axes).upper()
    if set(axes) - set(SPACE + CHANNEL + FRAME) or len(set(axes)) < len(axes):
        raise InputError(
            f"The axes '{axes}' are not valid. Use each of T (time), P (position), C (channels), "
            "S (RGB or RGBA), Z, Y and X at most once, as in 'YXC' or 'TCZYX'."
        )
    if len(axes) != len(shape):
        raise InputError(
            f"The axes '{axes}' do not fit an image of shape {shape}. Give one letter per axis."
        )
    if not {"Y", "X"} <= set(axes) or set(CHANNEL) <= set(axes):
        raise InputError(f"The axes '{axes}' must include Y and X, and only one of C and S.")
    return axes


def possible_axes(shape: Shape, known: str | None = None) -> list[str]:
    """The readings of an array that differ in effect, the likeliest first.

    `known` has the letters that its file gives, and '?' for the others.
    """
    if not 2 <= len(shape) <= 6:
        raise InputError(f"An image needs 2 to 6 axes, but this one has shape {shape}.")
    channels_last = len(shape) > 2 and (
        shape[-1] in (1, 3, 4)
        or (shape[-1] <= _MOST_GUESSED_CHANNELS and shape[-1] < min(shape[-3:-1]))
    )
    known = known or ("YXC" if channels_last else "YX").rjust(len(shape), "?")
    sizes = tuple(n for axis, n in zip(known, shape, strict=True) if axis == "?")
    free = [axis for axis in "TZCP" if axis not in known.replace("S", "C")]
    readings: dict[str, str] = {}
    heads = map("".join, permutations(free, len(sizes)))
    for head in sorted(heads, key=lambda head: _oddness(head, sizes)):
        effect = "".join(a for a, n in zip(head, sizes, strict=True) if n > 1).replace("P", "T")
        readings.setdefault(effect, known.replace("?", "{}").format(*head))
    if not readings:
        raise InputError(f"An image of shape {shape} has too many axes beside its channels.")
    return list(readings.values())


def without_channels(axes: str, shape: Shape) -> Shape:
    """The shape of the labels that fit an image."""
    return tuple(n for axis, n in zip(axes, shape, strict=True) if axis not in CHANNEL)


def size_of(letters: str, axes: str, shape: Shape) -> int:
    """The length of the first axis named by one of `letters`, or 1 if there is none."""
    return next((n for axis, n in zip(axes, shape, strict=True) if axis in letters), 1)


def _oddness(head: str, sizes: Shape) -> float:
    size = dict(zip(head, sizes, strict=True))
    channels = size.get("C")
    return (
        4 * ("P" in head)
        + 2 * ("T" in head[1:].lstrip("P") and not head.startswith("P"))
        + 0.5 * ("T" in head)
        + (0 if channels is None else -0.5 if 1 < channels <= 4 else 1 if channels <= 8 else 3)
    )
