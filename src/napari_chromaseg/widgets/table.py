"""A sortable view of a data frame, and the buttons that copy and save tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from magicgui.widgets import PushButton
from qtpy.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QClipboard
from qtpy.QtWidgets import QApplication, QFileDialog, QHeaderView, QScrollBar, QTableView

from ..evaluation.wording import heading, shown
from ..io.tables import as_text, write_csv
from .base import BaseWidget
from .controls import shortened

ROW_NAME_LENGTH = 20  # characters, so that the figures stay in view
_MEANINGS = {
    "auma": "Absolute error of the measure (area, unless named): |reference – prediction|",
    "ruma": "Relative error: AUMA divided by the reference's value",
    "iou": "Overlap divided by union: 1 is perfect",
    "dice": "Twice the overlap divided by the sum of both areas: 1 is perfect",
    "precision": "The share of the predicted pixels that is right",
    "recall": "The share of the reference's pixels that was found",
    "f1": "Agreement on objects: 2 × found / (2 × found + missed + extra)",
    "split": "Reference objects that were cut into several",
    "merged": "Predicted objects that join several",
    "boundary": "How much of both outlines lies close to the other: 1 is perfect",
    "hausdorff": "95% of each outline lies within this distance of the other",
    "undefined": "Values that could not be computed, and are left out of the means",
}


class Table(QTableView):
    """The index names the rows, and stays in view while the columns scroll."""

    chosen = Signal(int)  # a row that the user picked, counted in the frame as it was given
    sorted_by = Signal(str)

    def __init__(self, most_rows: int) -> None:
        super().__init__()
        self._most_rows = most_rows
        self._model = _Model(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setWordWrap(False)
        self.setStyleSheet(
            "QHeaderView::section { padding: 1px 4px }"
            "QTableView::item:selected { background: #2f6fd0; color: white }"
        )
        self._columns = cast(QHeaderView, self.horizontalHeader())
        self._rows = cast(QHeaderView, self.verticalHeader())
        self._selection = cast(QItemSelectionModel, self.selectionModel())
        self._rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._rows.setMinimumSectionSize(0)
        self._rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self._columns.setResizeContentsPrecision(50)
        self._columns.sectionClicked.connect(self._on_heading_clicked)
        self._is_quiet = False
        self._selection.selectionChanged.connect(self._on_selection)

    @property
    def frame(self) -> pd.DataFrame:
        """The rows in the order in which they are shown."""
        return self._model.frame.iloc[self._model.order]

    def fill(self, frame: pd.DataFrame, is_volume: bool = False) -> None:
        self._model.load(frame, is_volume)
        self._fit()

    def sort(self, column: str, descending: bool) -> None:
        """Undefined values go last either way. The chosen row stays chosen."""
        selected = [self._model.order[i.row()] for i in self._selection.selectedRows()]
        self._model.order_by(column, descending)
        self._fit()
        for position in selected:
            self.choose(position)
        self.sorted_by.emit(column)

    def choose(self, position: int) -> None:
        """Highlight a row, with no `chosen` signal."""
        self._is_quiet = True
        self.selectRow(int(np.flatnonzero(self._model.order == position)[0]))
        self._is_quiet = False

    def _on_heading_clicked(self, section: int) -> None:
        column = self._model.frame.columns[section]
        self.sort(column, self._model.sorting != (column, True))

    def _on_selection(self) -> None:
        if not self._is_quiet and (rows := self._selection.selectedRows()):
            self.chosen.emit(int(self._model.order[rows[0].row()]))

    def _fit(self) -> None:
        self.resizeColumnsToContents()
        rows = min(len(self._model.frame), self._most_rows) * self._rows.defaultSectionSize()
        bars = (
            self._columns.sizeHint().height()
            + cast(QScrollBar, self.horizontalScrollBar()).sizeHint().height()
        )
        self.setFixedHeight(rows + bars + 2 * self.frameWidth() + 2)


def export_buttons(
    host: BaseWidget, table: Callable[[], tuple[str, pd.DataFrame]]
) -> tuple[PushButton, PushButton]:
    """Copy and Save for whatever `table` returns: a name for the file, and the rows."""

    def copy() -> None:
        text = as_text(table()[1], "\t")
        cast(QClipboard, QApplication.clipboard()).setText(text)
        host.status.say("Copied. Paste the table into a spreadsheet.")

    def save() -> None:
        name, frame = table()
        path, _ = QFileDialog.getSaveFileName(
            host.native, "Save the table", f"{name}.csv", "CSV (*.csv)"
        )
        if path:
            write_csv(frame, path)
            host.status.say(f"Saved {Path(path).name}.")

    return (
        host.button("Copy", copy, "Copy the table, to paste into a spreadsheet"),
        host.button("Save CSV…", save, "Save the table with all its digits"),
    )


class _Model(QAbstractTableModel):
    def __init__(self, parent: Table) -> None:
        super().__init__(parent)
        self.load(pd.DataFrame(), False)

    def load(self, frame: pd.DataFrame, is_volume: bool) -> None:
        self.beginResetModel()
        self.frame, self.order, self._is_volume = frame, np.arange(len(frame)), is_volume
        self.sorting: tuple[str, bool] | None = None
        self.endResetModel()

    def order_by(self, column: str, descending: bool) -> None:
        self.beginResetModel()
        values = self.frame[column].reset_index(drop=True)
        self.order = values.sort_values(ascending=not descending, kind="stable").index.to_numpy()
        self.sorting = (column, descending)
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return self.frame.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            value = self.frame.iat[self.order[index.row()], index.column()]
            return shown(value, self.frame.columns[index.column()])
        return Qt.AlignmentFlag.AlignCenter if role == Qt.ItemDataRole.TextAlignmentRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            if role != Qt.ItemDataRole.DisplayRole or section >= len(self.frame):
                return None
            return shortened(str(self.frame.index[self.order[section]]), ROW_NAME_LENGTH)
        if section >= self.frame.shape[1]:
            return None
        column = self.frame.columns[section]
        if role == Qt.ItemDataRole.DisplayRole:
            arrow = {(column, True): "▾", (column, False): "▴"}.get(self.sorting or ("", False), "")
            return heading(column, self._is_volume) + arrow
        return _MEANINGS.get(column.split("_")[0]) if role == Qt.ItemDataRole.ToolTipRole else None
