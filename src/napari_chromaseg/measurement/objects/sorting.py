"""Which objects count, and as what kind."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ..scale import Scale
from .columns import length_power, measure_columns
from .kinds import ObjectClassifier

NOT_AN_OBJECT = "not an object"
PLAIN_KIND = "object"


@dataclass(frozen=True)
class Limit:
    """A range of one measure, both ends included. None is no end."""

    measure: str
    low: float | None = None
    high: float | None = None

    def holds(self, table: pd.DataFrame) -> np.ndarray:
        if self.measure not in table:
            raise InputError(
                f"The objects have no measure '{self.measure}'. They have "
                f"{', '.join(measure_columns(table))}."
            )
        values = table[self.measure].to_numpy(float)
        low = -math.inf if self.low is None else self.low
        return np.asarray(
            (values >= low) & (values <= (math.inf if self.high is None else self.high))
        )


@dataclass(frozen=True)
class Rule:
    kind: str
    limit: Limit


@dataclass(frozen=True)
class Example:
    kind: str
    measures: Mapping[str, float | None]
    image_id: str = ""  # where it was marked


@dataclass(frozen=True)
class Sorting:
    """Objects outside any of `filters` are left out. The rest are sorted, first as `examples`
    teach and then by the first of `rules` that holds. Sizes are in the unit of `scale`."""

    filters: tuple[Limit, ...] = ()
    examples: tuple[Example, ...] = ()
    rules: tuple[Rule, ...] = ()
    other_kind: str = PLAIN_KIND  # of the objects that nothing sorts
    scale: Scale | None = None
    channels: tuple[str, ...] = ()  # as `channel_columns` named them

    @property
    def kinds(self) -> list[str]:
        """Those that are counted, in the order of the tables."""
        taught = [example.kind for example in self.examples]
        rest = [] if self._classifier else [self.other_kind]
        names = dict.fromkeys([*(rule.kind for rule in self.rules), *taught, *rest])
        return [name for name in names if name != NOT_AN_OBJECT]

    def sorted(self, table: pd.DataFrame, marks: Mapping[int, str]) -> np.ndarray:
        """The kind of each row. An object that the user has marked passes the filters."""
        kinds = np.full(len(table), self.other_kind, object)
        if self._classifier:
            kinds[:] = self._classifier.predict(table).to_numpy()
        for limit in self.filters:
            kinds[~limit.holds(table)] = NOT_AN_OBJECT
        kinds[np.searchsorted(table["label"], list(marks))] = list(marks.values())
        is_object = kinds != NOT_AN_OBJECT
        for rule in reversed(self.rules):
            kinds[is_object & rule.limit.holds(table)] = rule.kind
        return kinds

    def at(self, scale: Scale, channels: tuple[str, ...]) -> "Sorting":
        """The same for another image: in its unit, and by its names for the channels.

        A channel is known by its name if the image has that, and else by its position.
        """
        is_alike = len(channels) == len(self.channels) or not self.channels
        channels = channels if is_alike else self.channels
        if (self.scale, self.channels) == (scale, channels):
            return self
        length = 1.0 if self.scale is None else self.scale.length_in(scale)
        pairs = zip(self.channels, channels, strict=False)
        endings = {
            old: new for old, new in pairs if old not in channels and new not in self.channels
        }

        def renamed(measure: str) -> str:
            start, word, end = measure.partition("intensity")
            return start + endings.get(word + end, word + end)

        def converted(measure: str, value: float | None) -> float | None:
            return value and value * length ** length_power(measure, scale)

        def limit(own: Limit) -> Limit:
            ends = (converted(own.measure, end) for end in (own.low, own.high))
            return Limit(renamed(own.measure), *ends)

        def example(own: Example) -> Example:
            return replace(
                own, measures={renamed(n): converted(n, v) for n, v in own.measures.items()}
            )

        return Sorting(
            tuple(map(limit, self.filters)),
            tuple(map(example, self.examples)),
            tuple(Rule(rule.kind, limit(rule.limit)) for rule in self.rules),
            self.other_kind,
            scale,
            channels,
        )

    def taught(self, image_id: str, table: pd.DataFrame, marks: Mapping[int, str]) -> "Sorting":
        """With the marked objects of one image as its examples, in place of the earlier ones."""
        rows = table.iloc[np.searchsorted(table["label"], list(marks))][measure_columns(table)]
        own = [
            Example(
                kind, {str(n): v if math.isfinite(v) else None for n, v in row.items()}, image_id
            )
            for kind, row in zip(marks.values(), rows.to_dict("records"), strict=True)
        ]
        others = [example for example in self.examples if example.image_id != image_id]
        examples = tuple(sorted([*others, *own], key=lambda example: example.image_id))
        return self if examples == self.examples else replace(self, examples=examples)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Sorting":
        scale = stored["scale"]
        return cls(
            tuple(Limit(**limit) for limit in stored["filters"]),
            tuple(Example(**example) for example in stored["examples"]),
            tuple(Rule(rule["kind"], Limit(**rule["limit"])) for rule in stored["rules"]),
            str(stored["other_kind"]),
            scale and Scale(tuple(scale["size"]), scale["unit"]),
            tuple(stored["channels"]),
        )

    @cached_property
    def _classifier(self) -> ObjectClassifier | None:
        """None until there are two kinds to tell apart. It uses the measures that all have."""
        kinds = dict(enumerate(example.kind for example in self.examples))
        if len(set(kinds.values())) < 2:
            return None
        shared = set.intersection(*(set(example.measures) for example in self.examples))
        table = pd.DataFrame([dict(example.measures) for example in self.examples], dtype=float)
        return ObjectClassifier().fit(table[sorted(shared)], kinds)
