"""Which predicted value stands for which reference class.

Numbers are trusted wherever the two masks could share them, so that a swap shows as an error.
Overlap decides only where the numbers cannot.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ..errors import InputError

RULES = ("auto", "numbers", "clusters")

Classes = dict[int, int | None]

_SURPLUS_OF_CLUSTERS = 3  # so many more values than classes are no invented classes
_SHARE_OF_A_CLUSTER = 0.2  # nor is a value that makes up this much of a class
_SUSPICIOUS_GAIN = 0.25  # in mean IoU, from pairing by overlap instead

_REASONS = {
    "numbers": "Equal numbers are paired, as both masks number their classes alike.",
    "order": "Background is paired with background, and the other classes in order.",
    "inverted": "The reference shows dark objects on a light ground, so its 0 is the object.",
    "overlap": "The masks number their classes differently, so they are paired by overlap.",
    "clusters": "Each predicted cluster joins the class that it overlaps most: its best case.",
    "given": "The pairing was set by hand.",
}


@dataclass(frozen=True)
class Pairing:
    """`classes` maps each predicted value to a reference class, or to None if it has none."""

    classes: Classes
    rule: str
    background: int | None
    doubt: str | None = None
    expected: tuple[int, ...] = ()  # reference classes that other images of a series have

    @property
    def reason(self) -> str:
        return _REASONS[self.rule]

    def reference_classes(self, table: pd.DataFrame) -> set[int]:
        paired = (target for target in self.classes.values() if target is not None)
        return {*table.columns.tolist(), *self.expected, *paired}

    def with_own_classes(self, table: pd.DataFrame) -> Classes:
        """`classes`, with a new class for each value that has none but 0, which is no value.

        The new class has the value's own number where that is free.
        """
        classes = dict(self.classes)
        taken = self.reference_classes(table)
        for value, target in self.classes.items():
            if target is None and value != 0:
                classes[value] = own = max(taken) + 1 if value in taken else value
                taken.add(own)
        return classes


@dataclass(frozen=True)
class Clues:
    """What the pairing may know of the masks, beyond how they overlap."""

    comparable: bool = True  # False where ids of objects or colours stand in for class numbers
    prediction_is_bool: bool = False
    background: int | None = None  # the reference's


def pair(table: pd.DataFrame, how: str | Mapping[int, int | None], clues: Clues) -> Pairing:
    """Pair the rows (predicted values) of a table of pixel counts with its columns (classes)."""
    if isinstance(how, Mapping):
        numbers = [*how, *(target for target in how.values() if target is not None)]
        if not all(isinstance(number, int | np.integer) for number in numbers):
            raise InputError(f"The pairing {how} must map whole numbers to whole numbers or None.")
        automatic = pair(table, "auto", clues)
        given = {value: how.get(value, target) for value, target in automatic.classes.items()}
        return Pairing(given, "given", automatic.background)
    if how not in RULES:
        raise InputError(
            f"The pairing '{how}' is unknown. Use {', '.join(RULES)}, or a dictionary from "
            "predicted values to reference classes."
        )
    if how == "numbers":
        return _by_number(table, clues.background)
    clusters = _as_clusters(table, clues)
    if how == "clusters" or len(table) >= max(table.shape[1], 2) + _SURPLUS_OF_CLUSTERS:
        return clusters
    strict = _one_to_one(table, clues)
    if _leftovers_are_clusters(table, strict):
        return clusters
    if _mean_iou(table, clusters.classes) > _mean_iou(table, strict.classes) + _SUSPICIOUS_GAIN:
        doubt = (
            "Another pairing would score far better. Either the prediction mixes up its classes, "
            "or its numbers are arbitrary: in that case pair them as clusters."
        )
        return replace(strict, doubt=doubt)
    return strict


def _one_to_one(table: pd.DataFrame, clues: Clues) -> Pairing:
    values, classes, true_ground = table.index.tolist(), table.columns.tolist(), clues.background
    if clues.comparable and values == classes and not clues.prediction_is_bool:
        return _by_number(table, true_ground)
    if _zero_is_missing(table):
        rest = _one_to_one(table.drop(index=0), clues)
        return replace(rest, classes={0: None, **rest.classes})

    ground = 0 if clues.prediction_is_bool or 0 in values else 1 if 1 in values else None
    if ground == 0 and classes == [1] == values[-1:]:
        return _by_number(table, None)  # both are 0/1 masks, and the reference is all object
    is_inverted = 0 in classes and len(classes) == 2 and true_ground == classes[1]
    if (
        clues.comparable
        and not is_inverted
        and _share_numbers(values, classes, ground, true_ground)
    ):
        return _by_number(table, true_ground)
    if true_ground is None:
        is_all_object = len(classes) == 1
        return _by_overlap(table, {v: None for v in values if is_all_object and v == ground}, None)

    grounds: Classes = {value: true_ground for value in values if value == ground}
    objects = [value for value in values if value != ground]
    true_objects = [c for c in classes if c != true_ground]
    if ground is None and len(objects) > len(true_objects):  # one of them is its background
        return _by_overlap(table, {}, true_ground)
    if len(objects) == len(true_objects) == 1:
        rule = "inverted" if is_inverted else "order"
        return Pairing(grounds | {objects[0]: true_objects[0]}, rule, true_ground)
    # A mask of one class, with the number that any first class has, does not say which it shows.
    is_binary = objects == [(1 if ground is None else ground) + 1]
    if clues.comparable and objects and true_objects:
        for shift in (0, true_ground - (1 if ground is None else ground)):
            moved = {value: value + shift for value in objects}
            starts_alike = min(true_objects) == (ground or 1) + 1 if shift == 0 else not is_binary
            if starts_alike and _nested(set(moved.values()), set(true_objects)):
                kept: Classes = {v: c if c in true_objects else None for v, c in moved.items()}
                return Pairing(grounds | kept, "order", true_ground)
    return _by_overlap(table, grounds, true_ground)


def _zero_is_missing(table: pd.DataFrame) -> bool:
    """In masks with background 1, 0 marks missing pixels."""
    others = set(table.index) - {0}
    if 0 not in table.index or len(others) < 2:
        return False
    if set(table.columns) == others:
        return True
    return 1 in others and 0 not in table.idxmax().tolist()


def _share_numbers(
    values: list[int], classes: list[int], ground: int | None, true_ground: int | None
) -> bool:
    if {ground, true_ground} == {0, 1} or (ground is None and classes[:2] == [0, 1]):
        return False
    objects, true_objects = set(values) - {ground}, set(classes) - {true_ground}
    shared = len(objects & true_objects)
    return _nested(set(values), set(classes)) or (
        shared > 0 and 2 * shared >= min(len(objects), len(true_objects))
    )


def _nested(first: set[int], second: set[int]) -> bool:
    return first <= second or second <= first


def _by_number(table: pd.DataFrame, background: int | None) -> Pairing:
    classes = table.columns.tolist()
    same = {value: value if value in classes else None for value in table.index.tolist()}
    return Pairing(same, "numbers", background)


def _by_overlap(table: pd.DataFrame, fixed: Classes, background: int | None) -> Pairing:
    """One to one, with the highest total IoU, for all but the `fixed` values."""
    union = np.add.outer(table.sum(axis=1).to_numpy(), table.sum().to_numpy()) - table
    iou = (table / union.clip(lower=1)).drop(index=list(fixed))
    taken = list(fixed.values())
    if len(iou) < len(iou.columns):  # no predicted object is taken for the background
        taken.append(background)
    iou = iou.drop(columns=iou.columns.intersection(taken))
    rows, columns = linear_sum_assignment(iou.to_numpy(), maximize=True)
    found = dict(zip(iou.index[rows].tolist(), iou.columns[columns].tolist(), strict=True))
    doubt = None
    if list(found.values()) != sorted(found.values()):
        doubt = (
            "The classes are paired out of order. Overlap cannot tell whether the prediction "
            "swapped two classes, so check the pairing."
        )
    classes = {value: (fixed | found).get(value) for value in table.index.tolist()}
    return Pairing(classes, "overlap" if found else "order", background, doubt)


def _as_clusters(table: pd.DataFrame, clues: Clues) -> Pairing:
    values, targets = table.index.tolist(), table.columns.tolist()
    classes: Classes = dict(zip(values, table.idxmax(axis=1).tolist(), strict=True))
    for target in targets:  # a small class may be the majority of no cluster
        homes = list(classes.values())
        spare = [value for value, home in classes.items() if homes.count(home) > 1]
        if target not in homes and table.loc[spare, target].any():
            overlap = table[target] / (table.sum(axis=1) + table[target].sum())
            classes[int(overlap[spare].idxmax())] = target
    return Pairing(classes, "clusters", clues.background)


def _leftovers_are_clusters(table: pd.DataFrame, strict: Pairing) -> bool:
    """Whether values without a class are further clusters, rather than invented classes."""
    leftovers = [value for value, c in strict.classes.items() if c is None and value != 0]
    if not leftovers or not 2 <= table.shape[1] < len(table):
        return False
    main = table.idxmax(axis=1)
    paired = {value: c for value, c in strict.classes.items() if c is not None}
    if strict.rule == "numbers" and len(leftovers) == 1:
        homes = [main[value] for value in paired]
        if len(set(homes)) == len(homes):  # right or swapped, these are classes
            return False
    shares = table.loc[leftovers].sum() / table.sum().clip(lower=1)
    return bool(shares[main[leftovers].unique()].max() >= _SHARE_OF_A_CLUSTER)


def _mean_iou(table: pd.DataFrame, classes: Classes) -> float:
    counts = table.to_numpy()
    members = np.array([[classes[v] == c for c in table.columns] for v in table.index])
    agreed = (counts * members).sum(axis=0)
    union = counts.sum(axis=0) + counts.sum(axis=1) @ members - agreed
    return float(np.mean(agreed / np.maximum(union, 1)))
