"""The statistics that PCM_RR takes of all its attributes, and MATLAB's bins for them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Bins:
    """`count` bins of one `width` from `start` on; the last includes its right edge."""

    start: float
    width: float
    count: float

    @classmethod
    def spanning(cls, low: float, high: float, count: float) -> "Bins":
        """Bins with edges as round as possible, so they may reach beyond the data."""
        if count == 1 or not low < high:
            return cls(low, 1.0, 1)
        rough = (high - low) / count
        step = _power_of_ten(rough) * math.floor(rough / _power_of_ten(rough))
        start = min(step * math.floor(low / step), low)
        digit = _power_of_ten((high - start) / (count - 1) / count)
        return cls(start, digit * math.ceil((high - start) / count / digit), count)

    def of(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The number of each value's bin."""
        # Voxels often lie on an edge, where the edge's own rounding decides and a quotient errs.
        nearest_edge = np.rint((values - self.start) / self.width)
        below = values < self.start + nearest_edge * self.width
        return (nearest_edge - below).clip(0, self.count - 1)


def histogram_terms(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3, bins): what each bin adds to the entropy, the energy and the occupancy."""
    return np.array([-shares * np.log2(shares + 1e-6), shares**2, shares > 0])


def deviation(total: NDArray[np.float64], squares: NDArray[np.float64], count: int) -> float:
    """The standard deviation, with divisor n − 1, from sums; its mean if there are several."""
    return float(np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1)).mean())


def _power_of_ten(value: float) -> float:
    """The largest that does not exceed `value`."""
    exponent = math.floor(math.log10(value))
    return 10.0 ** (exponent - (10.0**exponent > value))
