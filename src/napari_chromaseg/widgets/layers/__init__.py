"""From napari layers to images, and from results back to layers."""
