"""Starting napari with the plugin open, for chromaseg gui and chromaseg demo."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
from napari import Viewer

from ..project.files import SUFFIX
from .base import open_dock
from .layers.opening import layers_for_files
from .layers.origins import PLUGIN
from .painting.widget import ClassifierWidget, HybridWidget
from .sample_data import write_seedling_photos

_POLL_SECONDS = 0.1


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
    with TemporaryDirectory(prefix="chromaseg-demo-", ignore_cleanup_errors=True) as folder:
        show_demo(Viewer(), Path(folder))
        napari.run()


def show_demo(viewer: Viewer, folder: Path) -> None:
    """Segment the seedlings, count and score them, and run on more photos, made in `folder`."""
    from .evaluation.widget import EvaluationWidget
    from .folder import FolderWidget
    from .objects.widget import ObjectsWidget

    viewer.open_sample(PLUGIN, "seedlings")
    hybrid = open_dock(viewer, HybridWidget, HybridWidget.title)
    project = hybrid.project

    def go_on() -> None:
        hybrid.mask_finished.disconnect(go_on)
        objects = open_dock(viewer, ObjectsWidget, "Objects")
        with objects.reporting():
            objects.count_objects()
        evaluation = open_dock(viewer, EvaluationWidget, "Evaluation")
        with evaluation.reporting():
            evaluation.evaluate()
        dock = open_dock(viewer, FolderWidget, FolderWidget.title)
        dock.setup.images.value = str(folder)
        dock.jobs.start(lambda: write_seedling_photos(folder), lambda _: run(dock))

    def run(dock: FolderWidget) -> None:
        docks = viewer.window.dock_widgets.values()
        if any(isinstance(other, ObjectsWidget) and other.busy for other in docks):
            # The run repeats the objects' recipe, which the project has once they are counted.
            dock.jobs.start(lambda: time.sleep(_POLL_SECONDS), lambda _: run(dock))
            return
        dock.run()
        project.mark_saved(project.revision)  # none of this is the user's work
        hybrid.workspace.keeper.recovery.refresh()

    hybrid.mask_finished.connect(go_on)
