"""The list of classes: click one to paint with it."""

from collections.abc import Mapping

from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QMouseEvent, QPixmap
from qtpy.QtWidgets import (
    QAbstractItemDelegate,
    QColorDialog,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
)

from ...project.classes import Classes
from ..controls import ROW_HEIGHT, fit_rows

_COLUMNS = _COLOUR, _NAME, _SHARE, _COUNT = range(4)


class ClassList(QTableWidget):
    chosen = Signal(int)
    renamed = Signal(int, str)
    recoloured = Signal(int, str)

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self._classes = Classes({})
        self._shares: Mapping[int, float] = {}
        self.setToolTip(
            "Click a class to paint with it. Double-click to change its name or colour."
        )
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # napari's painting keys keep working
        columns, rows = self.horizontalHeader(), self.verticalHeader()
        assert columns is not None and rows is not None
        for header in (columns, rows):
            header.hide()
            header.setMinimumSectionSize(0)
        rows.setDefaultSectionSize(ROW_HEIGHT)
        columns.resizeSection(_COLOUR, ROW_HEIGHT + 2)
        columns.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        for column, widest in ((_SHARE, "100.0%    "), (_COUNT, "000,000 painted   ")):
            columns.resizeSection(column, self.fontMetrics().horizontalAdvance(widest))
        self.cellClicked.connect(lambda row, _: self.chosen.emit(self.ids[row]))
        self.cellDoubleClicked.connect(self._on_double_click)
        self.itemChanged.connect(self._on_name_edited)

    @property
    def ids(self) -> list[int]:
        return list(self._classes.names)

    @property
    def selected(self) -> int | None:
        return next((self.ids[index.row()] for index in self.selectedIndexes()), None)

    def show_classes(self, classes: Classes, counts: Mapping[int, int]) -> None:
        """Change only what differs, so that a name that is being typed is not lost."""
        before, self._classes = self._classes, classes
        with QSignalBlocker(self):
            if list(before.names) != self.ids:
                self._make_rows()
            for row, (class_id, name) in enumerate(classes.names.items()):
                count = counts.get(class_id)
                self._cell(row, _NAME).setText(name)
                self._cell(row, _COUNT).setText(f"{count:,} painted" if count else "not painted")
                if classes != before:
                    self._cell(row, _COLOUR).setIcon(_swatch(classes.colour(class_id)))
        self.show_shares(self._shares)

    def show_shares(self, shares: Mapping[int, float]) -> None:
        """Each class's share of the mask. With none, the column is empty."""
        self._shares = shares
        with QSignalBlocker(self):
            for row, class_id in enumerate(self.ids):
                self._cell(row, _SHARE).setText(f"{shares.get(class_id, 0):.1%}" if shares else "")

    def select(self, class_id: int | None) -> None:
        if class_id in self.ids:
            self.selectRow(self.ids.index(class_id))
        else:
            self.clearSelection()

    def edit_name(self, class_id: int) -> None:
        self.editItem(self._cell(self.ids.index(class_id), _NAME))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """The list takes no focus, so Qt would leave a name open and ignore the click."""
        for editor in self.findChildren(QLineEdit):
            if editor.isVisible():
                self.commitData(editor)
                self.closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)
        super().mousePressEvent(event)

    def _make_rows(self) -> None:
        bold = self.font()
        bold.setBold(True)
        self.setRowCount(0)
        self.setRowCount(len(self.ids))
        for row, class_id in enumerate(self.ids):
            for column in _COLUMNS:
                item = QTableWidgetItem()
                if column != _NAME:
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.setItem(row, column, item)
            self._cell(row, _COLOUR).setToolTip(f"Label {class_id}. Double-click to recolour.")
            self._cell(row, _SHARE).setToolTip("Its share of this image, by the mask")
            self._cell(row, _SHARE).setFont(bold)
            self._cell(row, _COUNT).setToolTip("How many pixels of it you have painted")
            for column in (_SHARE, _COUNT):
                self._cell(row, column).setTextAlignment(
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
        fit_rows(self, len(self.ids))

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        item = self.item(row, column)
        assert item is not None
        return item

    def _on_name_edited(self, item: QTableWidgetItem) -> None:
        class_id = self.ids[item.row()]
        self.renamed.emit(class_id, item.text().strip() or self._classes.name(class_id))

    def _on_double_click(self, row: int, column: int) -> None:
        if column == _COLOUR:
            class_id = self.ids[row]
            colour = QColorDialog.getColor(QColor(self._classes.colour(class_id)), self)
            if colour.isValid():
                self.recoloured.emit(class_id, colour.name())


def _swatch(colour: str) -> QIcon:
    square = QPixmap(14, 14)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # or Qt tints it
    return icon
