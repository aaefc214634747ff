"""What a click on the canvas does: select, delete, merge, split or mark an object."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from magicgui.widgets import Container
from qtpy.QtWidgets import QPushButton

from ...errors import InputError
from ...measurement.objects.edits import Edit
from ..base import BaseWidget, dock_around
from ..controls import row
from .census import Census
from .layer import ObjectsLayer
from .lines import LineTool

DELETE, MERGE, SPLIT, MARK = "Delete", "Merge", "Split", "Mark"

_HINTS = {
    DELETE: "Click the objects to delete.",
    MERGE: "Click one object, and then another to join it.",
    SPLIT: "Drag a line across an object, from outside it to outside it.",
    MARK: "Click a few objects of this kind. Then choose another kind, and click some of those.",
}
_CLICK_DISTANCE = 4  # pixels on the screen; a longer drag pans


class Tools(Container):
    def __init__(self, host: BaseWidget, census: Census, shown: ObjectsLayer) -> None:
        self._host, self._viewer, self._census, self._shown = host, host.viewer, census, shown
        self.tool: str | None = None  # None selects
        self.kind = ""  # that MARK gives
        self.line = LineTool(host, "cut", self._split)
        self._buttons: dict[str, QPushButton] = {}
        self._is_switching = False
        self._dock: object = None
        buttons = [self.toggle(tool, tool) for tool in (DELETE, MERGE, SPLIT)]
        undo = host.button("Undo", census.undo, "Take back the last edit or mark")
        super().__init__(widgets=[row(*buttons, undo)], labels=False)
        self.margins = (0, 0, 0, 0)
        self._viewer.layers.selection.events.active.connect(self._on_active_layer)
        census.subject_changed.connect(lambda: self.choose(None))
        self.listen(True)

    def toggle(self, text: str, tool: str) -> QPushButton:
        """The button that turns a tool on and off."""

        def switch(is_on: bool) -> None:
            with self._host.reporting():
                self.choose(tool if is_on else None)

        self._buttons[tool] = button = QPushButton(text)
        button.setCheckable(True)
        button.setToolTip(_HINTS[tool])
        button.setStyleSheet("QPushButton:checked { background: #2f6fd0; color: white }")
        button.clicked.connect(switch)
        return button

    def listen(self, is_on: bool) -> None:
        callbacks = self._viewer.mouse_drag_callbacks
        if is_on != (self._on_press in callbacks):
            (callbacks.append if is_on else callbacks.remove)(self._on_press)

    def choose(self, tool: str | None) -> None:
        layer, subject = self._shown.layer, self._census.subject
        self.tool = tool if layer is not None and self._census.found else None
        for name, button in self._buttons.items():
            button.setChecked(name == self.tool)
        self._is_switching = True
        self.line.stop()
        if self.tool and layer is not None and subject:
            self._viewer.layers.selection.active = layer  # or a brush would paint as well
            layer.mode, layer.visible = "pan_zoom", True
            self._census.select(0)
            if tool == SPLIT:
                self.line.start(subject)
            self._host.status.say(_HINTS[self.tool])
            if (dock := dock_around(self._host.native)) and dock is not self._dock:
                self._dock = dock
                dock.visibilityChanged.connect(self._on_dock_shown)
        self._is_switching = False
        if tool and not self.tool:
            raise InputError("Click Count objects first.")

    def clicked(self, world: Any) -> None:
        """Use the tool at a point of the canvas."""
        census, subject = self._census, self._census.subject
        if census.found is None or subject is None:
            return
        found = census.found
        number = found.objects.number_at(subject.position(subject.pixel(self._viewer, world)))
        if self.tool == MARK and number:  # one that was left out may be a real one
            census.edit(Edit("mark", (found.objects.heart(number),), self.kind))
        elif not found.shown[number]:
            census.select(0)
        elif self.tool == DELETE:
            census.edit(Edit("delete", (found.objects.heart(number),)))
        elif self.tool == MERGE and census.selected not in (0, number):
            hearts = tuple(map(found.objects.heart, (census.selected, number)))
            if hearts[0][0] != hearts[1][0]:
                raise InputError("Objects of different frames cannot be merged.")
            census.selected = 0
            census.edit(Edit("merge", hearts))
        else:
            census.select(number)

    def _split(self, ends: np.ndarray) -> None:
        subject, before = self._census.subject, self._census.required()
        assert subject is not None
        plane = subject.position(subject.pixel(self._viewer, self._viewer.dims.point))[:2]
        edit = Edit("split", tuple((*plane, *end) for end in np.rint(ends).astype(int).tolist()))
        if len(before.edited((*before.edits, edit)).objects.numbers) == len(before.shown):
            raise InputError(f"That line cuts no object in two. {_HINTS[SPLIT]}")
        self._census.edit(edit)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        start, world, active = np.array(event.pos), event.position, viewer.layers.selection.active
        is_free = active is None or active.mode == "pan_zoom"
        if not is_free or event.button != 1 or viewer.dims.ndisplay != 2:
            return
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - start).max() <= _CLICK_DISTANCE:
            with self._host.reporting():
                self.clicked(world)

    def _on_dock_shown(self, is_shown: bool) -> None:
        """Behind another tab, a tool would go on deleting and cutting unseen."""
        if not is_shown and self.tool and self._host.native.window().isVisible():
            self.choose(None)

    def _on_active_layer(self, event: Any) -> None:
        wanted = self.line.layer if self.tool == SPLIT else self._shown.layer
        if self.tool and not self._is_switching and event.value is not wanted:
            self.tool = None
            for button in self._buttons.values():
                button.setChecked(False)
