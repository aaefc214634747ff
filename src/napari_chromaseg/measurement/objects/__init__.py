"""From a mask to counted, measured and sorted objects."""

from .finding import Objects, find_objects

__all__ = ["Objects", "find_objects"]
