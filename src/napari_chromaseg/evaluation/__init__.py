"""Class matching, and pixel and object measures."""
