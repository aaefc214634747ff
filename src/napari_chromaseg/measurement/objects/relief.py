"""A clump as a landscape, with a hill for each object in it. Arrays are (Z, Y, X)."""

import numpy as np

from ...images.kernels import kernel

_FAR = np.float32(1e12)
_FAINTEST, _STRONGEST = 0.1, 3.0  # a pixel's contrast, as a multiple of its clump's
_IMAGE_BLUR = 4  # passes of a 1-2-1 filter: a Gaussian of 1.4 pixels


@kernel
def relief(
    inside: np.ndarray, around: np.ndarray, colours: np.ndarray, step: np.ndarray, weight: float
) -> np.ndarray:
    """The distance to the outline, lowered where the image looks like the pixels `around`.

    `colours` is (channels, Z, Y, X), perhaps with no channels, and `step` is the pixel's size.
    """
    height = np.where(inside, _FAR, np.float32(0))
    for axis in range(3):
        _spread(_lines(height, axis), step[axis])
    height = _blurred(np.sqrt(height), step, 1)
    contrast = _contrast(inside, around, colours)
    if contrast.size:
        contrast = _blurred(contrast, step, _IMAGE_BLUR)
        cover = _blurred(inside.astype(np.float32), step, _IMAGE_BLUR)
    for at in np.ndindex(inside.shape):
        if not inside[at]:
            height[at] = 0
        elif contrast.size:
            height[at] *= min(max(contrast[at] / cover[at], _FAINTEST), _STRONGEST) ** weight
    return height


@kernel
def hills(height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the hill (from 0; -1 outside) that it climbs; and the hills' heights."""
    depth, rows, columns = height.shape
    flat, uphill = height.ravel(), np.full(height.size, -1, np.int32)
    peaks = []
    for z, y, x in np.ndindex(height.shape):
        here = best = (z * rows + y) * columns + x
        if flat[here] > 0:
            for k in range(max(z - 1, 0), min(z + 2, depth)):
                for j in range(max(y - 1, 0), min(y + 2, rows)):
                    for i in range(max(x - 1, 0), min(x + 2, columns)):
                        there = (k * rows + j) * columns + i
                        if flat[there] > flat[best] or (flat[there] == flat[best] and there < best):
                            best = there
            uphill[here] = best
            if best == here:
                peaks.append(here)
    hill, tops = np.full(height.size, -1, np.int32), np.empty(len(peaks))
    for number, peak in enumerate(peaks):
        hill[peak], tops[number] = number, flat[peak]
    for start in range(height.size):
        if uphill[start] >= 0:
            top = on_the_way = start
            while hill[top] < 0:
                top = uphill[top]
            while hill[on_the_way] < 0:
                hill[on_the_way], on_the_way = hill[top], uphill[on_the_way]
    return hill.reshape(height.shape), tops


@kernel
def passes(hill: np.ndarray, height: np.ndarray, count: int) -> list[tuple[float, int, int]]:
    """Minus the height of the pass between each two hills that meet, and the two, highest first."""
    depth, rows, columns = hill.shape
    highest = {-1: 0.0}
    for z, y, x in np.ndindex(hill.shape):
        own = hill[z, y, x]
        if own >= 0:
            for k in range(max(z - 1, 0), min(z + 2, depth)):
                for j in range(max(y - 1, 0), min(y + 2, rows)):
                    for i in range(max(x - 1, 0), min(x + 2, columns)):
                        if hill[k, j, i] > own:
                            pair = np.int64(own) * count + hill[k, j, i]
                            level = np.float64(min(height[z, y, x], height[k, j, i]))
                            highest[pair] = max(highest.get(pair, 0.0), level)
    found = [(-level, pair // count, pair % count) for pair, level in highest.items() if pair >= 0]
    found.sort()
    return found


@kernel
def _lines(values: np.ndarray, axis: int) -> np.ndarray:
    """A view with `axis` in the middle."""
    depth, rows, columns = values.shape
    if axis == 0:
        return values.reshape(1, depth, rows * columns)
    return values if axis == 1 else values.reshape(depth * rows, columns, 1)


@kernel
def _spread(lines: np.ndarray, step: float) -> None:
    """One axis of the squared distance transform, in place, by the lower envelope of parabolas."""
    length = lines.shape[1]
    if length == 1:
        return
    values, starts, apexes = np.empty(length), np.empty(length), np.empty(length, np.int64)
    for a in range(lines.shape[0]):
        for b in range(lines.shape[2]):
            count = 0
            for i in range(length):
                values[i] = lines[a, i, b] / step**2
                start = -np.inf
                while count:
                    j = apexes[count - 1]
                    start = (values[i] - values[j] + i * i - j * j) / (2 * (i - j))
                    if start > starts[count - 1]:
                        break
                    count -= 1
                apexes[count], starts[count] = i, start
                count += 1
            for i in range(length - 1, -1, -1):
                while starts[count - 1] > i:
                    count -= 1
                lines[a, i, b] = (
                    values[apexes[count - 1]] + (i - apexes[count - 1]) ** 2
                ) * step**2


@kernel
def _blurred(values: np.ndarray, step: np.ndarray, times: int) -> np.ndarray:
    """In place. Coarser axes are blurred over fewer of their pixels."""
    for axis in range(3):
        lines, share = _lines(values, axis), np.float32(0.25 / step[axis] ** 2)
        last = lines.shape[1] - 1
        for _ in range(times if last else 0):
            for a in range(lines.shape[0]):
                for b in range(lines.shape[2]):
                    before = lines[a, 0, b]
                    for i in range(last + 1):
                        here = lines[a, i, b]
                        lines[a, i, b] += share * (
                            before + lines[a, min(i + 1, last), b] - 2 * here
                        )
                        before = here
    return values


@kernel
def _contrast(inside: np.ndarray, around: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Inside: 0 for the mean colour around and 1 for the clump's. Empty if they do not differ."""
    contrast, norm = np.zeros(inside.shape, np.float32), 0.0
    pixels, others = np.count_nonzero(inside), np.count_nonzero(around)
    for channel in range(len(colours) if others else 0):
        plane, own, ground = colours[channel], 0.0, 0.0
        for at in np.ndindex(inside.shape):
            if inside[at]:
                own += plane[at] / pixels
            elif around[at]:
                ground += plane[at] / others
        if abs(own - ground) > 1e-6 * abs(ground):
            norm += (own - ground) ** 2
            for at in np.ndindex(inside.shape):
                if inside[at]:
                    contrast[at] += (plane[at] - ground) * (own - ground)
    return contrast / np.float32(norm) if norm else np.zeros((0, 0, 0), np.float32)
