"""How likely a mask is to be wrong, and why, with no reference to compare it with.

Three things raise the doubt: the overlap that the model itself expects to lose to its uncertain
pixels, classes that the image's own colours would draw differently, and an image that looks unlike
every painted one.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..images.appearance import Appearance

_COLOUR_WEIGHT = 0.75  # colours alone are a poor judge, so their disagreement counts less
_MISFIT_DOUBT = 0.1  # little, since many such images get a good mask all the same
_WORTH_A_REASON = 0.35
_NEARLY_ALL = 0.99
_MOST_SAMPLED = 2**11
_LLOYD_ROUNDS = 4
_RIDGE = 0.01  # of the largest variance, so that a nearly constant mix of channels decides nothing

# The factors beyond which an image was clearly taken in another way.
_OTHER_EXPOSURE = 1.7
_OTHER_EXPOSURE_IF_CORRECTED = 4.0
_OTHER_MAGNIFICATION = 1.65
_OTHER_BALANCE = 1.6
_TELLING_BALANCE = 1.06  # channels that differ by less could be in any order
_DARKEST = 0.02  # of the bright level: below that, ratios are noise

_LARGER, _SMALLER = (
    f"{size} structures than in the painted images (another magnification?)"
    for size in ("larger", "smaller")
)


class Doubt(NamedTuple):
    value: float  # from 0 to 1
    reason: str
    is_misfit: bool


def doubt_of(
    colours: np.ndarray,
    labels: np.ndarray,
    classes: Mapping[int, str],
    uncertainty: np.ndarray | None = None,
    misfit: Sequence[str] = (),
) -> Doubt:
    """From a plane's (channels, Y, X) colours, its labels, and the classes but the background.

    `uncertainty` is NaN where it is unknown. `misfit` is what `misfit_of` says.
    """
    found = {label: name for label, name in classes.items() if (labels == label).any()}
    moved, unexplained = _colour_disagreement(colours, labels, list(found))
    if uncertainty is None:
        causes = [(unexplained, "the classes are not clearly apart in colour")]
    else:
        lost = _expected_loss(labels, uncertainty, list(classes))
        causes = [(lost, "the model is unsure of many pixels")]
    causes.append((_COLOUR_WEIGHT * moved, "the outlines do not follow the image's colours"))
    value = 1 - (1 - causes[0][0]) * (1 - causes[1][0])
    if set(misfit) - {_LARGER, _SMALLER}:  # another size alone says nothing of the error
        value += _MISFIT_DOUBT * (1 - value)
    reasons = list(misfit)
    if absent := [name for label, name in classes.items() if label not in found]:
        reasons.append(f"no {' or '.join(absent[:3])} was found")
    elif np.isin(labels, [0, *classes]).mean() > _NEARLY_ALL:
        reasons.append("hardly any background was found")
    elif not misfit and value >= _WORTH_A_REASON:
        reasons.append(max(causes)[1])
    return Doubt(round(float(value), 4), "; ".join(reasons), bool(misfit))


def misfit_of(seen: Appearance, painted: Sequence[Appearance], corrects_light: bool) -> list[str]:
    """How an image differs from the painted one that it is most like. Empty if it fits."""
    limit = _OTHER_EXPOSURE_IF_CORRECTED if corrects_light else _OTHER_EXPOSURE
    by_image = [_differences(seen, known, limit) for known in painted]
    return min(by_image, key=len, default=[])


def _differences(seen: Appearance, known: Appearance, exposure_limit: float) -> list[str]:
    new, old = (np.array([a.dark, a.middle, a.bright]) for a in (seen, known))
    if old[-1].max() <= 0:
        return []
    floor = _DARKEST * old[-1].max()
    new, old = (np.log(np.maximum(levels, floor)) for levels in (new, old))
    found = []
    # A dark background says nothing of the exposure, and a bright one may be all that does.
    is_lit = old.mean(axis=1) >= old[-1].mean() - np.log(4)
    gains = (new - old).mean(axis=1)[is_lit]
    gain = gains[-1] if gains[-1] < 0 or len(gains) == 1 else gains[-2:].max()
    if abs(gain) > np.log(exposure_limit):
        found.append(f"much {'darker' if gain < 0 else 'brighter'} than the painted images")
    imbalance = _imbalance(new[1:], old[1:])
    best = min((_imbalance(new[1:, order], old[1:]) for order in _orders(new.shape[1])), default=9)
    if imbalance > np.log(_TELLING_BALANCE) and best < imbalance / 2:
        found.append("channels swapped, it seems, against the painted images")
    elif imbalance > np.log(_OTHER_BALANCE):
        found.append("other colours than in the painted images")
    if seen.grain and known.grain:
        zoom = seen.grain / known.grain
        if max(zoom, 1 / zoom) > _OTHER_MAGNIFICATION:
            found.append(_LARGER if zoom > 1 else _SMALLER)
    return found


def _imbalance(new: np.ndarray, old: np.ndarray) -> float:
    """How far the channels' log levels differ, once a common gain is taken out."""
    change = (new - old).mean(axis=0)
    return float(np.abs(change - change.mean()).max())


