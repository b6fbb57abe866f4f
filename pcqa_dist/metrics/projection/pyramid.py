"""The Laplacian pyramid of IW-SSIM, whose bands are computed a strip at a time."""

import numpy as np

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.projection.planes import ZERO, Floats, Indices, Plane, filtered

# The pyramid's filter is √2 times this. With the gain applied apart, all arithmetic is exact, and
# so a flat region gives exactly 0.
_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
GAIN = 2


class Band:
    """What a plane has beyond `coarser`, its copy of half the size."""

    def __init__(self, plane: Plane) -> None:
        mirrored = [np.pad(np.arange(side), 2, "reflect") for side in plane.shape]
        self._plane, self.shape = plane, plane.shape
        self.coarser = filtered(plane, _BINOMIAL, 2, *mirrored)
        self.coarser *= GAIN
        self._rows, self._columns = (np.where(at % 2, ZERO, at // 2) for at in mirrored)

    def __getitem__(self, rows: slice) -> Floats:
        spread = self._rows[rows.start : rows.stop + len(_BINOMIAL) - 1]
        strip = filtered(self.coarser, _BINOMIAL, 1, spread, self._columns)
        strip *= -GAIN
        strip += self._plane[rows]
        return strip


class Enlarged:
    """A band, interpolated to the shape of the next finer one."""

    def __init__(self, band: Band, shape: tuple[int, ...]) -> None:
        self._band = band
        self._rows, self._columns = map(_sample_places, shape, band.shape)

    def __getitem__(self, rows: slice) -> Floats:
        places = self._rows[rows]
        top, bottom = int(places[0]), min(int(places[-1]) + 2, self._band.shape[0])
        strip = np.empty((len(places), len(self._columns)))
        _interpolate(self._band[top:bottom], places - top, self._columns, strip)
        return strip


def bands(plane: Plane, count: int) -> list[Band]:
    """The finest first. What remains of the plane is the last one's `coarser`."""
    found = [Band(plane)]
    while len(found) < count:
        found.append(Band(found[-1].coarser))
    return found


def _sample_places(fine: int, coarse: int) -> Floats:
    """Near half of each index, but as the authors' program resizes: to 4n − 3, then every other."""
    index: Indices = np.arange(fine)
    return ((2 * index - 0.5) * coarse / (4 * coarse - 3) - 0.5).clip(0, coarse - 1)


@kernel
def _interpolate(plane: Floats, rows: Floats, columns: Floats, result: Floats) -> None:
    height, width = plane.shape
    line = np.zeros(width + 1)
    for row in range(len(rows)):
        above = int(rows[row])
        below, share = min(above + 1, height - 1), rows[row] - above
        for column in range(width):
            line[column] = (1 - share) * plane[above, column] + share * plane[below, column]
        for column in range(len(columns)):
            left = int(columns[column])
            share = columns[column] - left
            result[row, column] = (1 - share) * line[left] + share * line[left + 1]
