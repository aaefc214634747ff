"""The Evaluation widget."""
