"""A reader for each format. Each has `list_series` and `open_series`."""
