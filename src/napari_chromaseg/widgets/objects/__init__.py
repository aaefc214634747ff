"""The Objects dock: regions, counts, measures, edits and kinds."""
