"""All that the widget shows of finished evaluations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from magicgui.widgets import Container
from napari.layers import Layer

from ...evaluation.result import Evaluation
from ...evaluation.tables import LEADING, class_rows, figures
from ...evaluation.wording import headlines, shown
from ..base import BaseWidget
from ..controls import Choice, Folded, column, heading, note, row
from ..jobs import JobRunner
from ..layers.camera import go_to
from ..layers.layout import Layout
from ..layers.masks import METHOD_KEY, OBJECTS_KEY, class_names
from ..table import Table, export_buttons
from .chart import BarChart
from .display import SIDE_BY_SIDE, ErrorOverlay
from .pairing import PairingEditor, value_name


@dataclass(frozen=True)
class Scores:
    reference: Layer
    class_names: dict[int, str]  # the reference's
    pictures: tuple[Layer, ...]  # the image's layers
    layout: Layout
    results: dict[Layer, Evaluation]  # by prediction


class ResultsPanel(Container):
    """A ranking of the predictions, and below it the details of the chosen one."""

    def __init__(self, host: BaseWidget, rescore: Callable[[], None]) -> None:
        self._host, self._jobs = host, host.status.follow(JobRunner())
        self.scores: Scores | None = None
        self.chosen: Layer | None = None
        self.ranking, self.chart = Table(most_rows=6), BarChart(host.viewer)
        self.overview = column(
            heading("Ranking: click a row for details"), self.ranking, self.chart
        )
        self.title, self.units, self.counts, self.notes = note(), note(), note(), note()
        self.headline = heading("")
        self.notes.native.setStyleSheet("border-left: 3px solid #eb6e28; padding-left: 4px")
        self.classes, self.worst, self.confusion = Table(8), Table(6), Table(8)
        self.pairing, self.display = PairingEditor(rescore), ErrorOverlay(host, self._draw)
        self.worst_section = Folded("Worst objects", note("Click one to go there."), self.worst)
        self.exported = Choice(tooltip="The table to copy or save. It holds every prediction.")
        tables = ("Classes", "Means", "Objects", "Confusion")
        self.exported.offer([(name, name) for name in tables], tables[0])
        self.copy_button, self.save_button = export_buttons(host, self._export)
        form = column(
            *(self.title, self.headline, self.overview, self.display),
            *(self.classes, self.units, self.counts, self.notes),
            self.pairing,
            self.worst_section,
            Folded("Confusion matrix", note("Pixels, by reference class (rows)."), self.confusion),
            row(self.exported, self.copy_button, self.save_button),
        )
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self.ranking.chosen.connect(self._on_prediction_chosen)
        self.ranking.sorted_by.connect(self._plot)
        self.worst.chosen.connect(self._on_object_chosen)
        self.native.hide()

    @property
    def current(self) -> Evaluation:
        assert self.scores and self.chosen is not None
        return self.scores.results[self.chosen]

    def show_scores(self, scores: Scores | None) -> None:
        self._jobs.cancel()
        self.scores = scores = scores if scores and scores.results else None
        self.native.setHidden(scores is None)
        if scores is None:
            self.chosen = None
            self.display.outdate()
            return
        layers, means = list(scores.results), self._means()
        if self.chosen not in layers:
            self.chosen = layers[int(np.argmax(means["iou"].fillna(-1)))]
        self.overview.native.setHidden(len(layers) == 1)
        means.index = pd.Index([layer.metadata.get(METHOD_KEY, layer.name) for layer in layers])
        self.ranking.fill(figures(means), self.current.grid.is_volume)
        self.ranking.sort("iou", descending=True)
        self.ranking.choose(layers.index(self.chosen))
        self._show_details()

    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        assert self.scores and self.chosen is not None
        if len(self.scores.results) > 1:
            best = self.ranking.frame.sort_values("iou", ascending=False, kind="stable").iloc[0]
            text = f"Best overlap: {best.name}, with IoU {shown(best['iou'], 'iou')}."
            if any(result.pairing.rule == "clusters" for result in self.scores.results.values()):
                text += (
                    " Clusters get their number and classes from the reference: their best case."
                )
            return text
        text = f"Scored '{self.chosen.name}' against '{self.scores.reference.name}'."
        return text + (" Check the pairing below." if self.current.pairing.doubt else "")

    def _show_details(self) -> None:
        assert self.scores and self.chosen is not None
        result, names = self.current, self._class_names()
        grid, classes = result.grid, result.classes
        self.title.value = self.chosen.name
        self.title.native.setHidden(len(self.scores.results) == 1)
        self.headline.value = "\n".join(headlines(classes, grid.is_volume, names))
        self.classes.fill(figures(classes).rename(index=names), grid.is_volume)
        size = "Volumes" if grid.is_volume else "Areas"
        self.units.value = f"{size} are in {grid.area_unit}" + (
            f", lengths in {grid.length_unit}." if len(result.measures) > 2 else "."
        )
        if len(grid.axes) > 2:
            self.units.value += f" The axes are {grid.axes}."
        totals = classes[["found", "missed", "extra", "split", "merged"]].sum()
        self.counts.value = "Objects: " + ", ".join(f"{n:,.0f}\xa0{k}" for k, n in totals.items())
        if OBJECTS_KEY not in self.chosen.metadata:
            self.counts.value += (
                ". Specks count too. To score a count from the Objects dock, tick its layer."
            )
        self.counts.native.setHidden(result.reading.is_strokes)
        self.notes.value = "\n".join(result.notes)
        self.notes.native.setHidden(not result.notes)
        self.pairing.show_result(result, self.chosen, self.scores.class_names)
        confusion = result.confusion.rename(index=names, columns=lambda c: f"as {names[c]}")
        self.confusion.fill(confusion)
        self.display.offer_classes([(name, class_id) for class_id, name in names.items()])
        self.worst.fill(pd.DataFrame())
        self._draw()

    def _class_names(self) -> dict[int, str]:
        """A class that the reference does not name borrows the prediction's name."""
        assert self.scores
        result, names = self.current, {}
        own, known = self.scores.class_names, class_names(self.chosen)
        for class_id, facts in result.classes.iterrows():
            name = value_name(result, own, class_id, True)
            members = [value for value, c in result.pairing.classes.items() if c == class_id]
            if class_id not in result.reading.table.columns:
                name = f"Extra: {facts['paired_with']}"
            elif class_id not in own and not result.reading.reference.has_object_ids:
                word = known.get(members[0]) if len(members) == 1 else None
                word = word or ("background" if facts["background"] else None)
                name = f"{name} {word}" if word else f"Class {name}"
            names[class_id] = name
        return names

    def _draw(self) -> None:
        scores, result = self.scores, self.current
        assert scores
        is_apart = self.display.style.value == SIDE_BY_SIDE
        paint = (lambda: None) if is_apart else self.display.painter(result)

        def show(drawn: tuple[np.ndarray | None, pd.DataFrame]) -> None:
            picture, objects = drawn
            masks = [scores.reference, *scores.results]
            if picture is None:
                self.display.show_side_by_side([*scores.pictures, *masks], scores.results)
            else:
                self.display.show_picture(picture, masks, scores.layout)
            first = ["outcome", "iou", "reference_area", "predicted_area", "auma", "ruma"]
            listed = objects[
                [*first, *objects.columns.difference([*first, "matched", "unit"], False)]
            ]
            self.worst.fill(listed.set_axis(listed.index + 1), result.grid.is_volume)

        self._jobs.start(lambda: (paint(), result.objects), show)

    def _plot(self, name: str) -> None:
        if len(self.ranking.frame) > 1:
            self.chart.plot(self.ranking.frame[name], self.current.grid.is_volume)

    def _on_prediction_chosen(self, position: int) -> None:
        assert self.scores
        self.chosen = list(self.scores.results)[position]
        self._show_details()

    def _on_object_chosen(self, position: int) -> None:
        assert self.scores
        place = self.current.objects.iloc[position]
        area = place[["reference_area", "predicted_area"]].max()
        go_to(self._host.viewer, self.scores.layout, self.current.grid, place, area)

    def _means(self) -> pd.DataFrame:
        assert self.scores
        means = pd.DataFrame([result.means for result in self.scores.results.values()])
        return means[[*LEADING, *means.columns.difference(LEADING, False)]]

    def _export(self) -> tuple[str, pd.DataFrame]:
        assert self.scores
        kind, reference, parts = self.exported.value, self.scores.reference, []
        for layer, result in self.scores.results.items():
            source = {"prediction": layer.name, "reference": reference.name}
            if kind == "Classes":
                named = [
                    value_name(result, self.scores.class_names, c, True)
                    for c in result.classes.index
                ]
                rows = class_rows(result, **source)
                parts.append(rows.assign(name=rows["name"].where(rows["name"] == "none", named)))
                continue
            rows = {
                "Means": lambda r: r.means.to_frame().T.assign(unit=r.grid.area_unit),
                "Objects": lambda r: r.objects,
                "Confusion": lambda r: r.confusion.stack().rename("pixels").reset_index(),
            }[kind](result)
            rows = rows.rename(columns={"reference": "class", "predicted": "predicted_as"})
            parts.append(rows.assign(**source)[[*source, *rows.columns]])
        return f"evaluation {kind.lower()}", pd.concat(parts, ignore_index=True)
