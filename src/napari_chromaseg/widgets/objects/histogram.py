"""A histogram with two limits to drag, and a mark for the selected object."""

import numpy as np
from napari.utils.colormaps import ensure_colormap
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from ...evaluation.wording import shown
from .colours import SCALE, SELECTED

_BINS = 40
_SIDE, _FOOT, _HEIGHT, _GRIP = 8, 16, 96, 8  # pixels
_BAR, _OUTSIDE, _HANDLE = QColor(70, 140, 240), QColor(128, 128, 128, 90), QColor(255, 190, 40)


class Histogram(QWidget):
    """Painted by Qt itself, since a plotting library would take longer than a click may."""

    limits_dragged = Signal(object, object)  # None at an end is no limit
    picked = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(_HEIGHT)
        self.setMouseTracking(True)
        self.setToolTip("Drag the limits to leave objects out. Click a bar to go to an object.")
        self.limits: list[float | None] = [None, None]
        self._counts, self._edges = np.histogram([], _BINS)
        self._colour_range: tuple[float, float] | None = None
        self._mark: float | None = None
        self._dragged: int | None = None

    def plot(
        self,
        values: np.ndarray,
        limits: tuple[float | None, float | None],
        colour_range: tuple[float, float] | None,
    ) -> None:
        self._counts, self._edges = np.histogram(values[np.isfinite(values)], _BINS)
        self._colour_range = colour_range
        if self._dragged is None:
            self.limits = list(limits)
        self.update()

    def mark(self, value: float | None) -> None:
        self._mark = value if value is not None and np.isfinite(value) else None
        self.update()

    def x_of(self, value: float) -> float:
        return float(np.interp(value, self._edges[[0, -1]], (_SIDE, self.width() - _SIDE)))

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        painter, base, (left, right) = QPainter(self), _HEIGHT - _FOOT, self._handles
        middles = (self._edges[1:] + self._edges[:-1]) / 2
        colours = [_BAR] * _BINS
        if self._colour_range:
            shades = ensure_colormap(SCALE).map(np.interp(middles, self._colour_range, (0, 1)))
            colours = [QColor.fromRgbF(*map(float, shade)) for shade in shades]
        heights = np.ceil(self._counts / max(self._counts.max(), 1) * (base - 4))
        for bar, height in enumerate(heights.tolist()):
            start, stop = map(self.x_of, self._edges[bar : bar + 2])
            colour = colours[bar] if left <= (start + stop) / 2 <= right else _OUTSIDE
            painter.fillRect(QRectF(start, base - height, stop - start - 1, height), colour)
        foot = QRectF(0, base, self.width(), _FOOT)
        painter.drawText(foot, Qt.AlignmentFlag.AlignLeft, shown(self._edges[0]))
        painter.drawText(foot, Qt.AlignmentFlag.AlignRight, shown(self._edges[-1]))
        for x in (left, right):
            painter.fillRect(QRectF(x - 1, 0, 2, base), _HANDLE)
            painter.fillRect(QRectF(x - 4, base / 2 - 9, 8, 18), _HANDLE)
        if self._mark is not None:
            painter.setPen(QPen(QColor(SELECTED), 2))
            painter.drawLine(
                QPointF(self.x_of(self._mark), 0), QPointF(self.x_of(self._mark), base)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:  # type: ignore[override]
        self._dragged = self._handle_at(event.position().x())
        if self._dragged is None:
            self.picked.emit(self._value_at(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:  # type: ignore[override]
        x = event.position().x()
        if self._dragged is None:
            is_near = self._handle_at(x) is not None
            self.setCursor(Qt.CursorShape.SplitHCursor if is_near else Qt.CursorShape.ArrowCursor)
            return
        left, right = self._handles
        x = max(x, left) if self._dragged else min(x, right)
        is_at_end = x >= self.width() - _SIDE if self._dragged else x <= _SIDE
        self.limits[self._dragged] = None if is_at_end else float(f"{self._value_at(x):.4g}")
        self.update()
        self.limits_dragged.emit(*self.limits)

    def mouseReleaseEvent(self, _event: QMouseEvent | None) -> None:
        self._dragged = None

    @property
    def _handles(self) -> list[float]:
        ends = zip(self.limits, self._edges[[0, -1]], strict=True)
        return [self.x_of(end if limit is None else limit) for limit, end in ends]

    def _handle_at(self, x: float) -> int | None:
        left, right = self._handles
        nearest = int(x > (left + right) / 2)
        return nearest if abs(x - (left, right)[nearest]) <= _GRIP else None

    def _value_at(self, x: float) -> float:
        return float(np.interp(x, (_SIDE, self.width() - _SIDE), self._edges[[0, -1]]))
