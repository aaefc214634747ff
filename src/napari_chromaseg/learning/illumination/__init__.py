"""Undoing a change of light or staining, for the hybrid."""
