"""From another dock to painting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from napari import Viewer

from ...learning.strokes import Strokes
from ...project.classes import Classes
from ...project.edits import overlaid
from ..base import open_dock
from ..layers.outputs import outputs_of
from ..layers.source import Source
from ..workspace import workspace_of
from .widget import ClassifierWidget, HybridWidget, PaintingWidget


def painting_dock(viewer: Viewer, method: str | None = None) -> PaintingWidget:
    """The dock of a method, by default the project's, opened and brought to the front."""
    method = method or workspace_of(viewer).project.settings.method
    kind = HybridWidget if method == HybridWidget.method else ClassifierWidget
    return open_dock(viewer, kind, kind.title)


def paint_on(viewer: Viewer, source: Source) -> PaintingWidget:
    """Go on with the project's model on this image, with the brush in hand."""
    widget = painting_dock(viewer)
    widget.picker.layer.value = source.layer
    widget.ready_to_paint()
    viewer.fit_to_view(layers=list(source.layers))
    return widget


def start_painting(
    viewer: Viewer,
    source: Source,
    strokes: Any,
    class_names: Mapping[int, str],
    class_colours: Mapping[int, str],
) -> PaintingWidget:
    """Open the classifier on `source`, trained on `strokes` (shaped like its labels).

    They join the image's own strokes on unpainted pixels, as one step to undo. If those number
    their classes differently they are set aside, untouched, for a new layer.
    """
    starter = replace(Strokes.of(strokes), shape=source.label_shape)
    classes = Classes(dict(class_names), dict(class_colours))
    widget = painting_dock(viewer, ClassifierWidget.method)
    widget.picker.layer.value = source.layer
    widget.loop.training_set()
    workspace, project = widget.workspace, widget.project
    image = workspace.image_for(source)
    own_classes = project.classes_of(image)
    if image.strokes and classes.agree_with(own_classes):
        starter = overlaid(starter, image.strokes)
        classes = replace(classes, names=own_classes.names | classes.names)
    elif (layer := workspace.strokes.layer_of(image.id)) is not None:
        workspace.strokes.release(image.id)
        layer.visible = False
    members = [i.id for i in project.images if classes.agree_with(project.classes_of(i))]
    project.switch_classes(classes, [image.id, *members])
    project.update(image.id, strokes=starter, is_learnt_from=True)
    widget.ready_to_paint()
    for output in outputs_of(source.layer).values():
        if (shown := output.layer(viewer)) is not None:
            shown.visible = output is widget.overlays.mask(source)
    widget.segment()
    return widget
