"""One enlarged spot, and a key for each answer."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from magicgui.widgets import Container
from psygnal import Signal
from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QImage, QKeyEvent, QPixmap
from qtpy.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from ...batch.spot_pictures import REACHES, USUAL_REACH, SpotPicture
from ..controls import column, note, shortened

_SIDE = 280  # pixels on the screen
_KEYS = "1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Question(Container):
    answered = Signal(object)  # a class id, or None for "cannot tell"
    went_back = Signal()

    def __init__(self) -> None:
        self.picture: SpotPicture | None = None
        self._reach = USUAL_REACH
        self.counter, self.view = note(), _View()
        self._buttons = QWidget()
        self._grid = QGridLayout(self._buttons)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        super().__init__(widgets=[column(self.counter, self.view, self._buttons)], labels=False)
        self.margins = (0, 0, 0, 0)

    def offer(self, names: Mapping[int, str]) -> None:
        """A class's key is its number, where all have a single digit."""
        keys = [str(c) for c in names] if max(names) < 10 else list(_KEYS.ljust(len(names), "\0"))
        actions: list[tuple[str, list[int], Callable[[], object]]] = [
            (
                f"{key.strip(chr(0))}  {shortened(name, 16)}",
                [ord(key)],
                partial(self._answer, class_id),
            )
            for key, (class_id, name) in zip(keys, names.items(), strict=False)
        ]
        actions += [
            ("Space  Cannot tell", [Qt.Key.Key_Space], partial(self._answer, None)),
            ("←  Back", [Qt.Key.Key_Left, Qt.Key.Key_Backspace], self.went_back.emit),
            ("+  Closer", [Qt.Key.Key_Plus, Qt.Key.Key_Equal], partial(self._zoom, -1)),
            ("-  Wider", [Qt.Key.Key_Minus], partial(self._zoom, 1)),
        ]
        for old in self._buttons.findChildren(QPushButton):
            old.setParent(None)
        for place, (text, _, action) in enumerate(actions):
            button = QPushButton(text.replace("&", "&&"))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda _=False, action=action: action())
            button.clicked.connect(lambda _=False: self.view.setFocus())
            is_class = place < len(names)
            self._grid.addWidget(button, *divmod(place if is_class else place + len(names) % 2, 2))
        self.view.actions_by_key = {int(key): action for _, own, action in actions for key in own}

    def ask(self, text: str, picture: SpotPicture | None) -> None:
        """Without a picture, no answer is taken until there is one."""
        self.counter.value, self.picture = text, picture
        self._draw()

    def _answer(self, class_id: int | None) -> None:
        if self.picture is not None:
            self.answered.emit(class_id)

    def _zoom(self, step: int) -> None:
        self._reach = REACHES[int(np.clip(REACHES.index(self._reach) + step, 0, len(REACHES) - 1))]
        self._draw()

    def _draw(self) -> None:
        if self.picture is None:
            self.view.setText("Reading the image…")
            return
        pixels = self.picture.enlarged(self._reach, _SIDE).tobytes()
        image = QImage(pixels, _SIDE, _SIDE, 3 * _SIDE, QImage.Format.Format_RGB888)
        self.view.setPixmap(QPixmap.fromImage(image))


class _View(QLabel):
    """It takes its keys before napari's own shortcuts do."""

    def __init__(self) -> None:
        super().__init__()
        self.actions_by_key: dict[int, Callable[[], object]] = {}
        self.setFixedHeight(_SIDE)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def showEvent(self, _event: object) -> None:
        """Back from another tab, 1 and 2 would choose napari's eraser and brush."""
        self.setFocus()

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QKeyEvent) and (action := self.actions_by_key.get(event.key())):
            event.accept()
            if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
                action()
            return True
        return super().event(event)
