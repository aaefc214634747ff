"""The tables of one evaluation."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from ..defaults import SHAPE_MEASURES
from ..measurement.boundaries import boundary_scores
from ..measurement.counting import looked_up
from ..measurement.matching import Matches, Numbered, match, numbered
from ..measurement.shapes import mean_intensities, measure_objects
from ..progress import report
from .pairing import Pairing
from .reading import Reading
from .wording import DESCRIPTIVE, headlines


class Evaluation:
    """How a prediction compares with a reference. Undefined values are NaN.

    `classes` has a row for each reference class, and one for each predicted value that has no
    class. `pairing` says which values were compared, and `notes` what was assumed on the way.
    """

    def __init__(
        self,
        reading: Reading,
        pairing: Pairing,
        measures: tuple[str, ...],
        planes: list[np.ndarray],
        match_iou: float,
        tolerance: float,
    ) -> None:
        self.reading, self.pairing, self.measures = reading, pairing, measures
        self.grid = reading.grid
        self._planes, self._match_iou, self._tolerance = planes, match_iou, tolerance
        self._class_of = pairing.with_own_classes(reading.table)
        self._true_ids = pairing.reference_classes(reading.table)
        predicted = (self._class_of[value] for value in reading.table.index.tolist())
        self._ids = sorted(self._true_ids | {c for c in predicted if c is not None})
        self.classes = self._class_table()

    @property
    def notes(self) -> list[str]:
        notes = list(self.reading.notes)
        for value, pixels in self.reading.table.sum(axis=1).items():
            if pixels and self.pairing.classes.get(value) is None:
                name = self.reading.prediction.name_of(value)
                notes.append(
                    f"Predicted {name} has no class: its {pixels:,} pixels count as errors."
                )
        return [*notes, self.pairing.doubt] if self.pairing.doubt else notes

    @property
    def pairing_text(self) -> str:
        """The pairing in one line, as predicted → reference."""
        paired = self.classes[self.classes["paired_with"] != ""]
        return ";  ".join(f"{row.paired_with} → {row.name}" for row in paired.itertuples())

    @property
    def headline(self) -> str:
        """What a biologist asks first, such as "366 objects against 311, area +22%, IoU 0.71"."""
        return "\n".join(headlines(self.classes, self.grid.is_volume))

    @property
    def means(self) -> pd.Series:
        """Each figure's mean over the classes other than the background, and how many are NaN."""
        figures = self.classes[~self.classes["background"]].drop(columns=DESCRIPTIVE).astype(float)
        return pd.concat([figures.mean(), pd.Series({"undefined": figures.isna().sum().sum()})])

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Pixel counts by reference class (rows) and predicted class (columns), after pairing."""
        table = self.reading.table.reindex(columns=self._ids, fill_value=0)
        members = self._rows(table.index.tolist(), self._class_of)[:, None] == np.arange(
            len(self._ids)
        )
        ids = pd.Index(self._ids)
        counts = table.to_numpy().T @ members
        return pd.DataFrame(counts, ids.rename("reference"), ids.rename("predicted"))

    @cached_property
    def objects(self) -> pd.DataFrame:
        """A row for each reference object and each extra one, the most wrong pixels first."""
        matches, (predicted, true) = self._matches, self._object_measures
        own, extra = np.flatnonzero(matches.true_pixels), np.flatnonzero(matches.is_extra)
        true_number = np.concatenate([own, np.zeros_like(extra)])
        number = np.concatenate([matches.partner[own], extra])
        rows = np.concatenate([matches.reference.rows[own], matches.prediction.rows[extra]])
        outcomes = np.select(
            [matches.is_split[own], matches.in_merger[own], matches.partner[own] > 0],
            ["split", "merged", "found"],
            "missed",
        )
        table = pd.DataFrame(
            {
                "class": np.array(self._ids)[rows],
                "outcome": np.concatenate([outcomes, np.full(len(extra), "extra")]),
                "matched": (number > 0) & (true_number > 0),
                "reference_id": _ids_or_blank(matches.reference, true_number),
                "predicted_id": _ids_or_blank(matches.prediction, number),
                "iou": np.concatenate([matches.iou[own], matches.predicted_iou[extra]]),
            }
        )
        true = true.reindex(true_number).reset_index(drop=True)
        predicted = predicted.reindex(number).reset_index(drop=True)
        for name in ("area", *(m for m in self.measures if m in SHAPE_MEASURES)):
            table = table.assign(**_compared(name, true[name], predicted[name]))
        place = ["frame", *self.grid.space.lower()]
        table[place] = true[place].fillna(predicted[place])
        table = table.astype({"frame": int}).assign(unit=self.grid.area_unit)
        wrong = (1 - table["iou"]) * np.fmax(table["reference_area"], table["predicted_area"])
        order = wrong.sort_values(ascending=False, kind="stable").index
        return table.loc[[] if self.reading.is_strokes else order].reset_index(drop=True)

    def class_stacks(self) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the reference as stacks of row numbers of `classes`."""
        sides = (self.reading.prediction, self.reading.reference)
        first, second = (
            looked_up(rows.astype(np.min_scalar_type(len(self._ids))), side.mask.codes)
            for side, rows in zip(sides, self._rows_of_codes, strict=True)
        )
        return first, second

    def object_stacks(self) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the reference as stacks with a number for each object."""
        return self._matches.prediction.labels, self._matches.reference.labels

    def __repr__(self) -> str:
        head = f"Pairing (predicted → reference): {self.pairing_text}\n{self.pairing.reason}"
        table = self.classes[["name", "auma", "ruma", "iou", "dice", "precision", "recall", "unit"]]
        return "\n".join([self.headline, head, *self.notes, table.to_string()])

    def _rows(self, values: list[int], class_of: dict[int, int | None]) -> np.ndarray:
        """Each value's row in `classes`; one past the last for those in no class."""
        row_of: dict[int | None, int] = {c: row for row, c in enumerate(self._ids)}
        return np.array([row_of.get(class_of.get(value), len(row_of)) for value in values])

    @cached_property
    def _rows_of_codes(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.reading.prediction, self.reading.reference
        same: dict[int, int | None] = {c: c for c in self.reading.table.columns.tolist()}
        return (
            self._rows(first.values, self._class_of)[first.index_of_code],
            self._rows(second.values, same)[second.index_of_code],
        )

    @cached_property
    def _matches(self) -> Matches:
        is_object = np.array([c != self.pairing.background for c in self._ids] + [False])
        sides: list[Numbered] = []
        for side, rows in zip(
            (self.reading.prediction, self.reading.reference), self._rows_of_codes, strict=True
        ):
            report("Matching objects", len(sides), 2)
            sides.append(numbered(side, rows, is_object))
        return match(sides[0], sides[1], self.reading.scored, self._match_iou)

    @cached_property
    def _object_measures(self) -> list[pd.DataFrame]:
        """Of the predicted and of the reference objects that have scored pixels, by number."""
        matches, tables = self._matches, []
        for objects, pixels in (
            (matches.prediction, matches.predicted_pixels),
            (matches.reference, matches.true_pixels),
        ):
            table = measure_objects(objects.labels, objects.total, self.grid, self.measures)
            table["area"] = pixels[1:] * math.prod(self.grid.pixel_size)
            table["row"] = objects.rows[1:]
            if self._planes:
                table["mean_intensity"] = self._intensities(objects.labels, objects.total)[1:]
            tables.append(table.set_axis(table.index + 1)[pixels[1:] > 0])
        return tables

    def _intensities(self, labels: np.ndarray, count: int) -> np.ndarray:
        means = [mean_intensities(labels, count, p, self.reading.scored) for p in self._planes]
        return np.asarray(np.mean(means, axis=0))

    def _class_table(self) -> pd.DataFrame:
        counts, rows = self.reading.table, range(len(self._ids))
        true = counts.sum().reindex(self._ids, fill_value=0).reset_index(drop=True)
        predicted = self.confusion.sum().reset_index(drop=True)
        agreed = pd.Series(np.diag(self.confusion))
        pixel = math.prod(self.grid.pixel_size)
        table = pd.DataFrame(
            {
                "name": [self._name(c) for c in self._ids],
                "paired_with": [self._members(c) for c in self._ids],
                "background": [c == self.pairing.background for c in self._ids],
                **_compared("area", true * pixel, predicted * pixel),
                "iou": agreed / (true + predicted - agreed),
                "dice": 2 * agreed / (true + predicted),
                "precision": agreed / predicted,
                "recall": agreed / true,
            }
        )
        of_objects = pd.DataFrame(index=rows)
        if "count" in self.measures:
            fared = self._matches.counts(len(rows))
            totals = _compared("count", fared.found + fared.missed, fared.found + fared.extra)
            of_objects = pd.DataFrame(totals).join(fared)
        for name in ("perimeter", "form_factor", "eccentricity"):
            if name in self.measures:
                groups = [objects.groupby("row")[name] for objects in self._object_measures]
                first, second = (
                    g.sum().reindex(rows, fill_value=0)
                    if name == "perimeter"
                    else g.mean().reindex(rows)
                    for g in groups
                )
                of_objects = of_objects.assign(**_compared(name, second, first))
        has_objects = ~(table["background"] | self.reading.is_strokes)
        table = table.join(of_objects.astype(float)[has_objects])
        if self._planes:
            first, second = (
                pd.Series(self._intensities(stack, len(rows))[:-1]) for stack in self.class_stacks()
            )
            table = table.assign(**_compared("mean_intensity", second, first))
        if "boundary" in self.measures:
            table[["boundary_f", "hausdorff_95"]] = self._boundary_scores()
        return table.assign(unit=self.grid.area_unit).set_axis(pd.Index(self._ids, name="class"))

    def _boundary_scores(self) -> np.ndarray:
        predicted, true = self.class_stacks()
        scores = np.full((len(self._ids), 2), np.nan)
        for row, class_id in enumerate(self._ids):
            report("Comparing outlines", row, len(self._ids))
            if class_id != self.pairing.background and not self.reading.is_strokes:
                scores[row] = boundary_scores(
                    predicted == row,
                    true == row,
                    self.reading.scored,
                    self.grid.pixel_size,
                    self._tolerance,
                )
        return scores

    def _name(self, class_id: int) -> str:
        return self.reading.reference.name_of(class_id) if class_id in self._true_ids else "none"

    def _members(self, class_id: int) -> str:
        values = [value for value in self.reading.table.index if self._class_of[value] == class_id]
        return ", ".join(map(self.reading.prediction.name_of, values))


def _compared(measure: str, true: pd.Series, predicted: pd.Series) -> dict[str, pd.Series]:
    """A measure on both masks, with its AUMA and RUMA. Those of area need no suffix."""
    suffix = "" if measure == "area" else f"_{measure}"
    auma = (true - predicted).abs()
    return {
        f"reference_{measure}": true,
        f"predicted_{measure}": predicted,
        f"auma{suffix}": auma,
        f"ruma{suffix}": auma / true.abs().where(true != 0),
    }


def _ids_or_blank(objects: Numbered, numbers: np.ndarray) -> pd.Series:
    return pd.Series(pd.array(objects.ids[numbers])).where(numbers > 0)
