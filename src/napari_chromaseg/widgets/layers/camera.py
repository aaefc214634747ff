"""Taking the camera to an object."""

import numpy as np
import pandas as pd
from napari import Viewer

from ...measurement.grid import Grid
from .layout import Layout

_VIEW_IN_WIDTHS = 5  # of the object
_SMALLEST_VIEW = 80  # pixels


def go_to(viewer: Viewer, layout: Layout, grid: Grid, place: pd.Series, area: float) -> None:
    """Centre on a row of an object table, in its plane and frame."""
    index = grid.index(int(place.get("frame", 0)), [place[axis] for axis in grid.space.lower()])
    point = np.array(viewer.dims.point)
    point[-len(layout.shape) :] = layout.world(viewer, index)
    hidden = list(viewer.dims.not_displayed)
    viewer.dims.set_point(hidden, point[hidden].tolist())
    width = area ** (1 / len(grid.space)) / grid.pixel_size[-1]
    pixel = np.linalg.norm(layout.placement.in_world_of(viewer).matrix[:-1, -2])
    view = max(_VIEW_IN_WIDTHS * width, _SMALLEST_VIEW) * pixel
    viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])
    viewer.scene.camera.zoom = min(viewer.canvas.size) / view
