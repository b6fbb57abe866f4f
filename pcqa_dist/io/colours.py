"""Telling which range colours are in, and bringing them to 8 bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from pcqa_dist.errors import InputError

# Arithmetic on floats leaves values this far outside their range.
_ROUNDING = 1e-3


class ColourRange(Enum):
    """The value that stands for full intensity."""

    UNIT = 1
    BYTE = 255
    WORD = 65535


@dataclass(frozen=True)
class Levels:
    """What a set of values is like. The levels of blocks add up to those of the whole."""

    low: float = 0
    high: float = 0
    whole: bool = True
    nonzero: int = 0
    above_byte: int = 0
    # Every value is an 8-bit one times 256 or 257.
    widened: bool = True

    @classmethod
    def of(cls, channels: Sequence[np.ndarray]) -> "Levels":
        """Measure arrays of any numeric type. A NaN counts as minus infinity."""
        return sum((cls._of_channel(values) for values in channels if values.size), cls())

    @classmethod
    def bounds_of(cls, channels: Sequence[np.ndarray]) -> "Levels":
        """Measure only `low` and `high`, which is quicker."""
        total = cls()
        for values in channels:
            values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
            low, high = float(values.min(initial=0)), float(values.max(initial=0))
            total += cls(low, high) if math.isfinite(high - low) else cls(low=-math.inf)
        return total

    @classmethod
    def _of_channel(cls, values: np.ndarray) -> "Levels":
        if values.dtype == np.uint8:
            # The type settles the range, which saves a pass over nearly every cloud.
            return cls(high=255 if values.flat[0] or values.any() else 0, widened=False)
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        bounds = cls.bounds_of([values])
        low, high = bounds.low, bounds.high
        if low == -math.inf:
            return bounds
        whole = values.dtype.kind != "f" or bool((np.rint(values) == values).all())
        above_byte, widened = 0, high == 0
        if whole and low >= 0 and 255 < high <= 65535:
            words = values.astype(np.uint16, copy=False)
            lower = words & 255
            above_byte = int(np.count_nonzero(words > 255))
            widened = bool(((lower == 0) | (lower == words >> 8)).all())
        return cls(low, high, whole, int(np.count_nonzero(values != 0)), above_byte, widened)

    def __add__(self, other: "Levels") -> "Levels":
        return Levels(
            min(self.low, other.low),
            max(self.high, other.high),
            self.whole and other.whole,
            self.nonzero + other.nonzero,
            self.above_byte + other.above_byte,
            self.widened and other.widened,
        )

    @property
    def fit_16_bits(self) -> bool:
        """Whether uint16 holds every value exactly."""
        return self.whole and self.low >= 0 and self.high <= 65535


def colour_range(levels: Levels, stored_as: np.dtype, name: str) -> ColourRange:
    """Decide the range of a whole cloud's colours, or refuse them if it is in doubt."""
    remedy = "Clip or rescale them to 0–255."
    if levels.low == -np.inf:
        raise InputError(f"{name}: some colours are NaN or infinite. Fill or remove those points.")
    if levels.low < -_ROUNDING:
        raise InputError(f"{name}: colours go down to {levels.low:g}, below zero. {remedy}")
    if levels.high <= 1 + _ROUNDING and (stored_as.kind == "f" or not levels.whole):
        return ColourRange.UNIT
    if levels.high < 2 and not levels.whole:
        raise InputError(
            f"{name}: colours reach {levels.high:g}, so they are either 0–1 with overshoot or "
            "0–255 and almost black. Clip them to 0–1, or store them as 8-bit integers."
        )
    if levels.high <= 255 + _ROUNDING:
        return ColourRange.BYTE
    if stored_as.itemsize > 1 and levels.fit_16_bits:
        # Read as 16 bits, overshooting 8-bit colours and 10- or 12-bit ones would turn black.
        fewer_bits = levels.high <= 1023 or levels.high == 4095
        if levels.widened or (not fewer_bits and 2 * levels.above_byte >= levels.nonzero):
            return ColourRange.WORD
    raise InputError(
        f"{name}: colours reach {levels.high:g}, and fit none of the ranges 0–1, 0–255 and "
        f"16-bit 0–65535. {remedy}"
    )


def compact_type(levels: Levels) -> np.dtype:
    """The smallest type that holds colours while their range is still undecided."""
    if not levels.fit_16_bits:
        return np.dtype(np.float32)
    return np.dtype(np.uint8 if levels.high <= 255 else np.uint16)


def to_8_bits(colours: np.ndarray, full: ColourRange) -> np.ndarray:
    """Convert colours to contiguous uint8, copying only if they are not that already."""
    if full is ColourRange.WORD:
        # The high byte undoes both ways in which writers widen 8 bits: × 256 and × 257.
        colours = colours.astype(np.uint16, copy=False) >> 8
    elif full is ColourRange.UNIT or colours.dtype.kind == "f":
        # Always through float32, so that arrays and files round alike.
        colours = np.multiply(colours, 255 // full.value, dtype=np.float32)
        np.rint(colours, out=colours)
    return np.ascontiguousarray(colours, np.uint8)
