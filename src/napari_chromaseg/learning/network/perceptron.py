"""A network with one layer of tanh units and linear outputs. Samples lie along the last axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MOST_UNITS = 256


@dataclass(frozen=True, eq=False)
class Network:
    """Inputs end with a row of ones, so the last column of each matrix is its bias."""

    first: np.ndarray  # (units, inputs + 1)
    second: np.ndarray  # (outputs, units + 1)

    @classmethod
    def random(cls, inputs: int, units: int, outputs: int, rng: np.random.Generator) -> "Network":
        first = rng.normal(0, 0.7 / np.sqrt(inputs), (units, inputs + 1))
        first[:, -1] = rng.normal(0, 0.5, units)
        second = rng.normal(0, 0.5 / np.sqrt(units), (outputs, units + 1))
        return cls(first.astype(np.float32), second.astype(np.float32))

    @classmethod
    def checked(cls, first: np.ndarray, second: np.ndarray, inputs: int, outputs: int) -> "Network":
        """A network from stored weights."""
        network = cls(np.array(first, np.float32), np.array(second, np.float32))
        units = len(network.first)
        shapes = network.first.shape, network.second.shape
        if shapes != ((units, inputs + 1), (outputs, units + 1)) or not 0 < units <= _MOST_UNITS:
            raise ValueError("its weights do not fit its features and classes")
        if not np.isfinite(network.vector).all():
            raise ValueError("its weights are not all numbers")
        return network

    @classmethod
    def mean_of(cls, members: Sequence["Network"]) -> "Network":
        """The one wider network whose output is the mean of the members' outputs."""
        bias = sum(member.second[:, -1:] for member in members)
        second = np.hstack([*(member.second[:, :-1] for member in members), bias])
        return cls(np.vstack([member.first for member in members]), second / len(members))

    @cached_property
    def vector(self) -> np.ndarray:
        return np.concatenate([self.first.ravel(), self.second.ravel()])

    def with_vector(self, vector: np.ndarray) -> "Network":
        vector = vector.astype(self.first.dtype)
        first, second = vector[: self.first.size], vector[self.first.size :]
        return Network(first.reshape(self.first.shape), second.reshape(self.second.shape))

    def hidden(self, inputs: np.ndarray) -> np.ndarray:
        sums: np.ndarray = self.first @ inputs
        np.tanh(sums, out=sums)
        return sums

    def outputs(self, hidden: np.ndarray) -> np.ndarray:
        return np.asarray(np.dot(self.second[:, :-1], hidden) + self.second[:, -1:])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.outputs(self.hidden(inputs))

    def jacobian(
        self, inputs: np.ndarray, hidden: np.ndarray, directions: np.ndarray
    ) -> np.ndarray:
        """(weights, samples): each weight's effect on each sample's output along its direction."""
        jacobian = np.empty((self.vector.size, inputs.shape[1]), inputs.dtype)
        first, second = np.split(jacobian, [self.first.size])
        back = self.back(hidden, directions)
        np.multiply(back[:, None], inputs, out=first.reshape(*self.first.shape, -1))
        np.multiply(
            directions[:, None], with_ones(hidden), out=second.reshape(*self.second.shape, -1)
        )
        return jacobian

    def gradient(self, inputs: np.ndarray, hidden: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Jᵀe, without forming J."""
        first, second = self.back(hidden, errors) @ inputs.T, errors @ with_ones(hidden).T
        return np.concatenate([first.ravel(), second.ravel()])

    def back(self, hidden: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(units, samples): the effect of each unit's sum on the output along `directions`."""
        return np.asarray(np.dot(self.second[:, :-1].T, directions) * (1 - hidden * hidden))


def with_ones(values: np.ndarray) -> np.ndarray:
    return np.vstack([values, np.ones((1, values.shape[1]), values.dtype)])
