"""Lightness in neighbourhoods: its spread for S3, and its contrast for S4.

A point's *contrast* is the sum of its differences in lightness to its five nearest others.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel

CONTRAST_NEIGHBOURS = 5
Floats = NDArray[np.float64]


def own_texture(
    positions: NDArray[np.int32],
    members: NDArray[np.int32],
    own: Floats,
    matched: Floats,
    first: NDArray[np.int64],
) -> tuple[Floats, Floats]:
    """Each anchor's squared difference in spread, and the contrast of each of its members.

    `positions` and `members` are the anchors' neighbours in their own cloud, whose lightness is
    `own` by member and `matched` by position.
    """
    itself = positions[:, 0]
    spread, contrast = np.empty(len(itself)), np.empty((first[itself + 1] - first[itself]).sum())
    _own_texture(positions, members, own, matched, first, spread, contrast)
    return spread, contrast


def match_contrasts(
    index: NDArray[np.int32], lightness: Floats, repeats: NDArray[np.int64]
) -> Floats:
    """The contrast at each anchor, in a cloud where each position stands `repeats` times."""
    contrast = np.empty(len(index))
    _match_contrasts(index, lightness, repeats, contrast)
    return contrast


@inline
def _spread(values: Floats, index: NDArray[np.int32], anchor: int) -> float:
    """The sample standard deviation. Taken from the first value, the sums cancel little."""
    count, origin = index.shape[1], values[index[anchor, 0]]
    total = squares = 0.0
    for rank in range(count):
        step = values[np.uint32(index[anchor, rank])] - origin
        total, squares = total + step, squares + step * step
    return math.sqrt(max(squares - total * total / count, 0.0) / (count - 1))


@kernel
def _own_texture(
    positions: NDArray[np.int32],
    members: NDArray[np.int32],
    own: Floats,
    matched: Floats,
    first: NDArray[np.int64],
    spread: Floats,
    contrast: Floats,
) -> None:
    row = 0
    for anchor in range(len(positions)):
        spread[anchor] = (_spread(own, members, anchor) - _spread(matched, positions, anchor)) ** 2
        start, stop = first[positions[anchor, 0]], first[positions[anchor, 0] + 1]
        for member in range(start, stop):
            # Where the point itself is among the first five, it takes a sixth.
            total = 0.0
            for rank in range(CONTRAST_NEIGHBOURS + (member - start < CONTRAST_NEIGHBOURS)):
                total += abs(own[member] - own[members[anchor, rank]])
            contrast[row] = total
            row += 1


@kernel
def _match_contrasts(
    index: NDArray[np.int32], lightness: Floats, repeats: NDArray[np.int64], contrast: Floats
) -> None:
    for anchor in range(len(index)):
        total, wanted = 0.0, CONTRAST_NEIGHBOURS + 1
        for rank in range(index.shape[1]):
            taken = min(repeats[index[anchor, rank]], wanted)
            total += taken * abs(lightness[index[anchor, 0]] - lightness[index[anchor, rank]])
            wanted -= taken
        contrast[anchor] = total
