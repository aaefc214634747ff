"""The Publish tab: groups, the report, the tables and figures."""

from collections.abc import Callable, Iterator
from pathlib import Path

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog

from ...batch import reviewing
from ...batch.groups import NAME_PART, NO_GROUPS, SUBFOLDER, is_sheet, name_parts, sheet_columns
from ...batch.notices import notices
from ...batch.records import FIGURES, REPORT
from ...batch.results import Result, Results
from ...errors import InputError
from ...project.review import Review
from ..base import BaseWidget
from ..controls import Choice, column, labelled, note, row
from ..jobs import JobRunner
from .setup import Setup
from .upkeep import Upkeep

_ASK_FOR_SHEET = "?"
_MOST_NAME_PARTS = 8


class PublishTab:
    def __init__(
        self,
        host: BaseWidget,
        setup: Setup,
        upkeep: Upkeep,
        results: Callable[[], Results | None],
        current: Callable[[], Result | None],
    ) -> None:
        self._host, self._setup, self._upkeep = host, setup, upkeep
        self._results, self._current = results, current
        self._runner = host.status.follow(JobRunner())
        self.groups = Choice(tooltip="What tells treatments, plates or days apart")
        self.group_column = Choice(tooltip="The sample sheet's column to group by")
        self.style = Choice(tooltip="How a figure shows the mask")
        self.style.offer([("Outlines", False), ("Tint", True)], False)
        self.notices = note()
        self._column_row = labelled("Column", self.group_column)
        self.form = column(
            labelled("Groups", self.groups),
            self._column_row,
            row(
                host.button(
                    "Open report", self._open_report, "Plots, overlays and methods", main=True
                ),
                host.button("Show tables", self._show_folder, "Open the folder of results"),
            ),
            labelled(
                "Figure",
                self.style,
                host.button("Export…", self._ask_and_export, "The image that is chosen in Review"),
            ),
            self.notices,
        )
        self.form.native.layout().addStretch()
        self.groups.changed.connect(self._on_groups_chosen)
        self.group_column.changed.connect(self._on_groups_chosen)
        self.refresh(None)

    def refresh(self, results: Results | None) -> None:
        review = self._host.project.get(Review)
        source = results.options if results else review
        rule = str(source.groups or SUBFOLDER)
        parts = name_parts(results.images[0].image) if results and results.images else []
        choices = [("By subfolder", SUBFOLDER), ("None", NO_GROUPS)]
        for number, part in enumerate(parts[:_MOST_NAME_PARTS], 1):
            choices.append((f"By part {number} of the name ({part})", f"{NAME_PART}{number}"))
        if rule not in dict(map(reversed, choices)):  # type: ignore[arg-type]
            choices.append((Path(rule).name, rule))
        self.groups.offer([*choices, ("From a sample sheet…", _ASK_FOR_SHEET)], rule)
        columns = sheet_columns([r.labels for r in results.images]) if results else []
        chosen = source.group_column if source.group_column in columns else None
        self.group_column.offer([("Automatic", None), *((c, c) for c in columns)], chosen)
        self._column_row.native.setVisible(is_sheet(rule) and len(columns) > 1)
        self.notices.value = "\n\n".join(_remarks(results)) if results else ""

    def group_by(self, rule: str, group_column: str | None = None) -> None:
        groups = Path(rule).absolute() if is_sheet(rule) else rule
        if results := self._results():
            reviewing.regroup(results, groups, group_column)
            self._upkeep.refresh_soon(results, with_objects=True)
            self._upkeep.flush()
        self._setup.change(groups=groups, group_column=group_column)

    def export_figure(self, path: Path) -> None:
        from ...batch.figures import export_figure

        result, tint = self._chosen(), self.style.value

        def export() -> None:
            self._upkeep.wait_for_masks()
            export_figure(result, path, tint)

        self._runner.start(export, lambda _: self._host.status.say(f"Saved {path.name}."))

    def _chosen(self) -> Result:
        if (result := self._current()) is None:
            raise InputError("Click an image's thumbnail under Review first.")
        return result

    def _on_groups_chosen(self) -> None:
        results, rule = self._results(), self.groups.value
        is_same = results and rule == str(results.options.groups)
        if rule == _ASK_FOR_SHEET:
            dialog = ("Choose a sample sheet", self._setup.images.value, "CSV (*.csv *.txt)")
            rule = QFileDialog.getOpenFileName(self._host.native, *dialog)[0]
        if rule:
            with self._host.reporting():
                self.group_by(rule, self.group_column.value if is_same else None)
        self.refresh(results)

    def _open_report(self) -> None:
        self._open(REPORT)

    def _show_folder(self) -> None:
        self._open(".")

    def _open(self, name: str) -> None:
        """Once it is up to date."""
        if not ((results := self._results()) and results.is_finished):
            raise InputError("There are no tables and no report until a run has ended.")
        path = results.folder / name

        def show(_: None) -> None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
            self._host.status.say(f"Opened {path}.")

        self._upkeep.flush()
        self._runner.start(self._upkeep.wait, show)

    def _ask_and_export(self) -> None:
        result = self._chosen()
        folder = result.results.folder / FIGURES  # where no later run takes it for an input
        folder.mkdir(exist_ok=True)
        kinds = "Figures (*.png *.tif *.jpg *.pdf)"
        start = str(folder / f"{result.image.stem}.png")
        if name := QFileDialog.getSaveFileName(self._host.native, "Export a figure", start, kinds)[
            0
        ]:
            self.export_figure(Path(name if Path(name).suffix else f"{name}.png"))


def _remarks(results: Results) -> Iterator[str]:
    yield from notices(results)
    readings = [result.record.reading for result in results.counted if result.record]
    if readings and not any(reading["size_from"] for reading in readings):
        yield (
            "Areas are in pixels. For cm² or µm², type the pixel size under Image in the dock that "
            "you came from, and run again."
        )
