"""Filtering and local statistics of pictures, a strip at a time.

A *plane* is a picture less the background's grey. Wherever all planes are 0, every metric has a
known value, so a strip is cut down to the columns that show something. Strips also keep the
intermediate arrays in the cache, however large the picture.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.projection.cameras import BACKGROUND
from pcqa_dist.simd import fma, full, load, store

Plane = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

ZERO = -1  # as an index: a row or column of zeros
_AS_THEY_ARE = np.empty(0, np.int64)
_STRIP_ROWS = 64
_RUN = 32  # pixels that are filtered at once


class Moments(NamedTuple):
    """Weighted statistics of two planes, wherever the whole window fits."""

    mean_x: Floats
    mean_y: Floats
    variance_x: Floats
    variance_y: Floats
    covariance: Floats


def as_plane(picture: NDArray[np.uint8]) -> Plane:
    return np.subtract(picture, BACKGROUND, dtype=np.int16)


def gaussian(size: int, sigma: float) -> Floats:
    taps = np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2))
    return taps / taps.sum()


def filtered(
    plane: Plane,
    taps: Floats,
    step: int = 1,
    rows: Indices | None = None,
    columns: Indices | None = None,
) -> Floats:
    """Apply `taps` down and across wherever they fit, and keep every `step`-th result.

    `rows` and `columns` stand for `plane[rows][:, columns]`, which is how borders are mirrored.
    """
    height = plane.shape[0] if rows is None else len(rows)
    width = plane.shape[1] if columns is None else len(columns)
    result = np.empty(((height - len(taps)) // step + 1, (width - len(taps)) // step + 1))
    rows = np.arange(height) if rows is None else rows
    _filter(plane, rows, _AS_THEY_ARE if columns is None else columns, taps, step, result)
    return result


def moments(x: Floats, y: Floats, taps: Floats) -> Moments:
    found = Moments(*(filtered(plane, taps) for plane in (x, y, x * x, y * y, x * y)))
    _centre(*(array.ravel() for array in found))
    return found


def strips(height: int, window: int) -> Iterator[slice]:
    """Overlapping runs of rows, in which each position of a window lies exactly once."""
    for top in range(0, height - window + 1, _STRIP_ROWS):
        yield slice(top, min(top + _STRIP_ROWS + window - 1, height))


def trimmed(window: int, *planes: Plane) -> list[Floats]:
    """The planes without the outer columns in which a window would see only zeros, if any stay."""
    shown = np.flatnonzero(np.any([plane.any(axis=0) for plane in planes], axis=0))
    if not len(shown):
        return []
    columns = slice(max(0, shown[0] - window + 1), shown[-1] + window)
    return [np.ascontiguousarray(plane[:, columns], np.float64) for plane in planes]


def foreground_moments(x: Plane, y: Plane, taps: Floats) -> Iterator[Moments]:
    """The moments of two planes in pieces, which leave out only windows of zeros."""
    for rows in strips(len(x), len(taps)):
        if piece := trimmed(len(taps), x[rows], y[rows]):
            yield moments(piece[0], piece[1], taps)


def positions(shape: tuple[int, ...], window: int) -> int:
    """In how many places a window fits."""
    return (shape[0] - window + 1) * (shape[1] - window + 1)


@kernel
def _filter(
    plane: Plane, rows: Indices, columns: Indices, taps: Floats, step: int, result: Floats
) -> None:
    width = plane.shape[1]
    down = np.zeros(width + _RUN + len(taps))  # its last item stays 0, for the index ZERO
    picked = np.zeros(len(columns) + _RUN + len(taps)) if len(columns) else down
    across = np.empty(step * result.shape[1] + _RUN)
    for row in range(len(result)):
        for column in range(width):
            down[column] = 0.0
        for tap in range(len(taps)):
            if rows[row * step + tap] != ZERO:
                weight, source = taps[tap], np.uint64(rows[row * step + tap])
                for column in range(width):
                    down[column] += weight * plane[source, column]
        for column in range(len(columns)):
            picked[column] = down[columns[column]]
        for start in range(0, step * (result.shape[1] - 1) + 1, _RUN):
            total = full(0.0, _RUN)
            for tap in range(len(taps)):
                total = fma(load(picked, start + tap, _RUN), taps[tap], total)
            store(across, start, total)
        if step == 1:  # spelled out, since only this becomes a vector copy
            for column in range(result.shape[1]):
                result[row, column] = across[column]
        else:
            for column in range(result.shape[1]):
                result[row, column] = across[np.uint64(column * step)]


@kernel
def _centre(mean_x: Floats, mean_y: Floats, xx: Floats, yy: Floats, xy: Floats) -> None:
    for at in range(len(xx)):
        xx[at] = max(xx[at] - mean_x[at] * mean_x[at], 0.0)
        yy[at] = max(yy[at] - mean_y[at] * mean_y[at], 0.0)
        xy[at] -= mean_x[at] * mean_y[at]
