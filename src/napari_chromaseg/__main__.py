"""`python -m napari_chromaseg`, the same as `chromaseg`."""

from .cli import main

if __name__ == "__main__":
    main()