def _orders(channels: int) -> list[list[int]]:
    """Each swap of two channels, and each rotation."""
    plain = list(range(channels))
    swaps = [[{a: b, b: a}.get(i, i) for i in plain] for a, b in combinations(plain[:8], 2)]
    return swaps + [plain[shift:] + plain[:shift] for shift in plain[1:8]]


def _expected_loss(labels: np.ndarray, uncertainty: np.ndarray, classes: list[int]) -> float:
    """One less the mean IoU, if each pixel were wrong as often as the model believes."""
    known = ~np.isnan(uncertainty) & (labels > 0)
    labels, wrong = labels[known], uncertainty[known] / 2

    def overlap(inside: np.ndarray, others: int) -> float:
        size, false = np.count_nonzero(inside), float(wrong[inside].sum())
        return float((size - false) / (size + (float(wrong.sum()) - false) / others + 1))

    of_classes = np.mean([overlap(labels == label, len(classes)) for label in classes])
    # A mask that has swallowed the background is as doubtful as one that found nothing.
    return 1 - min(float(of_classes), overlap(~np.isin(labels, classes), 1))


def _colour_disagreement(
    colours: np.ndarray, labels: np.ndarray, classes: list[int]
) -> tuple[float, float]:
    """Let K-means redraw the classes from their mean colours.

    Returns one less the mean IoU of the two, and the share of the variance within the classes.
    """
    height, width = labels.shape
    places = np.flatnonzero(labels)
    places = places[:: 2 * (len(places) // (2 * _MOST_SAMPLED)) + 1]  # odd, to vary the columns
    y, x = np.divmod(places, width)
    around = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]  # a little smoothing, against noise
    points = sum(
        colours[:, (y + dy).clip(0, height - 1), (x + dx).clip(0, width - 1)] for dy, dx in around
    )
    points = np.nan_to_num(np.asarray(points, float), posinf=0, neginf=0)
    ids, own = np.unique(labels.ravel()[places], return_inverse=True)
    judged = np.flatnonzero(np.isin(ids, classes))
    if len(ids) < 2 or not len(judged):
        return 1.0, 1.0
    centres = _centres(points, own, len(ids))
    spread = np.square(points - points.mean(axis=1, keepdims=True)).sum()
    residuals = points - centres[:, own]
    unexplained = np.square(residuals).sum() / spread if spread else 1.0
    points = _whitening(residuals) @ points
    centres = _centres(points, own, len(ids))
    for _ in range(_LLOYD_ROUNDS + 1):
        distances = np.square(centres).sum(axis=0)[:, None] - 2 * np.einsum(
            "ck,cn->kn", centres, points
        )
        nearest = distances.argmin(axis=0)
        centres = _centres(points, nearest, len(ids))
    overlaps = [
        ((own == i) & (nearest == i)).sum() / ((own == i) | (nearest == i)).sum() for i in judged
    ]
    return 1 - float(np.mean(overlaps)), float(unexplained)


def _whitening(residuals: np.ndarray) -> np.ndarray:
    """Plays down what varies within a class. Else K-means would part sun from shade."""
    variances, directions = np.linalg.eigh(residuals @ residuals.T)
    whitening: np.ndarray = (directions / np.sqrt(variances + (_RIDGE * variances.max() or 1))).T
    return whitening


def _centres(points: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    sizes = np.maximum(np.bincount(members, minlength=count), 1)
    return np.array([np.bincount(members, channel, count) / sizes for channel in points])
