"""Thumbnails of a run's images. Only those in view are read and drawn."""

from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPixmap
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ...batch.results import CORRECTED, FAILED, Result
from ...batch.tables import main_number
from ...project.review import ACCEPTED, EXCLUDED, UNREVIEWED

_PICTURE = QSize(134, 100)
_TEXT_LINES = 4
_FILL_OF_LINES = 0.8  # wrapping leaves the rest empty
_PADDING = 3
_HELD_PICTURES = 512
_HIGH_DOUBT = 0.5
_GOOD, _BAD, _PLAIN = QColor("#1d7a46"), QColor("#c2500f"), QColor(40, 44, 52, 220)
_SELECTED = QColor(70, 140, 240, 130)
_BADGES = {ACCEPTED: _GOOD, CORRECTED: _GOOD, FAILED: _BAD}


class ThumbnailGrid(QListView):
    chosen = Signal(object)  # a Result

    def __init__(self) -> None:
        super().__init__()
        self._is_filling = False
        self._model = _ResultList(self)
        self.setModel(self._model)
        self.setItemDelegate(_Card(self))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListView { padding: 0 }")
        self.setMinimumHeight(_PICTURE.height() + 5 * self.fontMetrics().height())
        self.clicked.connect(self._choose)

    @property
    def results(self) -> list[Result]:
        return self._model.results

    @property
    def current(self) -> Result | None:
        index = self.currentIndex()
        return self.results[index.row()] if index.isValid() else None

    def show_results(self, results: list[Result]) -> None:
        """List them in this order. The current image and the scroll position stay."""
        if results != self.results and (bar := self.verticalScrollBar()):
            current, position = self.current, bar.value()
            self._is_filling = True
            self._model.replace(results)
            rows = (i for i, r in enumerate(results) if current and r.image == current.image)
            self.setCurrentIndex(self._model.index(next(rows, -1)))
            self.executeDelayedItemsLayout()
            bar.setValue(position)
            self._is_filling = False
        self.redraw()

    def redraw(self) -> None:
        if viewport := self.viewport():
            viewport.update()

    def step(self, by: int) -> bool:
        """Go to the next or the previous image, if there is one."""
        row = self.currentIndex().row() + by
        if is_there := 0 <= row < len(self.results):
            self.setCurrentIndex(self._model.index(row))
        return is_there

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_filling:
            self._choose(current)

    def focusInEvent(self, event: Any) -> None:
        """Qt would make the first image current, and so open it."""

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.results[index.row()])


def summary_of(result: Result) -> str:
    return ". ".join(filter(None, [main_number(result), _reason(result)]))


def _reason(result: Result) -> str:
    """The user's own judgement of a mask ends the doubt about it."""
    reason = "" if result.state in (ACCEPTED, CORRECTED) else result.reason
    return reason[:1].upper() + reason[1:]


def _caption(result: Result) -> str:
    return result.name.removesuffix(result.image.path.suffix)


class _ResultList(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.results: list[Result] = []

    def replace(self, results: list[Result]) -> None:
        self.beginResetModel()
        self.results = results
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.results)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        result = self.results[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<b>{escape(result.name)}</b><br>{escape(summary_of(result))}"
        return result.name if role == Qt.ItemDataRole.DisplayRole else None


class _Card(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        text = _TEXT_LINES * option.fontMetrics.height()
        return _PICTURE + QSize(2 * _PADDING, 2 * _PADDING + text)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:  # type: ignore[override]
        result: Result = index.model().results[index.row()]
        metrics, box = option.fontMetrics, option.rect.adjusted(*[_PADDING] * 2, *[-_PADDING] * 2)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, _SELECTED)
        frame = QRect(box.topLeft(), _PICTURE)
        painter.fillRect(frame, QColor(0, 0, 0, 70))
        if result.record and not result.failure:
            picture = _picture(result.thumbnail_path, result.record.fingerprint)
            place = picture.rect()
            place.moveCenter(frame.center())
            painter.setOpacity(0.3 if result.state == EXCLUDED else 1)
            painter.drawPixmap(place, picture)
            painter.setOpacity(1)
        text, colour = _badge(result)
        if text:
            badge = QRect(
                box.left(), box.top(), metrics.horizontalAdvance(text) + 8, metrics.height()
            )
            painter.fillRect(badge, colour)
            painter.setPen(QColor("white"))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(option.palette.text().color())
        box.setTop(frame.bottom() + 1)
        name = metrics.elidedText(_caption(result), Qt.TextElideMode.ElideMiddle, box.width())
        painter.drawText(box, 0, name)
        box.setTop(box.top() + metrics.height())
        painter.setOpacity(0.75)
        room = int(_FILL_OF_LINES * (_TEXT_LINES - 1) * box.width())
        words = metrics.elidedText(summary_of(result), Qt.TextElideMode.ElideRight, room)
        painter.drawText(box, Qt.TextFlag.TextWordWrap, words)
        painter.restore()


def _badge(result: Result) -> tuple[str, QColor]:
    if result.state != UNREVIEWED:
        return result.state, _BADGES.get(result.state, _PLAIN)
    if result.doubt is None:
        return "", _PLAIN
    return f"doubt {result.doubt:.2f}", _BAD if result.doubt >= _HIGH_DOUBT else _PLAIN


@lru_cache(_HELD_PICTURES)
def _picture(path: Path, fingerprint: str) -> QPixmap:
    picture = QPixmap()
    picture.loadFromData(path.read_bytes() if path.exists() else b"")
    how = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return picture if picture.isNull() else picture.scaled(_PICTURE, *how)
