"""Showing how the classes were paired, and changing it."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any
from weakref import WeakKeyDictionary

from magicgui.widgets import Container
from napari.layers import Layer
from qtpy.QtCore import Qt

from ...evaluation.result import Evaluation
from ..controls import Choice, Folded, column, labelled, note, shortened
from ..layers.masks import CLUSTERS_KEY, OBJECTS_KEY, class_names

_AUTOMATIC = ("Automatic", "auto")
_HOLDS = [_AUTOMATIC, ("Classes", "classes"), ("One id per object", "objects")]
_RULES = [_AUTOMATIC, ("Equal numbers", "numbers"), ("Clusters, by overlap", "clusters")]
_BY_HAND = "hand"
_LABEL_WIDTH = 110


def value_name(result: Evaluation, names: Mapping[int, str], value: int, is_reference: bool) -> str:
    """A value of a mask, with its name among `names`."""
    side = result.reading.reference if is_reference else result.reading.prediction
    name = None if side.has_object_ids else names.get(value)
    return f"{side.name_of(value)} {name}" if name else side.name_of(value)


def _labelled(label: str, choice: Choice) -> Container:
    line = labelled(label, choice)
    line[0].native.setFixedWidth(_LABEL_WIDTH)
    line[0].native.setTextFormat(Qt.TextFormat.PlainText)
    return line


class PairingEditor(Container):
    """Remembers the user's choices for each layer, and calls `rescore` after each change."""

    def __init__(self, rescore: Callable[[], None]) -> None:
        self._rescore = rescore
        self._of_prediction: WeakKeyDictionary[Layer, dict[str, Any]] = WeakKeyDictionary()
        self._of_reference: dict[str, Any] = {}
        self._own: dict[str, Any] = {}  # those of the prediction that is shown
        self.summary = note()
        self.rule = Choice(
            tooltip="Automatic trusts the numbers wherever both masks could share them, so that "
            "swapped classes score badly. Choose Clusters if the numbers are arbitrary."
        )
        self.values = column()
        self.targets: list[Choice] = []  # a list for each predicted value
        self.prediction_holds = Choice(tooltip="What the numbers in the prediction stand for")
        self.reference_holds = Choice(tooltip="What the numbers in the reference stand for")
        self.background = Choice(tooltip="This class has no objects, and is left out of means")
        self.unannotated = Choice(tooltip="The reference's value where nobody annotated it")
        self.folded = Folded(
            "Change the pairing",
            _labelled("Pair by", self.rule),
            self.values,
            _labelled("Prediction has", self.prediction_holds),
            _labelled("Reference has", self.reference_holds),
            _labelled("Background", self.background),
            _labelled("Not annotated", self.unannotated),
        )
        super().__init__(widgets=[column(self.summary, self.folded)], labels=False)
        self.margins = (0, 0, 0, 0)
        self.rule.changed.connect(self._on_rule)
        self.prediction_holds.changed.connect(self._on_prediction_holds)
        self.reference_holds.changed.connect(self._on_reference_holds)
        self.background.changed.connect(lambda value: self._set("background", value))
        self.unannotated.changed.connect(lambda value: self._set("unannotated", value))

    def keywords(self, prediction: Layer) -> dict[str, Any]:
        """Keywords for `evaluate`."""
        known = {"pairing": "clusters"} if prediction.metadata.get(CLUSTERS_KEY) else {}
        known |= {"prediction_holds": "objects"} if prediction.metadata.get(OBJECTS_KEY) else {}
        return known | self._of_reference | self._of_prediction.get(prediction, {})

    def forget(self, prediction: Layer | None = None) -> None:
        """Drop the choices for one prediction, or else all."""
        if prediction is None:
            self._of_reference.clear()
            self._of_prediction.clear()
        else:
            self._of_prediction.pop(prediction, None)

    def show_result(
        self, result: Evaluation, prediction: Layer, true_names: Mapping[int, str]
    ) -> None:
        self._own = self._of_prediction.setdefault(prediction, {})
        options, table = self.keywords(prediction), result.reading.table
        classes = [(value_name(result, true_names, c, True), c) for c in table.columns.tolist()]
        rule = options.get("pairing", "auto")
        by_hand = isinstance(rule, dict)
        rules = [*_RULES, ("By hand", _BY_HAND)] if by_hand else _RULES
        self.rule.offer(rules, _BY_HAND if by_hand else rule)
        self.prediction_holds.offer(_HOLDS, options.get("prediction_holds", "auto"))
        self.reference_holds.offer(_HOLDS, options.get("reference_holds", "auto"))
        self.background.offer([("Automatic", None), *classes], options.get("background"))
        mask = result.reading.reference.mask
        values = mask.values[[0, -1]] if result.reading.reference.has_object_ids else mask.values
        self.unannotated.offer(
            [_AUTOMATIC, ("Nothing", None), *((mask.name_of(v), v) for v in values.tolist())],
            options.get("unannotated", "auto"),
        )
        self._paired = {value: result.pairing.classes[value] for value in table.index.tolist()}
        names = {
            value: value_name(result, class_names(prediction), value, False)
            for value in self._paired
        }
        self._list_values(list(names.values()), classes)
        pairs = [
            f"{', '.join(members)} → {name}"
            for name, class_id in classes
            if (members := [names[v] for v, target in self._paired.items() if target == class_id])
        ]
        self.summary.value = (
            f"Pairing, predicted → reference:\n{';  '.join(pairs)}\n{result.pairing.reason}"
        )

    def _list_values(self, names: list[str], classes: list[tuple[str, int]]) -> None:
        self.values.clear()
        self.targets = []
        for name, (value, target) in zip(names, self._paired.items(), strict=True):
            choice = Choice(
                tooltip=f"<p>The reference class that the predicted {escape(name)} stands for"
            )
            known = target if target in dict(classes).values() else None
            choice.offer([*classes, ("No class", None)], known)
            choice.changed.connect(partial(self._on_pair, value))
            self.targets.append(choice)
            self.values.append(_labelled(f"{shortened(name, 11)} →", choice))

    def _on_pair(self, value: int, target: int | None) -> None:
        self._paired[value] = target
        self._own["pairing"] = dict(self._paired)
        self._rescore()

    def _on_rule(self, rule: str) -> None:
        if rule != _BY_HAND:
            self._own["pairing"] = rule
            self._rescore()

    def _on_prediction_holds(self, holds: str) -> None:
        self._own.clear()
        self._own["prediction_holds"] = holds
        self._rescore()

    def _on_reference_holds(self, holds: str) -> None:
        self.forget()  # its classes are others now
        self._set("reference_holds", holds)

    def _set(self, keyword: str, value: object) -> None:
        self._of_reference[keyword] = value
        self._rescore()
