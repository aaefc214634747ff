"""Picking some of the many images in a plate or a folder."""

from collections.abc import Sequence

from qtpy.QtWidgets import QApplication, QDialog, QDialogButtonBox, QLabel, QListWidget, QVBoxLayout

from ...io.references import ImageRef

_MOST_OPENED_UNASKED = 12


def choose_images(images: Sequence[ImageRef]) -> list[ImageRef]:
    if len(images) <= _MOST_OPENED_UNASKED or QApplication.instance() is None:
        return list(images)
    dialog = QDialog(QApplication.activeWindow())
    dialog.setWindowTitle("Choose images")
    names = QListWidget()
    names.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
    names.addItems([image.relative_name for image in images])
    names.setCurrentRow(0)
    names.itemDoubleClicked.connect(dialog.accept)
    standard = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(standard.Open | standard.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(QLabel(f"Open a few of these {len(images):,} images to paint on."))
    layout.addWidget(QLabel("The Folder dock then runs all of them."))
    layout.addWidget(names)
    layout.addWidget(buttons)
    rows = sorted(index.row() for index in names.selectedIndexes()) if dialog.exec() else []
    dialog.deleteLater()
    return [images[row] for row in rows]
