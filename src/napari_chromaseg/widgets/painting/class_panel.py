"""The classes of the form: adding, renaming and removing them, and taking up the brush."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np
from magicgui.widgets import Container
from napari.layers import Labels
from psygnal import Signal

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...learning.classifier import PixelClassifier
from ..base import BaseWidget
from ..controls import column, heading, row
from ..layers.arrays import strokes_in
from .class_list import ClassList
from .classes import NAMES_KEY, Classes
from .strokes_panel import StrokesPanel


class ClassPanel(Container):
    edited = Signal()
    remarked = Signal(str)

    def __init__(
        self, host: BaseWidget, strokes: StrokesPanel, ready_to_paint: Callable[[], Labels]
    ) -> None:
        self._host, self._strokes, self._ready_to_paint = host, strokes, ready_to_paint
        self.classes = Classes()
        self.counts: dict[int, int] = {}
        self.list = ClassList()
        buttons = row(
            host.button("Add class", self._add, "Add a class, and paint with it"),
            host.button("Rename", self._rename, "Rename the selected class"),
            host.button("Remove", self._remove, "Remove the selected class and erase its strokes"),
        )
        super().__init__(
            widgets=[column(heading("Classes: click one to paint it"), self.list, buttons)],
            labels=False,
        )
        self.margins = (0, 0, 0, 0)
        self.list.chosen.connect(self._on_chosen)
        self.list.renamed.connect(self._on_renamed)
        self.list.recoloured.connect(self._on_recoloured)
        self.set_classes(self.classes)

    def refresh(self, counts: dict[int, int], model: PixelClassifier | None) -> None:
        """Take the classes from the chosen image's strokes, and give them to the other images."""
        self.counts = counts if len(counts) <= MAX_CLASSES else {}
        layers = [painted.layer for painted in self._strokes.pool]
        own = self._strokes.layer
        layers.sort(key=lambda layer: (NAMES_KEY not in layer.metadata, layer is not own))
        if layers:
            self.classes = Classes.of(layers[0], self.counts)
        elif model:
            self.classes = Classes(model.class_names, model.class_colours)
        self.set_classes(self.classes)

    def set_classes(self, classes: Classes) -> None:
        self.classes = classes
        for _, layer in self._strokes.pool:
            classes.write_to(layer)
        listed = {*classes.names, *self.counts}
        spare = [i for i in (1, 2) if i not in listed][: max(2 - len(listed), 0)]
        self.list.show_classes(classes.only([*listed, *spare]), self.counts)
        if (layer := self._strokes.layer) is not None:
            layer.events.selected_label.connect(self._show_brush)
        self._show_brush()

    def paint_with(self, class_id: int) -> None:
        layer = self._ready_to_paint()
        if class_id > np.iinfo(layer.data.dtype).max:
            raise InputError(
                f"'{layer.name}' cannot hold label {class_id}. Right-click it in the layer list "
                "and choose Convert data type > uint16."
            )
        layer.selected_label = class_id
        self._show_brush()

    def _show_brush(self, _event: object = None) -> None:
        if (layer := self._strokes.layer) is not None:
            self.list.select(layer.selected_label)

    def _on_chosen(self, class_id: int) -> None:
        with self._host.reporting():
            self.paint_with(class_id)

    def _on_renamed(self, class_id: int, name: str) -> None:
        self._edit(names=self.classes.names | {class_id: name})

    def _on_recoloured(self, class_id: int, colour: str) -> None:
        self._edit(colours=self.classes.colours | {class_id: colour})

    def _edit(self, **changes: dict[int, str]) -> None:
        self.set_classes(replace(self.classes, **changes))
        self.edited.emit()

    def _add(self) -> None:
        if len(self.list.ids) >= MAX_CLASSES:
            raise InputError(f"A model has at most {MAX_CLASSES} classes.")
        self._ready_to_paint()
        class_id = next(i for i in count(1) if i not in self.list.ids)
        self._edit(names=self.classes.only([*self.list.ids, class_id]).names)
        self.paint_with(class_id)
        self.list.edit_name(class_id)
        self.remarked.emit("Type a name for the new class, and paint a few strokes on it.")

    def _rename(self) -> None:
        self.list.edit_name(self._selected())

    def _remove(self) -> None:
        class_id = self._selected()
        name = self.classes.name(class_id)
        for _, layer in self._strokes.pool:
            strokes = strokes_in(layer.data)
            erased = strokes.indices[strokes.ids == class_id]
            if erased.size:
                layer.data_setitem(np.unravel_index(erased, strokes.shape), 0)
        self.counts.pop(class_id, None)
        self._edit(names={i: text for i, text in self.classes.names.items() if i != class_id})
        self.paint_with(self.list.ids[0])
        self.remarked.emit(f"Removed '{name}'. Ctrl+Z on a strokes layer restores its strokes.")

    def _selected(self) -> int:
        if self.list.selected is None:
            raise InputError("Click a class in the list first.")
        return self.list.selected
