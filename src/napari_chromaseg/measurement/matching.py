"""Matching the objects of two masks one to one, by IoU."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from skimage.measure import label

from .counting import encoded, looked_up, overlaps
from .numbering import Side

_SMALLEST_PART = 0.1  # of an object: a speck beside the main piece does not make a split


class Numbered(NamedTuple):
    """Objects 1 to n of a stack. `rows` and `ids` have an entry for each, after one for 0."""

    labels: np.ndarray
    rows: np.ndarray  # the object's class, as a row of the table of classes
    ids: np.ndarray  # its id in the mask, where the mask has one per object; otherwise its number

    @property
    def total(self) -> int:
        return len(self.rows) - 1


def numbered(side: Side, row_of_code: np.ndarray, is_object: np.ndarray) -> Numbered:
    """The objects of the rows that `is_object` marks. No object spans two frames."""
    mask, kept = side.mask, is_object[row_of_code]
    if side.has_object_ids:
        seeds = np.where(kept, np.arange(1, len(kept) + 1), 0)
    else:  # clusters that make up one class join into one object
        seeds = np.where(kept, row_of_code + 1, 0)
    seeds = seeds.astype(np.min_scalar_type(seeds.max()))
    labels = np.empty(mask.codes.shape, np.uint32)
    codes, total = [np.zeros(1, np.intp)], 0
    for target, frame in zip(labels, mask.codes, strict=True):
        if side.has_object_ids:
            present, _, found = encoded(frame)
            numbers = np.cumsum(kept[present]) * kept[present]
            target[...] = looked_up(numbers.astype(np.uint32), found)
            codes.append(present[kept[present]])
        else:
            target[...], count = label(looked_up(seeds, frame), return_num=True)
            pieces = overlaps(target, frame, None)
            code_of = np.zeros(count + 1, np.intp)
            code_of[pieces.first] = pieces.second
            codes.append(code_of[1:])
        if total:
            np.add(target, total, out=target, where=target > 0)
        total += len(codes[-1])
    code = np.concatenate(codes).astype(np.intp)
    ids = mask.values[code] if side.has_object_ids else np.arange(total + 1)
    return Numbered(labels, row_of_code[code], ids)


@dataclass(frozen=True, eq=False)
class Matches:
    """Each array has an entry per object, after one for 0. Areas count the scored pixels."""

    prediction: Numbered
    reference: Numbered
    predicted_pixels: np.ndarray
    true_pixels: np.ndarray
    partner: np.ndarray  # for a reference object: the predicted one, or 0
    iou: np.ndarray  # ... and its IoU with that, or else its highest
    is_split: np.ndarray
    in_merger: np.ndarray
    predicted_iou: np.ndarray  # for a predicted object: its highest IoU
    is_merger: np.ndarray

    @property
    def is_missed(self) -> np.ndarray:
        return np.asarray((self.partner == 0) & (self.true_pixels > 0))

    @property
    def is_extra(self) -> np.ndarray:
        extra: np.ndarray = self.predicted_pixels > 0
        extra[self.partner] = False
        return extra

    def counts(self, rows: int) -> pd.DataFrame:
        """For each row of the table of classes, how its objects fared."""

        def count(objects: Numbered, chosen: np.ndarray) -> np.ndarray:
            return np.bincount(objects.rows[chosen], minlength=rows)

        table = pd.DataFrame(
            {
                "found": count(self.reference, self.partner > 0),
                "missed": count(self.reference, self.is_missed),
                "extra": count(self.prediction, self.is_extra),
                "split": count(self.reference, self.is_split),
                "merged": count(self.prediction, self.is_merger),
            }
        )
        return table.assign(f1=2 * table.found / (2 * table.found + table.missed + table.extra))


def match(
    prediction: Numbered, reference: Numbered, scored: np.ndarray | None, threshold: float
) -> Matches:
    """Match objects of one class whose IoU is at least `threshold`, the best pairs first."""
    predicted, true, shared = overlaps(prediction.labels, reference.labels, scored)
    predicted_pixels = np.bincount(predicted, shared, prediction.total + 1)
    true_pixels = np.bincount(true, shared, reference.total + 1)
    predicted_pixels[0] = true_pixels[0] = 0
    keep = (predicted > 0) & (true > 0) & (prediction.rows[predicted] == reference.rows[true])
    predicted, true, shared = predicted[keep], true[keep], shared[keep]
    of_predicted, of_true = shared / predicted_pixels[predicted], shared / true_pixels[true]
    iou = shared / (predicted_pixels[predicted] + true_pixels[true] - shared)

    order = np.lexsort((-shared, -iou))
    chosen = np.full(reference.total + 1, -1)  # a pair for each reference object
    best_first = order[np.unique(true[order], return_index=True)[1]]
    chosen[true[best_first]] = best_first
    partner, taken = np.zeros(reference.total + 1, np.intp), set()
    order = order[iou[order] >= threshold]
    for index, p, t in zip(
        order.tolist(), predicted[order].tolist(), true[order].tolist(), strict=True
    ):
        if not partner[t] and p not in taken:
            partner[t], chosen[t] = p, index
            taken.add(p)

    is_piece = (of_predicted > 0.5) & (of_true >= _SMALLEST_PART)
    is_member = (of_true > 0.5) & (of_predicted >= _SMALLEST_PART)
    is_merger = np.bincount(predicted[is_member], minlength=prediction.total + 1) >= 2
    in_merger = np.zeros(reference.total + 1, bool)
    in_merger[true[is_member & is_merger[predicted]]] = True
    predicted_iou = np.zeros(prediction.total + 1)
    np.maximum.at(predicted_iou, predicted, iou)
    return Matches(
        prediction,
        reference,
        predicted_pixels,
        true_pixels,
        partner,
        iou=np.append(iou, 0)[chosen],
        is_split=np.bincount(true[is_piece], minlength=reference.total + 1) >= 2,
        in_merger=in_merger,
        predicted_iou=predicted_iou,
        is_merger=is_merger,
    )
