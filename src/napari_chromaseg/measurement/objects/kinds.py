"""Sorting objects into kinds, taught by a few of each."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ...defaults import MAX_CLASSES, SEED
from ...errors import InputError
from ...images.threads import one_blas_thread
from ...learning.network.levenberg_marquardt import Schedule, train
from ...learning.network.losses import CrossEntropy, class_codes, softmax
from ...learning.network.perceptron import Network, with_ones
from ...palettes.settings import checked_seed
from .columns import measure_columns

_UNITS = 4
_DECAY = 0.01
_NOISE = 0.5  # in standard deviations; without it, a few examples are learnt by heart
_SAMPLES = 256  # the examples are repeated, with noise, to about this many
_MOST_EXAMPLES = 4096
_FARTHEST = 4.0  # standard deviations
_SCHEDULE = Schedule(steps=15, first_mu=0.1, tolerance=1e-3, jacobian_rows=600)
_BY_RATIO = ("area", "perimeter", "length", "width")


class ObjectClassifier:
    """Learns kinds of objects from their measures, with a small Levenberg-Marquardt network.

    Parameters
    ----------
    seed
        The same seed and examples give the same kinds.
    """

    def __init__(self, seed: int = SEED) -> None:
        self.seed = checked_seed(seed)
        self.kinds: list[Any] = []
        self.measures: list[str] = []

    def fit(self, table: pd.DataFrame, kinds: Mapping[int, Hashable]) -> Self:
        """Learn from some objects of a table.

        Parameters
        ----------
        table
            From `find_objects`. Every column of numbers is used, but not an object's label, place
            or region.
        kinds
            The kind of each example, by its label, such as `{12: "dividing", 40: "debris"}`.
        """
        labels = pd.Index(table["label"]) if "label" in table else table.index
        if not labels.is_unique:
            raise InputError("The table has a label twice. Give each object its own.")
        if unknown := [label for label in kinds if label not in labels]:
            raise InputError(f"The table has no object {unknown[0]}. Use its column 'label'.")
        names = list(dict.fromkeys(kinds.values()))
        if not 2 <= len(names) <= MAX_CLASSES or len(kinds) > _MOST_EXAMPLES:
            raise InputError(
                f"Give examples of 2 to {MAX_CLASSES} kinds, and {_MOST_EXAMPLES} at most in all."
            )
        examples = table.iloc[labels.get_indexer(pd.Index(list(kinds)))]
        measures = [name for name in measure_columns(table) if examples[name].nunique() > 1]
        if not measures:
            raise InputError("The examples differ in none of their measures. Choose others.")
        self.kinds, self.measures = names, measures
        self._is_by_ratio = [
            name in _BY_RATIO or name.startswith("integrated") for name in measures
        ] & (examples[measures].min().to_numpy() > 0)
        values = self._values(examples)
        self._centre = np.nanmean(values, axis=1, keepdims=True)
        self._spread = np.nanstd(values, axis=1, keepdims=True)
        self._learn(self._inputs(examples), np.array([names.index(k) for k in kinds.values()]))
        return self

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """The kind of each object, with the table's index."""
        best = self.predict_proba(table).to_numpy().argmax(axis=1)
        return pd.Series(np.array(self.kinds, object)[best], table.index, name="kind")

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """The probability of each kind (columns) for each object (rows)."""
        if not self.kinds:
            raise InputError("Call fit before predict.")
        if missing := [name for name in self.measures if name not in table]:
            raise InputError(
                f"The kinds were taught with the measure '{missing[0]}', which these objects "
                "lack. Measure them in the same channels."
            )
        scores = class_codes(len(self.kinds)) @ self._network(with_ones(self._inputs(table)))
        return pd.DataFrame(softmax(scores).T, table.index, self.kinds)

    def _values(self, table: pd.DataFrame) -> np.ndarray:
        values = np.array(table[self.measures].to_numpy(float).T)
        values[self._is_by_ratio] = np.log(values[self._is_by_ratio].clip(np.finfo(float).tiny))
        return values

    def _inputs(self, table: pd.DataFrame) -> np.ndarray:
        scores = np.nan_to_num((self._values(table) - self._centre) / self._spread)
        return np.asarray(scores.clip(-_FARTHEST, _FARTHEST), np.float32)

    def _learn(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        rng, count = np.random.default_rng(self.seed), len(self.kinds)
        repeats = max(_SAMPLES // len(targets), 1)
        inputs, targets = np.tile(inputs, repeats), np.tile(targets, repeats)
        inputs += _NOISE * rng.standard_normal(inputs.shape, np.float32)
        weights = 1 / (count * np.bincount(targets)[targets])
        shares = np.arange(count)[:, None] == targets
        loss = CrossEntropy(shares.astype(np.float32), weights.astype(np.float32))
        start = Network.random(len(inputs), max(_UNITS, count), count - 1, rng)
        decay = np.full(start.vector.size, _DECAY)
        with one_blas_thread():
            self._network = train(start, with_ones(inputs), loss, decay, _SCHEDULE, rng)
