"""The local means and deviations of PointPCA's descriptors, and their relative differences."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.pointpca.values import DESCRIPTORS
from pcqa_dist.metrics.shared.round_off import EPSILON, ROUND_OFF
from pcqa_dist.simd import LANES, fma, full, load, maximum, sqrt, store, where
from pcqa_dist.spatial.halo import Nearest


def local_statistics(found: Nearest) -> NDArray[np.float64]:
    """(anchors, mean or deviation, descriptor), among each anchor's neighbours."""
    table = found.points.fields["descriptors"]
    statistics = np.empty((len(found.index), 2, table.shape[1]))
    _means_and_deviations(table, found.index, statistics)
    return statistics


def differences(
    own: NDArray[np.float64], other: NDArray[np.float64], partners: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(46, anchors): between the statistics `own[i]` and `other[partners[i]]`."""
    result = np.empty((2, len(DESCRIPTORS), len(own)))
    _differences(own, other, partners, result)
    return result.reshape(-1, len(own))


@kernel
def _means_and_deviations(
    table: NDArray[np.float64], index: NDArray[np.int32], statistics: NDArray[np.float64]
) -> None:
    k = index.shape[1]
    for anchor in range(len(index)):
        for at in range(0, table.shape[1], LANES):
            # Sums are taken from the anchor's own values, so that equal ones leave no round-off.
            own = load(table, (index[anchor, 0], at), 8)
            sums = squares = full(0.0, 8)
            for rank in range(1, k):
                step = load(table, (index[anchor, rank], at), 8) - own
                sums, squares = sums + step, fma(step, step, squares)
            shift = sums * (1 / k)
            deviation = sqrt(maximum(squares - sums * shift, 0.0) * (1 / (k - 1)))
            deviation = where(deviation <= ROUND_OFF * abs(own), 0.0, deviation)
            store(statistics, (anchor, 0, at), own + shift)
            store(statistics, (anchor, 1, at), deviation)


@kernel
def _differences(
    own: NDArray[np.float64],
    other: NDArray[np.float64],
    partners: NDArray[np.int64],
    result: NDArray[np.float64],
) -> None:
    # Turning a few anchors at a time from rows into columns keeps the writes in cache.
    tile = np.empty((4 * LANES, own.shape[2]))
    for start in range(0, len(own), len(tile)):
        count = min(len(tile), len(own) - start)
        for kind in range(2):
            for row in range(count):
                for at in range(0, own.shape[2], LANES):
                    a = load(own, (start + row, kind, at), 8)
                    b = load(other, (partners[start + row], kind, at), 8)
                    store(tile, (row, at), abs(a - b) / (maximum(abs(a), abs(b)) + EPSILON))
            for descriptor in range(result.shape[1]):
                for row in range(count):
                    result[kind, descriptor, np.uint64(start + row)] = tile[row, descriptor]
