"""Time and memory of one call."""

import time
import tracemalloc


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def allocated_megabytes(action):
    """Traced, because our arrays are small enough to hide in memory that is held already."""
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
