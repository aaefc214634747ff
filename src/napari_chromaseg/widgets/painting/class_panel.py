"""The classes of the form: adding, renaming and removing them, and taking up the brush."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import count

import numpy as np
from magicgui.widgets import Container
from napari.layers import Labels
from psygnal import Signal

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...project.classes import Classes
from ...project.project import CLASSES, OPENED, STROKES
from ..base import BaseWidget
from ..controls import column, heading, row
from ..jobs import single_shot
from .class_list import ClassList
from .strokes_panel import StrokesPanel


class ClassPanel(Container):
    remarked = Signal(str)

    def __init__(
        self, host: BaseWidget, strokes: StrokesPanel, ready_to_paint: Callable[[], Labels]
    ) -> None:
        self._host, self._strokes, self._ready_to_paint = host, strokes, ready_to_paint
        self._project = host.project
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
        self._restore_soon = single_shot(self.native, self._restore_undone)
        self.list.chosen.connect(self._on_chosen)
        self.list.renamed.connect(self._on_renamed)
        self.list.recoloured.connect(self._on_recoloured)
        self._project.changed.connect(self._on_project_changed)
        self.refresh({})

    @property
    def classes(self) -> Classes:
        return self._project.classes

    def refresh(self, counts: dict[int, int]) -> None:
        """List the project's classes, and any others that are painted."""
        self.counts = counts if len(counts) <= MAX_CLASSES else {}
        listed = {*self.classes.names, *self.counts}
        while len(listed) < 2:
            listed.add(self._free_id(listed))
        self.list.show_classes(self.classes.only(listed), self.counts)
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

    def restore_last(self) -> None:
        """Bring back the class that was removed last, with its strokes on every image."""
        if (class_id := next(reversed(self.classes.removed), None)) is None:
            raise InputError("No class has been removed.")
        self._host.workspace.strokes.read_all()
        self._restore(class_id)

    def _restore(self, class_id: int) -> None:
        self._project.restore_class(class_id)
        self.remarked.emit(f"'{self.classes.name(class_id)}' is back, on every image.")

    def _show_brush(self, _event: object = None) -> None:
        if (layer := self._strokes.layer) is not None:
            self.list.select(layer.selected_label)

    def _on_chosen(self, class_id: int) -> None:
        with self._host.reporting():
            self.paint_with(class_id)

    def _on_renamed(self, class_id: int, name: str) -> None:
        self._project.set_classes(self.classes.named(class_id, name))

    def _on_recoloured(self, class_id: int, colour: str) -> None:
        colours = self.classes.colours | {class_id: colour}
        self._project.set_classes(replace(self.classes, colours=colours))

    def _on_project_changed(self, topic: str) -> None:
        if topic in (CLASSES, OPENED):
            self.refresh(self.counts)
        elif topic == STROKES and self.classes.removed:
            self._restore_soon.start()

    def _restore_undone(self) -> None:
        """Undo brings a class back on one layer. The other images follow, closed ones too."""
        own = [i.strokes for i in self._project.images if i.strokes and i.classes is None]
        for class_id in self.classes.removed.keys() & {c for s in own for c in s.counts()}:
            self._restore(class_id)

    def _free_id(self, taken: Collection[int]) -> int:
        """Not that of a removed class, whose strokes undo may yet bring back."""
        return next(i for i in count(1) if i not in taken and i not in self.classes.removed)

    def _add(self) -> None:
        if len(self.list.ids) >= MAX_CLASSES:
            raise InputError(f"A model has at most {MAX_CLASSES} classes.")
        self._ready_to_paint()
        class_id = self._free_id(self.list.ids)
        names = self.classes.only([*self.list.ids, class_id]).names
        self._project.set_classes(replace(self.classes, names=names))
        self.paint_with(class_id)
        self.list.edit_name(class_id)
        self.remarked.emit("Type a name for the new class, and paint a few strokes on it.")

    def _rename(self) -> None:
        self.list.edit_name(self._selected())

    def _remove(self) -> None:
        class_id = self._selected()
        name = self.classes.name(class_id)
        self._host.workspace.strokes.read_all()
        self.counts.pop(class_id, None)
        self._project.remove_class(class_id)
        self.paint_with(self.list.ids[0])
        self.remarked.emit(f"Removed '{name}'. Ctrl+Z, or Advanced > Restore class, undoes that.")

    def _selected(self) -> int:
        if self.list.selected is None:
            raise InputError("Click a class in the list first.")
        return self.list.selected
