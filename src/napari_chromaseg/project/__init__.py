"""The user's work, with no Qt."""
