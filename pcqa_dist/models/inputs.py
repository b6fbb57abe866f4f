"""A regressor's inputs: feature columns, each on a scale that suits learning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Inputs must fit the float32 that trees compare in.
_LARGEST = 1e30


def _log(values: Array, knee: float) -> Array:
    return np.sign(values) * np.log1p(np.abs(values) / knee)


def _log_odds(values: Array, knee: float) -> Array:
    shares = values.clip(0, 1)
    return _log(shares, knee) - _log(1 - shares, knee)


CURVES: dict[str, Callable[[Array, float], Array]] = {
    "plain": lambda values, knee: values,
    "log": _log,
    "log_gap": lambda values, knee: _log(1 - values, knee),
    "log_odds": _log_odds,
}


@dataclass(frozen=True)
class Input:
    """One column, put through a curve.

    Attributes
    ----------
    column : str
    curve : {"plain", "log", "log_gap", "log_odds"}
        The value x itself, or the logarithm of x, of 1 − x, or of x / (1 − x).
    knee : float
        The logarithms turn linear below this, so that they are defined everywhere.
    against : str, optional
        Another column y of the same unit. x is first replaced by its share, x / (x + y).
    """

    column: str
    curve: str = "plain"
    knee: float = 1.0
    against: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.column, str) or not isinstance(self.against, str | None):
            raise ValueError("an input's column is not named by text")
        if self.curve not in CURVES or not 1e-200 <= self.knee <= _LARGEST:
            raise ValueError(f"the input {self.column!r} has an unknown curve")

    def evaluate(self, columns: Mapping[str, Array]) -> Array:
        values = columns[self.column].clip(-_LARGEST, _LARGEST)
        if self.against is not None:
            total = np.abs(values) + np.abs(columns[self.against])
            values = np.divide(values, total, out=np.zeros_like(total), where=total > 0)
        return CURVES[self.curve](values, self.knee)


def input_matrix(inputs: Sequence[Input], columns: Mapping[str, Array]) -> Array:
    """The inputs side by side, one row per stimulus."""
    return np.column_stack([each.evaluate(columns) for each in inputs])


def columns_of(inputs: Sequence[Input]) -> list[str]:
    """The columns that the inputs read, once each."""
    named = (name for each in inputs for name in (each.column, each.against))
    return [name for name in dict.fromkeys(named) if name is not None]
