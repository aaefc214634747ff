"""A palette as a grid of buttons, each with its colour's number, share and class."""

import html
from collections.abc import Sequence
from functools import partial

from qtpy.QtCore import QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

_COLUMNS = 5
_HEIGHT = 30
_FRAME = 4  # pixels, in the colour of the class


class Swatch(QAbstractButton):
    def __init__(self, number: int, colour: str) -> None:
        super().__init__()
        self.number, self.colour = number, colour
        self.class_colour: str | None = None
        self.setText(str(number))
        self.setAccessibleName(f"Colour {number}")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(2 * _HEIGHT, _HEIGHT)

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        painter, colour = QPainter(self), QColor(self.colour)
        painter.fillRect(self.rect(), QColor(self.class_colour or "gray"))
        painter.fillRect(self._inside(_FRAME if self.class_colour else 1), colour)
        brightness = 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF()
        painter.setPen(QColor("black" if brightness > 0.5 else "white"))
        font = painter.font()
        font.setPixelSize(11)
        font.setUnderline(self.hasFocus())
        painter.setFont(font)
        painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.text())

    def _inside(self, margin: int) -> QRect:
        return self.rect().adjusted(margin, margin, -margin, -margin)


class Swatches(QWidget):
    clicked = Signal(int)  # a row of the palette

    def __init__(self) -> None:
        super().__init__()
        self.buttons: list[Swatch] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        for column in range(_COLUMNS):
            self._grid.setColumnStretch(column, 1)

    def show_colours(self, colours: Sequence[str]) -> None:
        for button in self.buttons:
            button.setParent(None)
        self.buttons = [Swatch(number, colour) for number, colour in enumerate(colours, 1)]
        for index, button in enumerate(self.buttons):
            button.clicked.connect(partial(self._on_clicked, index))
            self._grid.addWidget(button, *divmod(index, _COLUMNS))

    def show_shares(self, shares: Sequence[float]) -> None:
        for button, share in zip(self.buttons, shares, strict=True):
            button.setText(percentage(share))

    def show_classes(self, names: Sequence[str], colours: Sequence[str | None]) -> None:
        for button, name, colour in zip(self.buttons, names, colours, strict=True):
            button.class_colour = colour
            button.setToolTip(f"<qt>Colour {button.number}: {html.escape(name)}</qt>")
            button.update()

    def _on_clicked(self, index: int, _checked: bool = False) -> None:
        self.clicked.emit(index)


def percentage(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
