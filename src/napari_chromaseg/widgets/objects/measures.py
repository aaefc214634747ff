"""One measure as a histogram that filters and colours, and all of them as a table."""

import numpy as np
from magicgui.widgets import CheckBox, Label
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLineEdit

from ...errors import InputError
from ...evaluation.wording import heading, shown
from ...measurement.grid import Grid
from ...measurement.objects.columns import measure_columns, unit_of
from ...measurement.objects.sorting import Limit, Rule
from ..base import BaseWidget
from ..controls import Choice, Folded, note, row
from ..layers.camera import go_to
from ..table import Table
from .census import Census
from .colours import colour_range
from .histogram import Histogram
from .layer import ObjectsLayer

_DRAG_MILLISECONDS = 50


def described(limit: Limit) -> str:
    ends = (("from", limit.low), ("up to", limit.high))
    words = [f"{word} {shown(end)}" for word, end in ends if end is not None]
    return " ".join([heading(limit.measure).lower(), *words])


class MeasuresPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census, layer: ObjectsLayer) -> None:
        self._host, self._census, self._layer = host, census, layer
        self.measure = Choice(tooltip="The measure to plot, filter and colour by")
        self.colour = CheckBox(text="Colour", tooltip="Colour the objects by this measure")
        self.histogram, self.table, self._filters = Histogram(), Table(most_rows=5), note()
        self.low, self.high = _text_box("no limit"), _text_box("no limit")
        self.inside, self.outside = _text_box("inside, as bright"), _text_box("the rest, as dim")
        super().__init__(
            "Measure and filter",
            row(self.measure, self.colour),
            self.histogram,
            row(
                Label(value="Keep"),
                self.low,
                Label(value="to"),
                self.high,
                host.button("Clear", lambda: census.sort(filters=()), "Remove all limits"),
            ),
            self._filters,
            row(
                self.inside,
                self.outside,
                host.button("Sort", self._sort, "Keep all objects, as two kinds by these limits"),
            ),
            self.table,
        )
        self._dragged = QTimer(self.native)
        self._dragged.setSingleShot(True)
        self._dragged.timeout.connect(self._on_dragged)
        self.histogram.limits_dragged.connect(self._on_dragging)
        self.histogram.picked.connect(self._on_picked)
        self.table.chosen.connect(self._go_to)
        for box in (self.low, self.high):
            box.editingFinished.connect(self._on_typed)
        for signal in (self.measure.changed, self.colour.changed):
            signal.connect(self._on_measure_chosen)
        self.toggled.connect(lambda _: self._refresh())
        census.updated.connect(self._refresh)
        census.selection_changed.connect(self._show_selection)

    @property
    def busy(self) -> bool:
        return self._dragged.isActive()

    @property
    def _limit(self) -> Limit:
        measure = self.measure.value
        own = (limit for limit in self._census.sorting.filters if limit.measure == measure)
        return next(own, Limit(measure))

    def _refresh(self) -> None:
        found, filters = self._census.found, self._census.sorting.filters
        self.retitle("Measure and filter" + (f" ({len(filters)} in use)" if filters else ""))
        lines = [f"Kept: {'; '.join(map(described, filters))}."] if filters else []
        lines += [f"{rule.kind}: {described(rule.limit)}." for rule in self._census.sorting.rules]
        self._filters.value = "\n".join(lines)
        self._filters.native.setVisible(bool(lines))
        self.table.setVisible(found is not None)
        if found is None or not self.is_unfolded:
            return
        names, scale = measure_columns(found.candidates), found.scene.scale
        units = {name: f" ({unit})" if (unit := unit_of(name, scale)) else "" for name in names}
        self.measure.offer(
            [(heading(name, scale.is_volume) + units[name], name) for name in names],
            self.measure.value if self.measure.value in names else names[0],
        )
        self._plot()
        sorts = [name for name in ("kind", "region") if found.table[name].nunique() > 1]
        self.table.fill(found.table.set_index("label")[[*sorts, *names]], scale.is_volume)
        self._show_selection()

    def _plot(self) -> None:
        found, limit = self._census.required(), self._limit
        colours = colour_range(found.table[limit.measure].to_numpy(float))
        values = found.candidates[limit.measure].to_numpy(float)
        self.histogram.plot(values, (limit.low, limit.high), colours if self.colour.value else None)
        for box, end in ((self.low, limit.low), (self.high, limit.high)):
            box.setText("" if end is None else f"{end:.6g}")

    def _show_selection(self) -> None:
        found = self._census.found
        if found is None or not self.is_unfolded:
            return
        rows = np.flatnonzero(found.table["label"] == self._census.selected)
        self.histogram.mark(found.table[self.measure.value].iloc[rows[0]] if len(rows) else None)
        if len(rows):
            self.table.choose(int(rows[0]))
        else:
            self.table.clearSelection()

    def _on_measure_chosen(self) -> None:
        self._layer.colour_by(self.measure.value if self.colour.value else None)
        if self._census.found:
            self._plot()
            self._show_selection()

    def _on_dragging(self) -> None:
        if not self._dragged.isActive():
            self._dragged.start(_DRAG_MILLISECONDS)

    def _on_dragged(self) -> None:
        with self._host.reporting():
            self._filter(*self.histogram.limits)

    def _on_typed(self) -> None:
        if self.low.isModified() or self.high.isModified():
            with self._host.reporting():
                self._filter(_number(self.low.text()), _number(self.high.text()))

    def _filter(self, low: float | None, high: float | None) -> None:
        self._census.required()
        limit = Limit(self.measure.value, low, high)
        own = () if low is None and high is None else (limit,)
        self._census.sort(filters=(*self._other_filters, *own))

    @property
    def _other_filters(self) -> tuple[Limit, ...]:
        return tuple(f for f in self._census.sorting.filters if f.measure != self.measure.value)

    def _sort(self) -> None:
        sorting, limit, kind = self._census.sorting, self._limit, self.inside.text().strip()
        if limit not in sorting.filters or not kind:
            raise InputError("Drag a limit in the histogram, and name the objects inside it.")
        self._census.sort(
            filters=self._other_filters,
            rules=(*(rule for rule in sorting.rules if rule.kind != kind), Rule(kind, limit)),
            other_kind=self.outside.text().strip() or "other",
        )

    def _on_picked(self, value: float) -> None:
        if (found := self._census.found) and found.table[self.measure.value].notna().any():
            self._go_to(int((found.table[self.measure.value] - value).abs().argmin()))

    def _go_to(self, position: int) -> None:
        found, subject = self._census.required(), self._census.subject
        assert subject is not None
        place = found.table.iloc[position]
        self._census.select(int(place["label"]))
        go_to(self._host.viewer, subject.layout, Grid.of(found.scene.mask), place, place["area"])


def _text_box(placeholder: str) -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(placeholder)
    box.setMinimumWidth(40)
    return box


def _number(text: str) -> float | None:
    if not text.strip():
        return None
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"'{text}' is not a number. Type one such as 12.5, or nothing for no limit.")
