"""Folder runs: resuming, clusters, tables and the report."""
