"""The layers that show what a model makes of an image."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, Container, Widget
from napari import Viewer
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from napari.utils.colormaps import Colormap, DirectLabelColormap
from psygnal import Signal

from ...learning.classifier import PixelClassifier
from ...learning.hybrid import Hybrid
from ...project.classes import Classes
from ..controls import Choice, column, labelled, row
from ..filling import Display, Task
from ..layers.arrays import blank
from ..layers.colours import NAMES_KEY, class_colormap, classes_in, show_classes
from ..layers.outputs import EMPTY, PICTURE_KEY, Output, output_of, outputs_of
from ..layers.source import Source
from .trainer import Subject

_MASK, _UNCERTAINTY, _PROBABILITY, _ROUTING = "mask", "uncertainty", "probability", "routing"
_FILLS, _OUTLINES, _ALL_FILLS = "Fills", "Outlines", "Fills, background too"
_FILL_OPACITY = 0.4
_DOUBT = "#ff2d2d"


class Overlays(Container):
    """Tick boxes for the optional layers. The role of each layer is (method, what, class id)."""

    toggled = Signal()

    def __init__(self, viewer: Viewer, method: str) -> None:
        self._viewer, self._method = viewer, method
        self._prefix = "hybrid " if method == Hybrid.kind else ""
        self.boxes = {
            _UNCERTAINTY: CheckBox(text="Uncertainty", tooltip="Red where the model is unsure"),
            _PROBABILITY: CheckBox(text="Probabilities", tooltip="One Image layer for each class"),
        }
        self._look = _FILLS  # for other threads, which must not read the control
        self.look = Choice(tooltip="How the mask is drawn")
        self.look.offer([(look, look) for look in (_FILLS, _OUTLINES, _ALL_FILLS)], _FILLS)
        self.look.changed.connect(self._on_look_chosen)
        rows: list[Widget] = [labelled("Mask", self.look), row(*self.boxes.values())]
        if method == Hybrid.kind:
            self.boxes[_ROUTING] = CheckBox(
                text="Pixels that the network decided",
                tooltip="The rest took the class of their K-means cluster",
            )
            rows.append(self.boxes[_ROUTING])
        super().__init__(widgets=[column(*rows)], labels=False)
        self.margins = (0, 0, 0, 0)
        for box in self.boxes.values():
            box.changed.connect(self._on_toggled)
        viewer.layers.events.removed.connect(self._on_removed)

    @property
    def wanted(self) -> frozenset[str]:
        return frozenset(what for what, box in self.boxes.items() if box.value)

    def tasks(self, model: PixelClassifier, subject: Subject, wanted: frozenset[str]) -> list[Task]:
        """The mask and the `wanted` layers. Safe to call on any thread."""
        image, strokes = subject.image, subject.strokes_for(model)
        mask = self._display(_MASK, Labels, **self._mask_style(_classes_of(model)))
        tasks = [Task(model.plan(image, strokes=strokes), replace(mask, keeps_edits=True))]
        if _UNCERTAINTY in wanted:
            doubt = self._display(_UNCERTAINTY, ImageLayer, **_glow(_DOUBT, 0.8))
            tasks.append(Task(model.plan_uncertainty(image, strokes=strokes), doubt))
        if _ROUTING in wanted and isinstance(model, Hybrid):
            white = DirectLabelColormap(color_dict={None: "transparent", 1: "white"})
            style = {"colormap": white, "opacity": 0.6, "metadata": {PICTURE_KEY: True}}
            name = "decided by network"
            routing = Display((self._method, _ROUTING, None), name, Labels, style)
            tasks.append(Task(model.plan_routing(image), routing))
        if _PROBABILITY in wanted:
            planes = [
                Display(
                    (self._method, _PROBABILITY, class_id),
                    f"{self._prefix}probability of {model.class_names[class_id]}",
                    ImageLayer,
                    _glow(Classes(colours=model.class_colours).colour(class_id), 0.5),
                    plane,
                )
                for plane, class_id in enumerate(model.classes)
            ]
            tasks.append(Task(model.plan_probabilities(image, strokes=strokes), *planes))
        return tasks

    def mask(self, source: Source) -> Output:
        return output_of(source.layer, (self._method, _MASK, None))

    def reserve_mask(self, source: Source) -> None:
        """Adding a layer halts napari for a moment, which should not fall in mid-stroke."""
        if self.mask(source).layer(self._viewer) is None:
            self.mask(source).show(
                self._viewer,
                Labels,
                blank(source.output_shape, np.uint8),
                f"{source.name} {self._prefix}{_MASK}",
                source.placement,
                caveat=EMPTY,
                **self._mask_style(Classes()),
            )

    def describe(self, source: Source, model: PixelClassifier) -> None:
        """Give an image's layers the model's classes, and drop those of classes that it lacks."""
        classes = _classes_of(model)
        for (_, what, class_id), output in self._outputs(source.layer).items():
            layer = output.layer(self._viewer)
            if layer is not None and what == _MASK:
                if layer.metadata.get(NAMES_KEY) != classes.names:
                    layer.features = {"index": [*classes.names], "class": [*classes.names.values()]}
                show_classes(layer, classes, self._clear_class(classes))
                if self._look == _OUTLINES and not layer.contour:
                    self._apply_look(layer)
            elif what == _PROBABILITY and class_id not in classes.names:
                output.remove(self._viewer)
            elif what == _PROBABILITY:
                output.rename(f"{source.name} {self._prefix}{what} of {classes.name(class_id)}")

    def outputs(self, source: Source | None = None) -> list[Output]:
        """This method's results on one image, or on all."""
        layers = [source.layer] if source else self._viewer.layers
        return [output for layer in layers for output in self._outputs(layer).values()]

    def _outputs(self, layer: Layer) -> dict[Any, Output]:
        return {role: output for role, output in outputs_of(layer).items() if self._is_ours(role)}

    def _is_ours(self, role: Hashable) -> bool:
        return isinstance(role, tuple) and role[0] == self._method

    def _display(self, what: str, kind: type[Layer], **style: Any) -> Display:
        return Display((self._method, what, None), self._prefix + what, kind, style)

    def _clear_class(self, classes: Classes) -> int | None:
        return None if self._look == _ALL_FILLS else classes.background

    def _mask_style(self, classes: Classes) -> dict[str, Any]:
        colormap = class_colormap(classes.colours, self._clear_class(classes))
        return {"colormap": colormap, "opacity": _FILL_OPACITY}

    def _on_look_chosen(self, look: str) -> None:
        self._look = look
        for image in self._viewer.layers:
            output = outputs_of(image).get((self._method, _MASK, None))
            if output and (mask := output.layer(self._viewer)) is not None:
                classes = classes_in(mask)
                show_classes(mask, classes, self._clear_class(classes))
                self._apply_look(mask)

    def _apply_look(self, mask: Layer) -> None:
        is_outlined = self._look == _OUTLINES
        mask.contour, mask.opacity = (1, 1.0) if is_outlined else (0, _FILL_OPACITY)

    def _on_removed(self, event: Any) -> None:
        """A layer that the user deletes must not come back with the next stroke."""
        for layer in self._viewer.layers:
            for (_, what, _), output in self._outputs(layer).items():
                if what in (_UNCERTAINTY, _ROUTING) and output.is_shown_by(event.value):
                    with self.boxes[what].changed.blocked():
                        self.boxes[what].value = False

    def _on_toggled(self) -> None:
        for layer in list(self._viewer.layers):
            for (_, what, _), output in self._outputs(layer).items():
                if what in self.boxes and what not in self.wanted:
                    output.remove(self._viewer)
        self.toggled.emit()


def _classes_of(model: PixelClassifier) -> Classes:
    return Classes(model.class_names, model.class_colours).only(model.classes)


def _glow(colour: str, opacity: float) -> dict[str, Any]:
    """Transparent at 0, so that the image shows through."""
    colormap = Colormap([f"{colour}00", colour], name=f"clear to {colour}")
    return {"colormap": colormap, "contrast_limits": (0, 1), "opacity": opacity, "rgb": False}
