"""Colour errors: each point against one colour that stands for its tie set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.mpeg import TIED_COLOURS
from pcqa_dist.metrics.mpeg.ties import START, STOP, Ties
from pcqa_dist.spatial.points import Points

_FIRST, _MEAN, _WEIGHTED, _CLOSEST, _FURTHEST = range(len(TIED_COLOURS))
_UNWEIGHTED = np.empty(0, np.int64)


def compared_colours(anchors: Points, ties: Ties) -> NDArray[np.uint8]:
    """(own or the other's, R G B, rows)."""
    rules = ties.rules
    own, rule = rules.column(anchors, "rgb"), TIED_COLOURS.index(rules.tied_colour)
    weights = ties.column("weights") if rule == _WEIGHTED else _UNWEIGHTED
    pairs = np.empty((2, 3, len(own)), np.uint8)
    pairs[0] = own.T
    _choose(rules.positions(anchors), ties.spans, ties.column("rgb"), weights, rule, pairs)
    return pairs


def squared_differences(pairs: NDArray[np.uint8], space: str) -> NDArray[np.float64]:
    """(channel, rows), from `compared_colours`."""
    if space == "ycbcr":
        squared = np.empty(pairs.shape[1:])
        _ycbcr_errors(pairs, squared)
        return squared
    channels = pairs.astype(np.int32)
    if space == "ycgco":
        red, green, blue = channels.swapaxes(0, 1)
        between = blue + ((red - blue) >> 1)
        chroma = green - between
        channels = np.stack([between + (chroma >> 1), red - blue, chroma], axis=1)
    return np.square(channels[0] - channels[1], dtype=np.float64)


@kernel
def _choose(
    positions: NDArray[np.int64],
    spans: NDArray[np.int64],
    rgb: NDArray[np.uint8],
    weights: NDArray[np.int64],
    rule: int,
    pairs: NDArray[np.uint8],
) -> None:
    for row in range(len(positions)):
        start, stop = spans[positions[row], START], spans[positions[row], STOP]
        if rule >= _CLOSEST:
            chosen, best = start, np.inf
            for entry in range(start, stop):
                gap = 0.0
                for channel in range(3):
                    step = np.float64(rgb[entry, channel]) - pairs[0, channel, row]
                    gap += step * step if rule == _CLOSEST else -step * step
                if gap < best:
                    chosen, best = entry, gap
            start = chosen
        if rule == _FIRST or rule >= _CLOSEST:
            stop = start + 1
        red = green = blue = total = 0.0
        for entry in range(start, stop):
            weight = float(weights[entry]) if rule == _WEIGHTED else 1.0
            red, green = red + weight * rgb[entry, 0], green + weight * rgb[entry, 1]
            blue, total = blue + weight * rgb[entry, 2], total + weight
        pairs[1, 0, row], pairs[1, 1, row] = red / total + 0.5, green / total + 0.5
        pairs[1, 2, row] = blue / total + 0.5


@inline
def _ycbcr(pairs: NDArray[np.uint8], side: int, row: int) -> tuple[Any, Any, Any]:
    """BT.709 from 0 to 1, in single precision as pc_error keeps it."""
    r, g, b = pairs[side, 0, row], pairs[side, 1, row], pairs[side, 2, row]
    return (
        np.float32((0.2126 * r + 0.7152 * g + 0.0722 * b) / 255),
        np.float32((-0.1146 * r - 0.3854 * g + 0.5 * b) / 255 + 0.5),
        np.float32((0.5 * r - 0.4542 * g - 0.0458 * b) / 255 + 0.5),
    )


@kernel
def _ycbcr_errors(pairs: NDArray[np.uint8], squared: NDArray[np.float64]) -> None:
    for row in range(pairs.shape[2]):
        own, other = _ycbcr(pairs, np.int64(0), row), _ycbcr(pairs, np.int64(1), row)
        for channel in range(3):
            step = own[channel] - other[channel]
            squared[channel, row] = step * step
