"""Fitted regressors as plain arrays. Each checks itself, as it may come from anyone's file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.models.inputs import Array, Input, columns_of, input_matrix

LEAF = -1
MAX_DEPTH = 1000
_CELLS_AT_ONCE = 1 << 20


def logistic(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)


@dataclass(frozen=True, eq=False)
class Trees:
    """The mean of regression trees, whose nodes lie in one list, each before its children.

    Attributes
    ----------
    roots : (trees,) int
    tested : (nodes,) int
        The input that a node tests, or `LEAF`.
    number : (nodes,) float
        A leaf's prediction. At other nodes, an input up to this number goes to the next node.
    jump : (nodes,) int
        How many nodes further on a greater input goes.
    """

    inputs: tuple[Input, ...]
    roots: NDArray[Any]
    tested: NDArray[Any]
    number: NDArray[Any]
    jump: NDArray[Any]

    def __post_init__(self) -> None:
        nodes = self.tested.size
        _require(self.roots, "i", self.roots.size)
        _require(self.tested, "i", nodes)
        _require(self.number, "f", nodes)
        _require(self.jump, "i", nodes)
        if self.tested.min() < LEAF or self.tested.max() >= len(self.inputs):
            raise ValueError("a tree tests an input that does not exist")
        level, seen = self.roots.astype(np.intp), 0
        for _ in range(MAX_DEPTH):
            seen += len(level)
            if seen > nodes or level.min() < 0 or level.max() >= nodes:
                break
            level = level[self.tested[level] != LEAF]
            if not len(level):
                return
            level = np.concatenate([level + 1, level + self.jump[level]])
        raise ValueError("a tree has a branch that does not end in a leaf")

    @property
    def width(self) -> int:
        return len(self.roots)

    def predict(self, matrix: Array) -> Array:
        # In float32, as scikit-learn compared them in training.
        values = matrix.astype(np.float32).ravel()
        nodes = np.tile(self.roots.astype(np.intp), len(matrix))
        starts = np.repeat(np.arange(len(matrix)) * len(self.inputs), self.width)
        moving = np.arange(len(nodes))
        while len(moving := moving[self.tested[nodes[moving]] != LEAF]):
            at = nodes[moving]
            is_greater = values[starts[moving] + self.tested[at]] > self.number[at]
            nodes[moving] = at + np.where(is_greater, self.jump[at], 1)
        return self.number[nodes].reshape(-1, self.width).mean(axis=1, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer of rectified units, whose weighted sum goes through a logistic curve.

    Attributes
    ----------
    weights : (inputs, units) float
    biases, gains : (units,) float
    output : (3,) float
        The sum's constant, and the curve's lower and upper limits.
    """

    inputs: tuple[Input, ...]
    weights: NDArray[Any]
    biases: NDArray[Any]
    gains: NDArray[Any]
    output: NDArray[Any]

    def __post_init__(self) -> None:
        _require(self.weights, "f", len(self.inputs), self.width)
        _require(self.biases, "f", self.width)
        _require(self.gains, "f", self.width)
        _require(self.output, "f", 3)

    @property
    def width(self) -> int:
        return self.biases.size

    def predict(self, matrix: Array) -> Array:
        constant, low, high = self.output
        total = np.maximum(matrix @ self.weights + self.biases, 0) @ self.gains + constant
        return low + (high - low) * logistic(total)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of regressors."""

    members: tuple[Trees | Network, ...]
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        _require(np.array(self.weights, dtype=float), "f", len(self.members))

    @property
    def columns(self) -> list[str]:
        return columns_of([each for member in self.members for each in member.inputs])

    def predict(self, columns: Mapping[str, Array]) -> Array:
        scores = (
            _in_blocks(member, input_matrix(member.inputs, columns)) for member in self.members
        )
        return np.dot(self.weights, np.array(list(scores)))


def _in_blocks(member: Trees | Network, matrix: Array) -> Array:
    rows = max(1, _CELLS_AT_ONCE // member.width)
    blocks = np.split(matrix, range(rows, len(matrix), rows))
    return np.concatenate([member.predict(block) for block in blocks])


def _require(array: NDArray[Any], kind: str, *shape: int) -> None:
    if array.dtype.kind != kind or array.shape != shape or not array.size:
        raise ValueError(f"an array of {array.dtype} {array.shape} does not fit the others")
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
