"""Reading per-point values in blocks, and the colours that stand for them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError

Floats = NDArray[np.floating[Any]]
Limits = tuple[float, float]

PALETTE = "viridis"
UNDEFINED = "#c8c8c8"
SAMPLE_POINTS = 200_000
_BLOCK_POINTS = 2**20
# A few extreme points would otherwise leave one colour for all the rest.
_PERCENTILES = (1, 99)


def blocks(maps: Any, names: Sequence[str]) -> Iterator[tuple[Floats, Floats]]:
    """Runs of points: their coordinates (n, 3), and their values (names, n)."""
    for start in range(0, maps.sizes["point"], _BLOCK_POINTS):
        part = maps[list(names)].isel(point=slice(start, start + _BLOCK_POINTS))
        part = part.compute(scheduler="synchronous")
        xyz = np.column_stack([part[axis].values for axis in "xyz"])
        yield xyz, np.array([part[name].values for name in names], np.float32)


@dataclass(frozen=True)
class ColourScale:
    """Values from `low` to `high` span the palette. `extend` says at which ends some lie beyond."""

    low: float
    high: float
    extend: str

    def colours(self, values: Floats) -> NDArray[np.uint8]:
        palette = matplotlib.colormaps[PALETTE].with_extremes(bad=UNDEFINED)
        shares = ((values.astype(np.float64) - self.low) / (self.high - self.low)).clip(0, 1)
        return palette(shares, bytes=True)[:, :3]


@dataclass(frozen=True)
class Sample:
    """Some points of a map, spread evenly, and the finite extremes of each value over all."""

    xyz: Floats
    values: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, maps: Any, names: Sequence[str], most: int = SAMPLE_POINTS) -> "Sample":
        # Stored points are in spatial order, so equal steps through them thin the cloud evenly.
        count = maps.sizes["point"]
        chosen = (np.arange(min(most, count)) * max(1, count / most)).astype(np.int64)
        places, columns, start = [], [], 0
        lowest, highest = np.full(len(names), np.inf), np.full(len(names), -np.inf)
        for xyz, values in blocks(maps, names):
            own = chosen[(start <= chosen) & (chosen < start + len(xyz))] - start
            places.append(xyz[own])
            columns.append(values[:, own])
            finite = np.isfinite(values)
            lowest = np.minimum(lowest, values.min(axis=1, where=finite, initial=np.inf))
            highest = np.maximum(highest, values.max(axis=1, where=finite, initial=-np.inf))
            start += len(xyz)
        return cls(np.vstack(places), np.hstack(columns), lowest, highest)

    def scale(self, place: int, limits: Limits | None = None) -> ColourScale:
        """The scale for one of the values: `limits`, or else the range of nearly all points."""
        lowest, highest = float(self.lowest[place]), float(self.highest[place])
        if limits is None:
            finite = self.values[place][np.isfinite(self.values[place])]
            usual = np.percentile(finite, _PERCENTILES).tolist() if len(finite) else (0, 0)
            middle = lowest if math.isfinite(lowest) else 0.0
            spans = (usual, (lowest, highest), (middle, middle + max(1, abs(middle))))
            limits = next((low, high) for low, high in spans if low < high)
        low, high = limits
        if not -math.inf < low < high < math.inf:
            raise InputError(f"The limits {low:g} and {high:g} span nothing; give the lower first.")
        extend = ("neither", "min", "max", "both")[(lowest < low) + 2 * (highest > high)]
        return ColourScale(low, high, extend)


def value_label(maps: Any, name: str) -> str:
    return f"{maps.attrs['metric']}.{name}" if "metric" in maps.attrs else name
