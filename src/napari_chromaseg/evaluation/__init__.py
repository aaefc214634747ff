"""Pairing classes, scoring masks against a reference, and the spot check."""
