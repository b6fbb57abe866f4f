"""CIE lightness of sRGB colours, with the constants that PCQM and FRSVR share."""

import numpy as np
from numpy.typing import NDArray

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(
    _ENCODED <= 0.0404482362771076, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4
)
_SHARES = np.outer([0.212586, 0.71517, 0.0722005], _LINEAR)


def linear_rgb(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The light, from 0 to 1, that each 8-bit sRGB value stands for."""
    return _LINEAR.take(rgb)


def luminance(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(n,): CIE Y of (n, 3) sRGB colours, where white has 1."""
    return _SHARES[0].take(rgb[:, 0]) + _SHARES[1].take(rgb[:, 1]) + _SHARES[2].take(rgb[:, 2])


def lab_response(ratio: NDArray[np.float64]) -> NDArray[np.float64]:
    """CIELAB's f of a share of white: a cube root that turns straight near black."""
    return np.where(ratio > 0.008856, np.cbrt(ratio), ratio * (841 / 108) + 4 / 29)


def lightness(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(n,): CIE L*, from 0 to 100, of (n, 3) sRGB colours."""
    return 116 * lab_response(luminance(rgb)) - 16
