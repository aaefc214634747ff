"""Images, masks, outlines and models on disk."""
