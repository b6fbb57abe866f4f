"""D2: the reference's normals, their transfer to the distorted cloud, and errors along them.

Each point of the reference gives its normal to its nearest distorted points. Those take the mean
of what they get, or failing that the normal that they *borrow* from their own nearest points.
An estimated normal has no sign, so it is turned to agree with the borrowed one before it is given.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.mpeg.rules import Rules
from pcqa_dist.metrics.mpeg.ties import EXACT_STOP, START, STOP, Ties, tie_sets
from pcqa_dist.metrics.reducers import Maximum
from pcqa_dist.metrics.shared.normals import estimate_normals
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

# Gifts are summed as whole numbers, exactly in any order. This leaves room for 2³⁴ of them.
_GIFT_BITS = 28


async def with_normals(reference: CloudRef, source: str, k: int) -> tuple[CloudRef, float]:
    """The reference with `normals`, and the factor that makes whole numbers of them."""
    if source == "estimated":
        return await add_fields(estimate_normals, reference, reference, k), 2.0**_GIFT_BITS
    pooled = await pool(_components, reference, reducers={"sizes": Maximum()})
    return reference, 2.0 ** (_GIFT_BITS - math.frexp(pooled["sizes"])[1])


def borrow(anchors: Points, reference: Halo, rules: Rules) -> Columns:
    """For distorted points, the mean normal of the nearest points of the reference."""
    ties = tie_sets(anchors, reference, rules)
    borrowed = np.empty((len(anchors), 3), np.float32)
    align = rules.normals == "estimated"
    _mean_normals(_used(ties), ties.column("normals"), align, borrowed)
    return {"borrowed": borrowed}


def give(anchors: Points, distorted: Halo, rules: Rules, scale: float) -> Columns:
    """A row for each distorted position in a tie set, with the sum and number of its `gifts`.

    A position that gets none here has the number 0, and its borrowed normal in place of the sum.
    """
    ties = tie_sets(anchors, distorted, rules)
    borrowed = ties.by_position(_borrowed)
    entries, recipients = ties.distinct()
    gifts = np.zeros((len(entries), 4), np.int64)
    _sum_gifts(
        _used(ties).take(rules.positions(anchors), axis=0),
        rules.column(anchors, "normals") * np.float64(scale),
        recipients,
        borrowed,
        rules.normals == "estimated",
        gifts,
    )
    passed_over = np.flatnonzero(gifts[:, 3] == 0)
    gifts[passed_over, :3] = np.rint(borrowed[entries[passed_over]] * np.float64(scale))
    rows = {"xyz": ties.xyz.take(entries, axis=0), "gifts": gifts}
    return rows | {"copies": ties.by_position(_counts)[entries]} if rules.keep else rows


def plane_errors(anchors: Points, ties: Ties, normals: NDArray[np.float32]) -> NDArray[np.float64]:
    """By position: the mean squared distance to the planes of its ties, which have `normals`."""
    errors = np.empty(len(anchors))
    _plane_errors(anchors.padded, _used(ties), ties.xyz, normals, errors)
    return errors


def received_normals(ties: Ties, scale: float) -> NDArray[np.float32]:
    """For ties in a cloud of the rows of `give`."""
    return (ties.by_position(_mean_gifts) / np.float64(scale)).astype(np.float32)


def _used(ties: Ties) -> NDArray[np.int64]:
    """The spans of the entries that D2 looks at."""
    return ties.spans if ties.rules.average_normals else ties.spans[:, :1] + np.array([0, 1, 1])


def _components(anchors: Points) -> Columns:
    return {"sizes": np.abs(anchors.members["normals"]).ravel()}


def _borrowed(points: Points) -> NDArray[np.float32]:
    return points.fields["borrowed"]


def _counts(points: Points) -> NDArray[np.int64]:
    return points.counts


def _mean_gifts(points: Points) -> NDArray[np.float32]:
    means = np.empty((len(points), 3), np.float32)
    _average_gifts(points.members["gifts"], points.first, means)
    return means


@inline
def _sign(normal: NDArray[np.floating], guide: NDArray[np.float32]) -> float:
    along = normal[0] * guide[0] + normal[1] * guide[1] + normal[2] * guide[2]
    return -1.0 if along < 0 else 1.0


@kernel
def _mean_normals(
    spans: NDArray[np.int64], normals: NDArray[np.float32], align: bool, means: NDArray[np.float32]
) -> None:
    for anchor in range(len(spans)):
        start, stop = spans[anchor, START], spans[anchor, EXACT_STOP]
        x = y = z = 0.0
        for entry in range(start, stop):
            share = (_sign(normals[entry], normals[start]) if align else 1.0) / (stop - start)
            x, y = x + share * normals[entry, 0], y + share * normals[entry, 1]
            z += share * normals[entry, 2]
        means[anchor, 0], means[anchor, 1], means[anchor, 2] = x, y, z


@kernel
def _sum_gifts(
    spans: NDArray[np.int64],
    normals: NDArray[np.float64],
    recipients: NDArray[np.int64],
    borrowed: NDArray[np.float32],
    align: bool,
    gifts: NDArray[np.int64],
) -> None:
    for row in range(len(spans)):
        previous = -1
        for entry in range(spans[row, START], spans[row, EXACT_STOP]):
            recipient = recipients[entry]
            if recipient == previous:  # coincident points all get this gift, and share a sum
                continue
            sign, previous = _sign(normals[row], borrowed[entry]) if align else 1.0, recipient
            for axis in range(3):
                gifts[recipient, axis] += np.int64(np.rint(sign * normals[row, axis]))
            gifts[recipient, 3] += 1


@kernel
def _average_gifts(
    gifts: NDArray[np.int64], first: NDArray[np.int64], means: NDArray[np.float32]
) -> None:
    for position in range(len(means)):
        for axis in range(3):
            total = count = 0
            for member in range(first[position], first[position + 1]):
                if gifts[member, 3]:
                    total, count = total + gifts[member, axis], count + gifts[member, 3]
            means[position, axis] = total / count if count else gifts[first[position], axis]


@kernel
def _plane_errors(
    anchors: NDArray[np.float64],
    spans: NDArray[np.int64],
    xyz: NDArray[np.float64],
    normals: NDArray[np.float32],
    errors: NDArray[np.float64],
) -> None:
    for anchor in range(len(spans)):
        total = 0.0
        for entry in range(spans[anchor, START], spans[anchor, STOP]):
            along = 0.0
            for axis in range(3):
                along += (anchors[anchor, axis] - xyz[entry, axis]) * normals[entry, axis]
            total += along * along
        errors[anchor] = total / (spans[anchor, STOP] - spans[anchor, START])
