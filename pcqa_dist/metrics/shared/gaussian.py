"""Gaussian weights, a vector at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline
from pcqa_dist.simd import LANES, fma, load, maximum, reinterpret, store

# Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
_ROUNDER = 1.5 * 2.0**52 + 1023
# 1/10!, 1/9!, ..., 1/0!
_TAYLOR = tuple(1 / np.cumprod([1.0, *range(1, 11)])[::-1])


@inline
def to_weights(squared: NDArray[np.float64], count: int, decay: float) -> None:
    """Replace the first `count` distances² by exp(−decay·d²), and on to a whole vector."""
    for at in range(0, count, LANES):
        store(squared, at, _exp(load(squared, at, 8) * -decay))


@inline
def _exp(x: Any) -> Any:
    """eˣ for x ≤ 0, to 3e-13. It stops falling at e⁻¹⁰⁰, far below any weight that counts."""
    x = maximum(x, -100.0)
    rounded = fma(x, 1 / np.log(2.0), _ROUNDER)  # eˣ = 2ⁿ·e^rest, with a whole n
    rest = fma(rounded - _ROUNDER, -np.log(2.0), x)
    series = fma(rest, _TAYLOR[0], _TAYLOR[1])
    for power in range(2, len(_TAYLOR)):
        series = fma(series, rest, _TAYLOR[power])
    return series * reinterpret(reinterpret(rounded, np.int64) << 52, np.float64)
