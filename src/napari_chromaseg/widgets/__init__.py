"""The napari widgets: they read a form, call the core and show the result."""
