name: napari-chromaseg
display_name: Chromaseg
