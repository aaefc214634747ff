"""Apply to folder: the command line's batch run, from a widget."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, LineEdit
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QTableWidget, QTableWidgetItem

from ...batch.run import BatchOptions, BatchReport, Method, run_batch, segment_files
from ...batch.tables import area_rows
from ...errors import InputError
from ...model import Model
from ..base import BaseWidget
from ..controls import ROW_HEIGHT, Folded, fit_rows, labelled, note, row
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from ..layers.origins import file_info, origin_of
from ..layers.source import Source

_RESULTS_FOLDER = "chromaseg-results"
_MOST_SHOWN = 200  # rows; the CSV file has all


class FolderPanel(Folded):
    """`prepare` reads the form, and returns a function that gives the model in the background."""

    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        prepare: Callable[[], Callable[[], Model | Method]],
    ) -> None:
        self._host, self._picker, self._prepare = host, picker, prepare
        self._runner = host.status.follow(JobRunner())
        self.images = LineEdit(tooltip="A folder of PNG, JPEG, BMP, TIFF or OME-Zarr images")
        self.results = LineEdit(tooltip="The folder for the results, by default inside the first")
        self.results.native.setPlaceholderText(_RESULTS_FOLDER)
        self.same_size = CheckBox(
            value=True,
            text="All have this image's pixel size",
            tooltip="Use the pixel size that you gave this image, whatever the files say",
        )
        self.table = QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.hide()
        self.summary = note()
        self.summary.hide()
        super().__init__(
            "Apply to folder",
            labelled("Images", self.images, self._browse_button(self.images)),
            labelled("Results", self.results, self._browse_button(self.results)),
            self.same_size,
            row(
                host.button("Run on folder", self.run, "Finished images are not done again"),
                host.button("Show results", self._show_folder, "Open the folder of results"),
            ),
            self.summary,
            self.table,
        )
        self.toggle.changed.connect(self._follow_image)
        picker.source_changed.connect(self._follow_image)
        self._follow_image()

    def run(self) -> None:
        images, results = self._folders()
        options = _options(self._picker.source, self.same_size.value)
        method = self._prepare()

        def work() -> BatchReport:
            ready = method()
            if isinstance(ready, Model):
                return segment_files(ready, images, results, **options)
            return run_batch(ready, images, results, BatchOptions(**options))

        self._host.status.say(f"Working on the images in {images.name}…")
        self._runner.start(work, lambda report: self._show_report(report, results))

    def _folders(self) -> tuple[Path, Path]:
        if not self.images.value.strip():
            raise InputError("Choose the folder that holds the images.")
        images = Path(self.images.value.strip()).expanduser()
        if not images.is_dir():
            raise InputError(f"{images}: there is no such folder. Check the path.")
        return images, images / Path(self.results.value.strip() or _RESULTS_FOLDER).expanduser()

    def _browse_button(self, line: LineEdit) -> Any:
        def browse() -> None:
            start = line.value or self.images.value
            if path := QFileDialog.getExistingDirectory(self.native, line.tooltip, start):
                line.value = path

        return self._host.button("…", browse, "Choose the folder")

    def _follow_image(self) -> None:
        source = self._picker.source
        origin = source and origin_of(source.layer)
        if origin and origin.path and not self.images.value:
            self.images.value = str(Path(origin.path).parent)
        self.same_size.visible = "spacing" in _options(source, True)

    def _show_folder(self) -> None:
        results = self._folders()[1]
        if not results.is_dir():
            raise InputError("There are no results yet. Click Run on folder.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(results)))

    def _show_report(self, report: BatchReport, results: Path) -> None:
        lines = [f"{path.name}: {cause}" for path, cause in report.failed.items()][:_MOST_SHOWN]
        lines += [f"A file that was in the way is now {path.name}." for path in report.backups]
        self.summary.value, self.summary.visible = "\n".join(lines), bool(lines)
        self._show_areas(area_rows(report.results))
        finished = len(report.done) + len(report.skipped)
        tables = "".join(f", with {path.name}" for path in report.files[:1])
        text = f"{finished} of {len(report.outputs)} images are done, in {results.name}{tables}."
        if report.failed:
            self._host.status.warn(f"{text} Those that failed are listed under Apply to folder.")
        else:
            self._host.status.say(text)
        self._host.reveal(self)

    def _show_areas(self, rows: list[dict[str, Any]]) -> None:
        """A line per image and frame, and a column per class."""
        lines: dict[tuple[Any, ...], dict[tuple[int, str], QTableWidgetItem]] = {}
        for area in rows:
            place = (area["image"], *(area[key] for key in ("position", "time") if key in area))
            if place in lines or len(lines) < _MOST_SHOWN:
                lines.setdefault(place, {})[area["class"], area["name"]] = _cell(area)
        shown = list(lines.items())
        columns = sorted({column for _, line in shown for column in line})
        table = self.table
        table.clear()
        table.setRowCount(len(shown))
        table.setColumnCount(len(columns))
        table.setHorizontalHeaderLabels([name for _, name in columns])
        table.setVerticalHeaderLabels([" ".join(map(str, place))[-18:] for place, _ in shown])
        for y, (_, line) in enumerate(shown):
            table.setRowHeight(y, ROW_HEIGHT)
            for x, column in enumerate(columns):
                table.setItem(y, x, line.get(column))
        fit_rows(table, len(shown), extra=2)
        table.resizeColumnsToContents()
        table.setVisible(bool(shown))


def _cell(area: dict[str, Any]) -> QTableWidgetItem:
    size = f"{area['area']:,.0f}" if area["area"] >= 1000 else f"{area['area']:.4g}"
    cell = QTableWidgetItem(f"{size} {area['unit'].replace('pixels', 'px')}")
    cell.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    if area["fraction"] is not None:
        cell.setToolTip(f"{area['fraction']:.1%} of the image")
    return cell


def _options(source: Source | None, same_size: bool) -> dict[str, Any]:
    """What the user told the widget about this image, and its file did not."""
    if source is None:
        return {}
    info = file_info(source.layer)
    options: dict[str, Any] = {"level": source.level}
    if info and len(source.layers) == 1 and _effect(source.axes) != _effect(info.axes or ""):
        options["axes"] = source.axes
    stated = (info.spacing, info.unit) if info else (None, None)
    if same_size and source.spacing and (source.spacing, source.unit) != stated:
        options |= {"spacing": source.image().spacing, "unit": source.unit}
    return options


def _effect(axes: str) -> str:
    """Flat images need no telling, and a folder may mix RGB and RGBA ones."""
    return "" if axes in ("YX", "YXC", "YXS") else axes
