"""The step from a mask to counted and measured objects."""

import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox, Container, Label, SpinBox
from napari.layers import Labels, Layer

from ...defaults import SMALLEST_OBJECT
from ...errors import InputError
from ...evaluation.wording import shown
from ...measurement.grid import Grid, on_one_grid
from ...measurement.objects import Objects, find_objects
from ..base import BaseWidget
from ..controls import Choice, LayerChoice, column, labelled, note, row
from ..jobs import JobRunner
from ..layers.channels import is_input_image
from ..layers.outputs import output_of
from ..layers.source import source_of
from .camera import go_to
from .changes import Changes
from .layout import Layout
from .masks import OBJECTS_KEY, class_names, is_mask
from .table import Table, export_buttons

_ALL = "All but background"


class ObjectsPanel(Container):
    """A section for any widget. Its messages and progress go to the status line of `host`."""

    def __init__(self, host: BaseWidget) -> None:
        self._host, self._viewer = host, host.viewer
        self._jobs = host.status.follow(JobRunner())
        self._changes = Changes()
        self._changes.noticed.connect(self._outdate)
        self._found: tuple[str, pd.DataFrame, Layout, Grid] | None = None
        self.mask = LayerChoice(host.viewer, is_mask, tooltip="The mask that holds the objects")
        self.class_id = Choice(tooltip="The class to count. For another, type its number.")
        self.class_id.native.setEditable(True)
        self.class_id.native.setInsertPolicy(self.class_id.native.InsertPolicy.NoInsert)
        self.image = LayerChoice(
            host.viewer, is_input_image, nothing="None", tooltip="The image to measure intensity in"
        )
        self.smallest = SpinBox(
            value=SMALLEST_OBJECT, max=10**9, tooltip="Objects with fewer pixels are dropped"
        )
        self.fill_holes = CheckBox(value=True, text="Fill holes")
        self.split = CheckBox(
            value=True, text="Split touching", tooltip="Cut objects where their outline narrows"
        )
        self.summary, self.table = note(), Table(most_rows=6)
        self._output = column(self.summary, self.table, row(*export_buttons(host, self._export)))
        form = column(
            labelled("Mask", self.mask),
            labelled("Class", self.class_id),
            labelled("Intensity", self.image),
            labelled("Smallest", self.smallest, Label(value="pixels")),
            row(self.fill_holes, self.split),
            host.button("Find objects", self._find, "Make a layer of objects, and their table"),
            self._output,
        )
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self._output.native.hide()
        self.mask.changed.connect(self._offer_classes)
        self.table.chosen.connect(self._on_object_chosen)
        self._offer_classes()

    def suggest(self, mask: Layer | None, image: Layer | None) -> None:
        """Point the section at the layers that the user is working with."""
        if mask in self.mask.choices:
            self.mask.value = mask
        if image in self.image.choices:
            self.image.value = image
        self._offer_classes()

    def _offer_classes(self) -> None:
        names = {} if self.mask.value is None else class_names(self.mask.value)
        classes = [(f"{class_id} {name}", class_id) for class_id, name in names.items()]
        current = self.class_id.value if self.class_id.value in names else None
        self.class_id.offer([(_ALL, None), *classes], current)

    def _chosen_class(self) -> int | None:
        text = self.class_id.native.currentText().strip()
        if text in (_ALL, ""):
            return None
        if not text.split()[0].isdecimal():
            raise InputError(f"'{text}' is not a class. Choose one, or type its number.")
        return int(text.split()[0])

    def _find(self) -> None:
        layer = self.mask.value
        if layer is None:
            raise InputError("There is no mask yet. Segment an image, or open a mask.")
        source = None if self.image.value is None else source_of(self._viewer, self.image.value)
        if source:
            source.check_fits(layer)
        layout, class_id = Layout.of([layer], source), self._chosen_class()
        mask, image = layout.read(layer), source.image() if source else None
        smallest, fill_holes, split = self.smallest.value, self.fill_holes.value, self.split.value

        def work() -> tuple[Objects, Grid]:
            grid, _ = on_one_grid([("The mask", mask())], None, None, None)
            return find_objects(
                mask(), class_id, smallest=smallest, fill_holes=fill_holes, split=split, image=image
            ), grid

        self._changes.watch([layer])
        self._jobs.start(work, lambda found: self._show(layer, layout, *found))

    def _show(self, layer: Layer, layout: Layout, objects: Objects, grid: Grid) -> None:
        if layer not in self._viewer.layers:
            raise InputError(f"'{layer.name}' was deleted, so its objects are not shown.")
        table = objects.table
        output_of(layer, "objects").show(
            self._viewer,
            Labels,
            np.asarray(objects.labels).reshape(layout.shape),
            f"{layer.name} objects",
            layout.placement,
            features=table.assign(index=table["label"]),
            metadata={OBJECTS_KEY: True},
        ).visible = True
        layer.visible = False
        self._found = (layer.name, table, layout, grid)
        places = [name for name in ("frame", "z", "y", "x") if name in table]
        measures = table.columns.difference([*places, "label", "unit"], False)
        self.table.fill(table.set_index("label")[[*measures, *places]], grid.is_volume)
        counted = f"{len(table):,} object{'s' * (len(table) != 1)}"
        median = f", of median size {shown(table['area'].median())} {grid.area_unit}"
        self.summary.value = f"{counted}{median if len(table) else ''}."
        self._output.native.show()
        self._host.reveal(self._output)
        self._host.status.say(f"Found {counted} in '{layer.name}'.")

    def _outdate(self) -> None:
        self._jobs.cancel()
        self._output.native.hide()
        for layer in self._changes.layers:
            output = output_of(layer, "objects")
            output.outdate()
            if (stale := output.layer(self._viewer)) is not None:
                stale.visible, layer.visible = False, True
        self._changes.watch([])
        self._host.status.say("The mask has changed. Click Find objects to count again.")

    def _on_object_chosen(self, position: int) -> None:
        assert self._found
        _, table, layout, grid = self._found
        go_to(self._viewer, layout, grid, table.iloc[position], table["area"].iloc[position])

    def _export(self) -> tuple[str, pd.DataFrame]:
        assert self._found
        return "objects", self._found[1].assign(mask=self._found[0])
