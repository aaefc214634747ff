"""Which pixels to ask about, in an order that is a fair sample wherever the user stops."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice, zip_longest

import numpy as np

from .census import Pixel, Stratum

# How often a mask is wrong at each level, in its largest class and in the others. These only share
# out the questions and shape the prior: the estimates are unbiased whatever they are.
_ERRORS_OF_GROUND = (0.3, 0.13, 0.035, 0.008, 0.002)
_ERRORS_OF_OBJECTS = (0.5, 0.33, 0.2, 0.1, 0.06)
_FEWEST_PER_STRATUM = 2
_SHUFFLED_TOGETHER = 20  # so that a spot's place in the order says nothing of its class
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2


def expected_errors(strata: Sequence[Stratum]) -> np.ndarray:
    areas = _class_areas(strata)
    grounds = {group: max(own, key=own.__getitem__) for group, own in areas.items()}
    rates = (
        (_ERRORS_OF_GROUND if s.class_id == grounds[s.group] else _ERRORS_OF_OBJECTS)[s.level]
        for s in strata
    )
    return np.fromiter(rates, float)


def questions(strata: Sequence[Stratum], seed: int) -> Iterator[tuple[int, Pixel]]:
    """Pixels, each with its stratum, until there are no more. Groups take turns."""
    rng = np.random.default_rng(seed)
    supplies = [
        _spread_over(s, start) for s, start in zip(strata, rng.random(len(strata)), strict=True)
    ]
    members = defaultdict(list)
    for number, stratum in enumerate(strata):
        members[stratum.group].append(number)
    importance = _importance(strata)
    turns = zip_longest(*(_apportioned(own, importance, supplies) for own in members.values()))
    ordered = (question for turn in turns for question in turn if question)
    while block := list(islice(ordered, _SHUFFLED_TOGETHER)):
        yield from (block[place] for place in rng.permutation(len(block)))


def _class_areas(strata: Sequence[Stratum]) -> dict[str | None, dict[int, float]]:
    areas: dict[str | None, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for stratum in strata:
        areas[stratum.group][stratum.class_id] += stratum.area
    return areas


def _importance(strata: Sequence[Stratum]) -> np.ndarray:
    """Neyman's allocation, with more weight on the smaller of several kinds of object."""
    areas, errors = _class_areas(strata), expected_errors(strata)
    weights = []
    for stratum in strata:
        *objects, ground = sorted(areas[stratum.group].values())
        own = areas[stratum.group][stratum.class_id]
        weights.append(stratum.area * (1 if own == ground else math.sqrt(np.mean(objects) / own)))
    importance: np.ndarray = np.array(weights) * np.sqrt(errors * (1 - errors))
    return importance


def _apportioned(
    members: list[int], importance: np.ndarray, supplies: list[Iterator[Pixel]]
) -> Iterator[tuple[int, Pixel]]:
    """Each question goes to the stratum where it lowers the variance most."""
    asked: Counter[int] = Counter()

    def claim(number: int) -> tuple[int, float, int]:
        n = asked[number]
        gain = importance[number] / math.sqrt(max(n * (n + 1), 1))
        return min(n, _FEWEST_PER_STRATUM), -gain, number

    claims = sorted(map(claim, members))
    while claims:
        number = heapq.heappop(claims)[-1]
        if pixel := next(supplies[number], None):
            yield number, pixel
            asked[number] += 1
            heapq.heappush(claims, claim(number))


def _spread_over(stratum: Stratum, start: float) -> Iterator[Pixel]:
    """Every pixel is as likely as any other, and any number of them covers all images evenly."""
    seen: set[Pixel] = set()
    total = stratum.pixels.sum()
    for step in count():
        if len(seen) == total:
            return
        pixel = stratum.pixel_at((start + step * _GOLDEN_STEP) % 1)
        if pixel not in seen:
            seen.add(pixel)
            yield pixel
