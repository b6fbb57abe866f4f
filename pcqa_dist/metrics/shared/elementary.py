"""Elementary functions on vectors, good to a few units in the last place.

The C library takes one number at a time, which would stop a kernel from being vectorised.
"""

from typing import Any

import numpy as np

from pcqa_dist.jit import inline
from pcqa_dist.simd import fma, reinterpret, sqrt, where

# Adding 2⁵² moves a small whole number into the low bits of a float, and back.
_WHOLE = 2.0**52
_WHOLE_BITS = 0x4330000000000000
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = (1 << 52) - 1


@inline
def _odd_series(z: Any) -> Any:
    """1 + z/3 + z²/5 + ..., for |z| < 0.04; in two halves, which can run side by side."""
    square = z * z
    even, odd = fma(square, 1 / 21, 1 / 17), fma(square, 1 / 19, 1 / 15)
    even, odd = fma(square, even, 1 / 13), fma(square, odd, 1 / 11)
    even, odd = fma(square, even, 1 / 9), fma(square, odd, 1 / 7)
    even, odd = fma(square, even, 1 / 5), fma(square, odd, 1 / 3)
    return fma(z, fma(z, even, odd), 1.0)


@inline
def log(x: Any) -> Any:
    """The natural logarithm of positive, finite, normal numbers."""
    bits = reinterpret(x, np.int64)
    exponent = reinterpret(bits >> 52 | _WHOLE_BITS, np.float64) - (_WHOLE + 1023)
    mantissa = reinterpret(bits & _MANTISSA | _ONE_BITS, np.float64)
    large = mantissa > 2**0.5
    exponent, mantissa = where(large, exponent + 1, exponent), where(large, mantissa / 2, mantissa)
    ratio = (mantissa - 1) / (mantissa + 1)  # ln m = 2 artanh((m − 1) / (m + 1))
    return fma(exponent, np.log(2.0), 2 * ratio * _odd_series(ratio * ratio))


@inline
def cbrt(x: Any) -> Any:
    """The cube root of finite numbers that are not negative."""
    # Read as an integer, a float is nearly its own logarithm; that gives x^(−1/3) within 4%.
    upper = reinterpret(reinterpret(x, np.int64) >> 32 | _WHOLE_BITS, np.float64) - _WHOLE
    guess = fma(upper, -1 / 3, _WHOLE + 0x553EF100)
    inverse = reinterpret(reinterpret(guess, np.int64) << 32, np.float64)
    for _ in range(4):  # Newton's steps
        inverse = fma(inverse * (1 / 3), fma(-x * inverse, inverse * inverse, 1.0), inverse)
    return x * inverse * inverse


@inline
def acute_angle(sine: Any, cosine: Any) -> Any:
    """The angle between 0 and π/2 that has this sine and cosine."""
    tangent = sine / (1 + cosine)  # of half the angle
    for _ in range(2):
        tangent = tangent / (1 + sqrt(fma(tangent, tangent, 1.0)))
    return 8 * tangent * _odd_series(-tangent * tangent)
