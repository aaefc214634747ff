"""Images, masks, models and projects on disk."""
