"""What a run is made of: the folders, the method and the options, kept in the project."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, LineEdit, PushButton
from psygnal import Signal
from qtpy.QtWidgets import QFileDialog

from ...batch.methods import Method, model_method
from ...batch.options import BatchOptions
from ...batch.run import completed, project_method
from ...errors import InputError
from ...model import Model
from ...project.project import Project
from ...project.review import Review
from ..base import BaseWidget
from ..controls import Choice, column, labelled

# Reads a dock's form, and returns a function that gives its method in the background.
Prepare = Callable[[], Callable[[], Model | Method]]

_RESULTS_FOLDER = "chromaseg-results"
_PAINTED = "The painted model"


class Setup:
    folders_changed = Signal()

    def __init__(self, host: BaseWidget) -> None:
        self._host, self._project = host, host.project
        self._methods: dict[str, Prepare | None] = {_PAINTED: None}
        self.images = LineEdit(tooltip="A folder of images. Its subfolders are searched too.")
        self.images.native.setPlaceholderText("Choose a folder")
        self.results = LineEdit(tooltip="The folder for the results, by default among the images")
        self.results.native.setPlaceholderText(_RESULTS_FOLDER)
        self.method = Choice(tooltip="Each dock's Next: Folder button adds its method here")
        self.method.offer([(_PAINTED, _PAINTED)], _PAINTED)
        self.pattern = LineEdit(
            tooltip="Joins a file per channel, plane or time into one image, as in *_w{C}.tif"
        )
        self.same_size = CheckBox(
            value=True,
            text="My typed pixel size holds for all",
            tooltip="It holds for every image whose file states no size, or the same wrong one",
        )
        self.outlines = Choice(tooltip="Also write each image's objects and regions as outlines")
        formats = [("None", None), ("ImageJ ROIs", "roi"), ("QuPath GeoJSON", "geojson")]
        self.outlines.offer(formats, None)
        self.probabilities = CheckBox(text="Also write probabilities")
        self.uncertainty = CheckBox(text="Also write uncertainty")
        self.bit_depth = Choice(tooltip="How many bits the camera really used")
        self.images_row = labelled("Images", self.images, self._browse_button(self.images))
        self.bit_depth_row = labelled("Bit depth", self.bit_depth)
        self.bit_depth_row.native.hide()
        self.form = column(
            labelled("Method", self.method),
            labelled("Results", self.results, self._browse_button(self.results)),
            labelled("File pattern", self.pattern),
            self.same_size,
            labelled("Outlines", self.outlines),
            self.probabilities,
            self.uncertainty,
        )
        self.form.native.layout().addStretch()
        for line in (self.images, self.results):
            line.native.editingFinished.connect(self.folders_changed.emit)
        self.bit_depth.changed.connect(self._project.set_bit_depth)

    def use(self, title: str, prepare: Prepare | None) -> None:
        title = title if prepare else _PAINTED
        self._methods[title] = prepare
        self.method.offer([(name, name) for name in self._methods], title)

    def folders(self) -> tuple[Path, Path]:
        """That of the images, and that of the results."""
        if not self.images.value.strip():
            raise InputError("Choose the folder that holds the images.")
        images = Path(self.images.value.strip()).expanduser()
        if not images.is_dir():
            raise InputError(f"{images}: there is no such folder. Check the path.")
        images = images.resolve()
        return images, images / Path(self.results.value.strip() or _RESULTS_FOLDER).expanduser()

    def read_project(self) -> None:
        review = self._project.get(Review)
        if review.images:
            self.images.value = str(review.images)
            is_usual = review.results in (None, review.images / _RESULTS_FOLDER)
            self.results.value = "" if is_usual else str(review.results)
        self.pattern.value = review.pattern or ""
        self.same_size.value = review.shares_pixel_size
        self.probabilities.value, self.uncertainty.value = review.probabilities, review.uncertainty
        self.outlines.value = review.outlines
        self.show_pattern()

    def show_pattern(self) -> None:
        found = completed(BatchOptions(), self._project).pattern
        self.pattern.native.setPlaceholderText(found or "Each file is an image")

    def write_project(self) -> None:
        images, results = self.folders()
        self.change(
            images=images,
            results=results,
            pattern=self.pattern.value.strip() or None,
            shares_pixel_size=self.same_size.value,
            outlines=self.outlines.value,
            probabilities=self.probabilities.value,
            uncertainty=self.uncertainty.value,
        )

    def change(self, **fields: Any) -> None:
        before = self._project.get(Review)
        if (after := replace(before, **fields)) != before:
            self._project.put(after)

    def ask_bit_depth(self, choices: dict[str, int]) -> None:
        if choices:
            self.bit_depth.offer(list(choices.items()), self._project.bit_depth)
            self.bit_depth_row.native.show()

    def prepared(self, project: Project) -> Callable[[], Method]:
        """For the background: the chosen method. `project` is a snapshot, which may be trained."""
        prepare = self._methods[self.method.value]
        if prepare is None:
            return lambda: project_method(project)
        make = prepare()
        return lambda: model_method(made) if isinstance(made := make(), Model) else made

    def _browse_button(self, line: LineEdit) -> PushButton:
        def browse() -> None:
            start = line.value or self.images.value
            if path := QFileDialog.getExistingDirectory(self._host.native, line.tooltip, start):
                line.value = path
                self.folders_changed.emit()

        return self._host.button("…", browse, "Choose the folder")
