"""Kernels that turn lines of text into correctly rounded float64 rows."""

from fractions import Fraction

import numpy as np

from pcqa_dist.jit import inline, kernel

# What a byte means. The caller's table of 256 of these defines the dialect.
ORDINARY, BLANK, DELIMITER, LINE_END, QUOTE, COMMENT = range(6)
# A column's slot in the output, if it has none.
UNUSED, LIST = -1, -2

_ZERO, _PLUS, _MINUS, _E = b"0+-e"
_MAX_EXPONENT = 64
# A mantissa stays below 10^19, which fits 64 bits.
_MANTISSA_FULL = np.uint64(10**18)
_MANTISSA_EXACT = np.uint64(2**53)
_LOW_BITS = np.uint64(2**11 - 1)


def _powers_of_ten() -> np.ndarray:
    """Each power as the nearest float, and what that float lacks."""
    exact = [Fraction(10) ** power for power in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


POWERS = _powers_of_ten()


@inline
def _byte(text: np.ndarray, at: int) -> int:
    # An unsigned index spares numba's test for counting from the end.
    return text[np.uint64(at)]


@inline
def _halves(value: float) -> tuple[float, float]:
    """Veltkamp's split into two floats whose products are exact."""
    spread = value * 134217729.0
    high = spread - (spread - value)
    return high, value - high


@inline
def _scale(mantissa: np.uint64, exponent: int, powers: np.ndarray) -> float:
    """The float nearest to mantissa × 10^exponent, or NaN if that is not certain."""
    if mantissa <= _MANTISSA_EXACT and -22 <= exponent <= 0:
        # Both are exact floats, so one division rounds correctly (Clinger, 1990).
        return np.float64(np.int64(mantissa)) / powers[_MAX_EXPONENT - exponent, 0]
    if not -_MAX_EXPONENT <= exponent <= _MAX_EXPONENT:
        return np.nan
    # Otherwise multiply in twice the precision (Dekker, 1971).
    low_bits = mantissa & _LOW_BITS if mantissa > _MANTISSA_EXACT else np.uint64(0)
    high, low = np.float64(mantissa - low_bits), np.float64(low_bits)
    power, power_rest = powers[_MAX_EXPONENT + exponent, 0], powers[_MAX_EXPONENT + exponent, 1]
    product = high * power
    (a, b), (c, d) = _halves(high), _halves(power)
    rest = (((a * c - product) + a * d + b * c) + b * d) + (high * power_rest + low * power)
    # A full mantissa may have lost digits, worth less than its last unit.
    doubt = product * 1e-26 + (power if mantissa >= _MANTISSA_FULL else 0.0)
    value = product + (rest - doubt)
    return value if value == product + (rest + doubt) else np.nan


@inline
def _number(text: np.ndarray, at: int, point: int, powers: np.ndarray) -> tuple[float, int]:
    """Parse a decimal number as far as it goes. Return it, or NaN, and where it ends."""
    negative = _byte(text, at) == _MINUS
    if negative or _byte(text, at) == _PLUS:
        at += 1
    mantissa, exponent, start, fraction = np.uint64(0), 0, at, 0
    while True:
        digit = _byte(text, at) - _ZERO
        if 0 <= digit <= 9:
            if mantissa < _MANTISSA_FULL:
                mantissa = mantissa * np.uint64(10) + np.uint64(digit)
                exponent -= fraction
            else:
                exponent += 1 - fraction
        elif digit == point - _ZERO and not fraction:
            fraction = 1
        else:
            break
        at += 1
    if at - start == fraction:
        return np.nan, at
    if _byte(text, at) | 32 == _E:
        sign = _byte(text, at + 1)
        at += 2 if sign == _MINUS or sign == _PLUS else 1  # noqa: SIM109
        written, start = 0, at
        while 0 <= _byte(text, at) - _ZERO <= 9 and at - start < 4:
            written = written * 10 + _byte(text, at) - _ZERO
            at += 1
        if at == start:
            return np.nan, at
        exponent += -written if sign == _MINUS else written
    value = _scale(mantissa, exponent, powers)
    return -value if negative else value, at


@inline
def _skip(text: np.ndarray, at: int, kinds: np.ndarray, wanted: int) -> int:
    """Advance over the bytes whose kind is in the bit set `wanted`."""
    while (wanted >> kinds[_byte(text, at)]) & 1:
        at += 1
    return at


_BLANKS = 1 << BLANK
_EMPTY_CELLS = _BLANKS | 1 << DELIMITER
_LINE = 63 & ~(1 << LINE_END)
_IN_QUOTES = _LINE & ~(1 << QUOTE)
_WORD = 1 << ORDINARY | 1 << QUOTE | 1 << COMMENT


@inline
def _holds_nothing(text: np.ndarray, at: int, kinds: np.ndarray) -> bool:
    """Whether a line is empty or a comment. A space tells a comment from a spreadsheet's #N/A."""
    at = _skip(text, at, kinds, _EMPTY_CELLS)
    if kinds[_byte(text, at)] == COMMENT:
        return kinds[_byte(text, at + 1)] == BLANK or kinds[_byte(text, at + 1)] == LINE_END
    return kinds[_byte(text, at)] == LINE_END


@kernel
def parse_rows(
    text: np.ndarray,
    kinds: np.ndarray,
    point: int,
    delimited: bool,
    slots: np.ndarray,
    powers: np.ndarray,
    values: np.ndarray,
    deferred: np.ndarray,
) -> tuple[int, int, int]:
    """Parse lines, the last of which must be ended, into ``values[slot, row]``.

    A cell that is no plain number, or too close to a rounding tie, is left to the caller: its
    slot, row, start and end go to `deferred`. Return the number of rows, the number of deferred
    cells, and the start of the first line with too few or too many cells, or -1.
    """
    at = rows = waiting = 0
    word = _WORD | _BLANKS if delimited else _WORD
    while at < len(text):
        line = at
        if _holds_nothing(text, at, kinds):
            at = _skip(text, at, kinds, _LINE) + 1
            continue
        column = list_items = 0
        while column < len(slots) or list_items:
            at = _skip(text, at, kinds, _BLANKS)
            if delimited and column:
                if kinds[_byte(text, at)] != DELIMITER:
                    return rows, waiting, line
                at = _skip(text, at + 1, kinds, _BLANKS)
            elif kinds[_byte(text, at)] == LINE_END:
                return rows, waiting, line
            start = at
            quoted = kinds[_byte(text, at)] == QUOTE
            value, parsed = _number(text, at + quoted, point, powers)
            if quoted:
                at = _skip(text, parsed, kinds, _IN_QUOTES)
                clean = at == parsed
                while kinds[_byte(text, at)] == QUOTE and kinds[_byte(text, at + 1)] == QUOTE:
                    at, clean = _skip(text, at + 2, kinds, _IN_QUOTES), False
                if kinds[_byte(text, at)] != QUOTE:
                    return rows, waiting, line
                at += 1
            else:
                at = _skip(text, parsed, kinds, word)
                clean = at == parsed
            if list_items:
                list_items -= 1
                continue
            slot = slots[column]
            column += 1
            if slot >= 0:
                values[slot, rows] = value
                if not clean or value != value:
                    deferred[waiting, 0], deferred[waiting, 1] = slot, rows
                    deferred[waiting, 2], deferred[waiting, 3] = start, at
                    waiting += 1
            elif slot == LIST:
                if not (clean and 0 <= value < len(text)):
                    return rows, waiting, line
                list_items = int(value)
        at = _skip(text, at, kinds, _EMPTY_CELLS)
        if kinds[_byte(text, at)] != LINE_END:
            return rows, waiting, line
        at += 1
        rows += 1
    return rows, waiting, -1


@kernel
def pass_rows(text: np.ndarray, kinds: np.ndarray, wanted: int) -> tuple[int, int]:
    """Pass up to `wanted` lines that are not blank. Return how many, and where they end."""
    at = rows = 0
    while at < len(text) and rows < wanted:
        at = _skip(text, at, kinds, _BLANKS)
        rows += kinds[_byte(text, at)] != LINE_END
        at = _skip(text, at, kinds, _LINE) + 1
    return rows, at
