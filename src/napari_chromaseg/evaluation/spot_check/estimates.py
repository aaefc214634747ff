"""From the answers in each stratum to shares and scores (Olofsson et al. 2014), with intervals."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

_DRAWS = 4000  # from the posterior
_TAILS = (0.025, 0.975)
_PRIOR_OF_OWN_CLASS = 0.3  # in answers
_PRIOR_OF_ERRORS = (0.1, 0.5)  # the least and the most
_MULTIPLES = (1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6)  # of the answers, tried for halving an interval


@dataclass(frozen=True, eq=False)
class Tally:
    """A row for each stratum, and a column for each class."""

    areas: np.ndarray
    predicted: np.ndarray  # True for the class that the mask gives the stratum
    expected_errors: np.ndarray
    answers: np.ndarray

    def table(self) -> pd.DataFrame:
        """A row for each class. What rests on answers is NaN while there are none."""
        asked = self.answers.sum(axis=1, keepdims=True)
        # A stratum without answers is taken at the mask's word, and widens the interval.
        rates = np.where(asked > 0, self.answers / np.maximum(asked, 1), self.predicted)
        figures = self._figures(rates if asked.any() else rates * np.nan)
        low, high = self._interval()
        columns = {
            "share": figures["share"],
            "share_low": np.minimum(low, figures["share"]),
            "share_high": np.maximum(high, figures["share"]),
            "mask_share": self._mask_shares,
        }
        for name in list(columns):
            columns[name.replace("share", "area")] = columns[name] * self.areas.sum()
        table = pd.DataFrame(columns)
        auma = (table["area"] - table["mask_area"]).abs()
        return table.assign(
            auma=auma,
            ruma=auma / table["area"].where(table["area"] > 0),
            iou=figures["iou"],
            precision=figures["precision"],
            recall=figures["recall"],
            answers=int(asked.sum()),
        )

    def answers_to_halve(self) -> int:
        """How many more, if they go as these did, would halve the widest interval of a share."""
        wanted = self._widest() / 2
        enough = (
            m for m in _MULTIPLES if replace(self, answers=m * self.answers)._widest() <= wanted
        )
        return 10 * math.ceil((next(enough, _MULTIPLES[-1]) - 1) * float(self.answers.sum()) / 10)

    @cached_property
    def _weights(self) -> np.ndarray:
        weights: np.ndarray = self.areas / self.areas.sum()
        return weights

    @cached_property
    def _mask_shares(self) -> np.ndarray:
        shares: np.ndarray = self._weights @ self.predicted
        return shares

    def _figures(self, rates: np.ndarray) -> dict[str, np.ndarray]:
        """`rates` is the share of each true class in each stratum."""
        share, agreed = self._weights @ rates, self._weights @ (rates * self.predicted)
        with np.errstate(invalid="ignore"):
            return {
                "share": share,
                "iou": agreed / (share + self._mask_shares - agreed),
                "precision": agreed / self._mask_shares,
                "recall": agreed / share,
            }

    def _posterior(self) -> np.ndarray:
        """Dirichlet draws. Unlike the normal approximation, they allow for errors not yet seen."""
        others = max(self.answers.shape[1] - 1, 1)
        errors = np.clip(1.2 * np.sqrt(self.expected_errors), *_PRIOR_OF_ERRORS)[:, None] / others
        shapes = self.answers + np.where(self.predicted, _PRIOR_OF_OWN_CLASS, errors)
        drawn = np.random.default_rng(0).standard_gamma(shapes, (_DRAWS, *shapes.shape))
        rates: np.ndarray = drawn / drawn.sum(axis=-1, keepdims=True)
        return rates

    def _interval(self) -> np.ndarray:
        return np.quantile(self._weights @ self._posterior(), _TAILS, axis=0)

    def _widest(self) -> float:
        low, high = self._interval()
        return float((high - low).max())
