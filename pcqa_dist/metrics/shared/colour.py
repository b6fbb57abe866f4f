"""Colours of merged points, and 8-bit YCbCr."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.spatial.points import Points


def mean_rgb(points: Points, *, round_down: bool = False) -> NDArray[np.uint8]:
    """(positions, 3): the mean colour of each position's members, by default rounded half up."""
    rgb = points.members["rgb"]
    if len(rgb) == len(points):
        return rgb
    means = np.empty((len(points), 3), np.uint8)
    _mean_rgb(rgb, points.first, round_down, means)
    return means


def ycbcr(points: Points) -> NDArray[np.uint8]:
    """(positions, 4): BT.709 Y, Cb, Cr of `mean_rgb`, rounded half up, and a zero for alignment."""
    converted = np.empty((len(points), 4), np.uint8)
    _to_ycbcr(mean_rgb(points), converted)
    return converted


@kernel
def _mean_rgb(
    rgb: NDArray[np.uint8], first: NDArray[np.int64], round_down: bool, means: NDArray[np.uint8]
) -> None:
    for position in range(len(means)):
        count = first[position + 1] - first[position]
        for channel in range(3):
            total = 0.0
            for member in range(first[position], first[position + 1]):
                total += rgb[member, channel]
            means[position, channel] = total / count + (0.0 if round_down else 0.5)


@kernel
def _to_ycbcr(rgb: NDArray[np.uint8], converted: NDArray[np.uint8]) -> None:
    # The order of these operations decides how hundreds of colours round, and so does PointPCA+'s
    # 0.0468 where BT.709 has 0.0458.
    for row in range(len(rgb)):
        r, g, b = float(rgb[row, 0]), float(rgb[row, 1]), float(rgb[row, 2])
        converted[row, 0] = min(0.2126 * r + 0.7152 * g + 0.0722 * b + 0.5, 255.0)
        converted[row, 1] = min(-0.1146 * r - 0.3854 * g + 0.5 * b + 128 + 0.5, 255.0)
        converted[row, 2] = min(0.5 * r - 0.4542 * g - 0.0468 * b + 128 + 0.5, 255.0)
        converted[row, 3] = 0
