"""Writing files whole or not at all, and the archive format of models and projects."""
