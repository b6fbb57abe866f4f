"""CIELAB and the CIEDE2000 difference.

BitDance converts mean colours, which are not whole numbers, and has its own constants for it.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_TO_XYZ = np.array(
    [
        [0.4124564, 0.3575761, 0.1804375],
        [0.2126729, 0.7151522, 0.0721750],
        [0.0193339, 0.1191920, 0.9503041],
    ]
)
_WHITE = np.array([0.95047, 1.0, 1.08883])
_DEGREE = np.pi / 180


def cielab(rgb: Floats) -> Floats:
    """(n, 3): L*, a*, b* of (n, 3) sRGB colours from 0 to 255."""
    encoded = rgb / 255
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    # Not a matrix product, whose rounding may depend on the number of rows.
    ratios = (linear[:, None, :] * _TO_XYZ).sum(axis=2) / _WHITE
    x, y, z = np.where(ratios > 0.008856, np.cbrt(ratios), 7.787 * ratios + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def ciede2000(first: Floats, second: Floats) -> Floats:
    """The difference between CIELAB colours, which lie along the last axis."""
    (l1, a1, b1), (l2, a2, b2) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    stretch = 1.5 - _vividness((np.hypot(a1, b1) + np.hypot(a2, b2)) / 2) / 2
    c1, c2 = np.hypot(a1 * stretch, b1), np.hypot(a2 * stretch, b2)
    h1, h2 = np.arctan2(b1, a1 * stretch), np.arctan2(b2, a2 * stretch)
    turn = h2 - h1 - 2 * np.pi * np.rint((h2 - h1) / (2 * np.pi))
    hue, chroma, from_grey = (h1 + turn / 2) % (2 * np.pi), (c1 + c2) / 2, (l1 + l2) / 2 - 50
    hue_weight = (
        1
        - 0.17 * np.cos(hue - 30 * _DEGREE)
        + 0.24 * np.cos(2 * hue)
        + 0.32 * np.cos(3 * hue + 6 * _DEGREE)
        - 0.20 * np.cos(4 * hue - 63 * _DEGREE)
    )
    dl = (l2 - l1) / (1 + 0.015 * from_grey**2 / np.sqrt(20 + from_grey**2))
    dc = (c2 - c1) / (1 + 0.045 * chroma)
    dh = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    blue_tilt = np.sin(60 * _DEGREE * np.exp(-(((hue / _DEGREE - 275) / 25) ** 2)))
    return np.sqrt(dl**2 + dc**2 + dh**2 - 2 * _vividness(chroma) * blue_tilt * dc * dh)


def _vividness(chroma: Floats) -> Floats:
    power = chroma**7
    return np.sqrt(power / (power + 25.0**7))
