"""From clusters to classes: clicks on swatches give a mask, or strokes to go on painting with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from magicgui.widgets import Container, LineEdit
from qtpy.QtGui import QColor, QIcon, QPixmap

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...learning.starter_strokes import starter_strokes
from ...palettes.grouping import inherited_classes, plan_classes
from ...palettes.palette import PaletteModel
from ...project.colour_classes import ColourClasses, Grouping
from ..controls import Choice, column, heading, labelled, note
from ..filling import Display, Filler, Task
from ..jobs import JobRunner
from ..layers.colours import NAMES_KEY, class_colormap, default_colour
from ..layers.outputs import output_of
from ..layers.source import Source
from ..one_click import OneClickWidget
from .swatches import Swatches, percentage

_NO_CLASS, _BACKGROUND = 0, 1


@dataclass(frozen=True)
class Clusters:
    source: Source
    model: PaletteModel


class ClassesPanel(Container):
    """The swatches, and the class of each. Colours are background until they are clicked."""

    def __init__(self, host: OneClickWidget) -> None:
        self._host, self._role = host, (host.method, "classes")
        self.clusters: Clusters | None = None
        self.classes: list[int] = []  # by row of the palette
        self._names = {_NO_CLASS: "No class", _BACKGROUND: "Background", 2: "Class 2"}
        self._shares: Sequence[float] = ()
        self._filler = Filler(host.viewer, host.status.follow(JobRunner()))
        self._jobs = host.status.follow(JobRunner())
        self.swatches = Swatches()
        self.current = Choice(tooltip="The class that a click on a swatch puts its colour in")
        self.class_name = LineEdit(tooltip="The name of the chosen class")
        self.areas = note()
        self._paint_button = host.button(
            "Refine by painting",
            self.start_painting,
            "Open the Pixel Classifier with starter strokes from these classes",
        )
        form = column(
            self.swatches,
            heading("From clusters to classes"),
            labelled("Put in", self.current, host.button("Add class", self.add_class)),
            labelled("Name", self.class_name),
            self.areas,
            self._paint_button,
        )
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self.swatches.clicked.connect(self._on_swatch_clicked)
        self.current.changed.connect(self._show_name)
        self.class_name.native.textEdited.connect(self._on_renamed)
        self._list_classes(2)
        self._show_name()

    @property
    def class_names(self) -> dict[int, str]:
        """Of the classes that have a colour in them."""
        return {label: self._names[label] for label in sorted(set(self.classes) - {_NO_CLASS})}

    @property
    def is_grouped(self) -> bool:
        return any(label != _BACKGROUND for label in self.classes)

    def show_clusters(self, clusters: Clusters, colours: Sequence[str]) -> None:
        """Offer new clusters. Those of the same image take the class of the nearest old one."""
        self.cancel()
        before, palette = self._kept(clusters), clusters.model.palette
        self.classes = [_BACKGROUND] * len(palette)
        if before:
            self.classes = inherited_classes(before.palette, before.classes, palette)
            self._names = dict(enumerate(before.names))
            self._list_classes(min(self.current.value, len(self._names) - 1))
            self._show_name()
        self.clusters, self._shares = clusters, ()
        self.swatches.show_colours(colours)
        self._describe()
        output_of(clusters.source.layer, self._role).outdate()

    def show_shares(self, shares: Sequence[float]) -> None:
        self._shares = shares
        self.swatches.show_shares(shares)
        self._describe()

    def show_mask(self, *, everything: bool) -> None:
        assert self.clusters is not None
        source, model, classes = self.clusters.source, self.clusters.model, list(self.classes)
        image = source.image()
        style = {"colormap": class_colormap({_BACKGROUND: "transparent"}), "opacity": 0.6}
        name = f"{self._host.method} classes"
        display = Display(self._role, name, style=style, keeps_edits=True, palette=model.kind)
        self._jobs.cancel()
        output_of(source.layer, self._role).outdate()
        self._filler.start(
            source,
            lambda: (None, [Task(plan_classes(model, classes, image), display)]),
            lambda _: self._label_mask(),
            everything=everything,
        )

    def add_class(self) -> None:
        label = len(self._names)
        if label > MAX_CLASSES:
            raise InputError(f"There can be at most {MAX_CLASSES} classes.")
        self._names[label] = f"Class {label}"
        self._list_classes(label)
        self._show_name()

    def start_painting(self) -> None:
        from ..painting.handover import start_painting

        if self.clusters is None or len(names := self.class_names) < 2:
            raise InputError("Click swatches first, so that at least two classes have a colour.")
        source, model, classes = self.clusters.source, self.clusters.model, list(self.classes)
        image, colours = source.image(), {label: default_colour(label) for label in names}

        def work() -> np.ndarray:
            plan = plan_classes(model, classes, image)
            return starter_strokes(plan.lazy() if source.is_lazy else plan.compute(), model.seed)

        def done(strokes: np.ndarray) -> None:
            start_painting(self._host.viewer, source, strokes, names, colours)
            self._host.status.say("Go on in the Pixel Classifier: paint where its mask is wrong.")

        self._jobs.start(work, done)

    def cancel(self) -> None:
        self._filler.cancel()
        self._jobs.cancel()

    def forget(self) -> None:
        self.clusters, self.classes = None, []
        self.swatches.show_colours([])

    def _kept(self, clusters: Clusters) -> Grouping | None:
        """What the project remembers of this image's colours, if they were of the same channels."""
        image, kept = (
            self._host.workspace.find(clusters.source),
            self._host.project.get(ColourClasses),
        )
        grouping = image and kept.groupings.get((image.id, self._host.method))
        return (
            grouping
            if grouping and grouping.channels == clusters.model.signature.channels
            else None
        )

    def _keep(self) -> None:
        if self.clusters is None:
            return
        host, model = self._host, self.clusters.model
        names = tuple(self._names.values())
        grouping = Grouping(model.signature.channels, model.palette, tuple(self.classes), names)
        image = host.workspace.image_for(self.clusters.source)
        host.project.put(
            host.project.get(ColourClasses).with_grouping(image.id, host.method, grouping)
        )

    def _on_swatch_clicked(self, index: int) -> None:
        chosen = self.current.value
        self.classes[index] = _BACKGROUND if self.classes[index] == chosen else chosen
        self._describe()
        with self._host.reporting():
            self._keep()
            self.show_mask(everything=len(self._shares) > 0)

    def _on_renamed(self, text: str) -> None:
        label = self.current.value
        self._names[label] = text.strip() or f"Class {label}"
        self._list_classes(label)
        self._describe()
        self._label_mask()
        self._keep()

    def _label_mask(self) -> None:
        output = self.clusters and output_of(self.clusters.source.layer, self._role)
        if output and (mask := output.layer(self._host.viewer)) is not None:
            mask.metadata[NAMES_KEY] = self.class_names
            mask.visible = True

    def _describe(self) -> None:
        self.swatches.show_classes(
            [self._names[label] for label in self.classes], [*map(_marking, self.classes)]
        )
        if not self.is_grouped:
            self.areas.value = "Click swatches to put their colours in the chosen class."
        elif len(self._shares):
            totals = np.bincount(self.classes, self._shares)
            self.areas.value = ", ".join(
                f"{self._names[label]} {percentage(totals[label])}"
                for label in sorted(set(self.classes))
            )
        else:
            self.areas.value = "Areas are measured once the whole image is computed."

    def _list_classes(self, chosen: int) -> None:
        labels = [*range(_BACKGROUND, len(self._names)), _NO_CLASS]
        self.current.offer([(self._names[label], label) for label in labels], chosen)
        for row, label in enumerate(labels):
            dot = QPixmap(12, 12)
            dot.fill(QColor(_marking(label) or "transparent"))
            self.current.native.setItemIcon(row, QIcon(dot))

    def _show_name(self, *_: object) -> None:
        self.class_name.value = self._names[self.current.value]
        self.class_name.enabled = self.current.value != _NO_CLASS


def _marking(label: int) -> str | None:
    return {_NO_CLASS: "gray", _BACKGROUND: None}.get(label, default_colour(label))
