"""CIE lightness of sRGB colours, with the constants that PCQM and FRSVR share."""

import numpy as np
from numpy.typing import NDArray

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(
    _ENCODED <= 0.0404482362771076, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4
)
# What each level of red, green and blue adds to the luminance Y, where white has 1.
_SHARES = np.outer([0.212586, 0.71517, 0.0722005], _LINEAR)


def lightness(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(n,): CIE L*, from 0 to 100, of (n, 3) sRGB colours."""
    y = _SHARES[0].take(rgb[:, 0]) + _SHARES[1].take(rgb[:, 1]) + _SHARES[2].take(rgb[:, 2])
    return 116 * np.where(y > 0.008856, np.cbrt(y), y * (841 / 108) + 4 / 29) - 16
