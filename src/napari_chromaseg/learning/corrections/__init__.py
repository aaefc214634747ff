"""Local fixes: an image's own strokes mend the wrong patches that they touch."""
