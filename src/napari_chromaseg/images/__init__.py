"""Axes, intensity range, sampling, tiles and threads."""
