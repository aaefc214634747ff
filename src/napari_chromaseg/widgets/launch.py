"""Starting napari with the plugin open, for chromaseg gui and chromaseg demo."""

from collections.abc import Sequence
from pathlib import Path

import napari
from napari import Viewer

from ..project.files import SUFFIX
from .base import open_dock
from .layers.opening import layers_for_files
from .layers.origins import PLUGIN
from .painting.widget import ClassifierWidget, HybridWidget


def open_gui(paths: Sequence[Path]) -> None:
    """Open images, folders of images or a project beside the Pixel Classifier."""
    projects = [path for path in paths if path.suffix.lower() == SUFFIX]
    images = [path for path in paths if path not in projects]
    viewer = Viewer()
    for layer in layers_for_files(images) if images else ():
        viewer.add_layer(layer)
    widget = open_dock(viewer, ClassifierWidget, ClassifierWidget.title)
    for path in projects:
        widget.open_project(path)
    napari.run()


def open_demo() -> None:
    show_demo(Viewer())
    napari.run()


def show_demo(viewer: Viewer) -> None:
    """Segment the seedlings from their starter strokes, count them, and score the mask."""
    from .evaluation.widget import EvaluationWidget
    from .folder import FolderWidget
    from .objects.widget import ObjectsWidget

    viewer.open_sample(PLUGIN, "seedlings")
    hybrid = open_dock(viewer, HybridWidget, HybridWidget.title)

    def go_on() -> None:
        hybrid.mask_finished.disconnect(go_on)
        objects = open_dock(viewer, ObjectsWidget, "Objects")
        with objects.reporting():
            objects.count_objects()
        open_dock(viewer, FolderWidget, FolderWidget.title)
        evaluation = open_dock(viewer, EvaluationWidget, "Evaluation")
        with evaluation.reporting():
            evaluation.evaluate()

    hybrid.mask_finished.connect(go_on)
