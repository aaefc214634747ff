"""From images and their strokes to training data."""
