"""IW-SSIM (Wang and Li, IEEE TIP 20(5), 2011): MS-SSIM, weighted by local information content."""

import math

import numpy as np

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.projection.cameras import BACKGROUND
from pcqa_dist.metrics.projection.images import (
    SCALE_EXPONENTS,
    WINDOW,
    Picture,
    across_scales,
    mean_similarity,
    structure,
)
from pcqa_dist.metrics.projection.planes import (
    Floats,
    as_plane,
    moments,
    positions,
    strips,
    trimmed,
)
from pcqa_dist.metrics.projection.pyramid import GAIN, Band, Enlarged, bands
from pcqa_dist.simd import fma, full, lane, load, store

_BANDS = len(SCALE_EXPONENTS) - 1
_BLOCK = 3
_UNIFORM = np.full(_BLOCK, 1 / _BLOCK)
_NOISE = 0.4  # the variance of the visual system's own noise
_TINY = 1e-15
_SMALLEST_EIGENVALUE = 1e-12  # of the largest
_RUN = 16  # pixels at once


def iw_ssim(reference: Picture, distorted: Picture) -> float:
    """Both sides must be at least 176 pixels."""
    xs, ys = bands(as_plane(reference), _BANDS), bands(as_plane(distorted), _BANDS)
    by_scale = []
    for level, (x, y) in enumerate(zip(xs, ys, strict=True)):
        parents = [Enlarged(parent, x.shape) for parent in xs[level + 1 : level + 2]]
        by_scale.append(_weighted_similarity(x, y, parents))
    by_scale.append(mean_similarity(xs[-1].coarser, ys[-1].coarser, BACKGROUND * GAIN**_BANDS))
    return across_scales(by_scale) ** (1 / sum(SCALE_EXPONENTS))


def _weighted_similarity(x: Band, y: Band, parents: list[Enlarged]) -> float:
    """`parents` has the reference's next coarser band, or nothing for the last band."""
    eigenvalues, whitening = _signal_model(x, parents)
    margin = (len(WINDOW) - _BLOCK) // 2
    weights = weighted_loss = loss = 0.0
    for rows in strips(x.shape[0], len(WINDOW)):
        pieces = trimmed(len(WINDOW), x[rows], y[rows], *(parent[rows] for parent in parents))
        if not pieces:
            continue
        losses = 1 - structure(moments(pieces[0], pieces[1], WINDOW)).ravel()
        inner_x, inner_y, *inner_parents = (
            np.ascontiguousarray(piece[margin:-margin, margin:-margin]) for piece in pieces
        )
        spreads = (array.ravel() for array in moments(inner_x, inner_y, _UNIFORM)[2:])
        weight = np.empty_like(losses)
        _information(_neighbours(inner_x, *inner_parents), whitening, eigenvalues, *spreads, weight)
        weights += weight.sum()
        weighted_loss += (weight * losses).sum()
        loss += losses.sum()
    return 1 - float(weighted_loss / weights if weights else loss / positions(x.shape, len(WINDOW)))


def _signal_model(x: Band, parents: list[Enlarged]) -> tuple[Floats, Floats]:
    """The eigenvalues of the neighbourhoods' mean outer product, and the matrix that whitens them.

    A direction without signal gets the eigenvalue 0 and a row of zeros.
    """
    products = np.zeros((_BLOCK**2 + len(parents),) * 2)
    for rows in strips(x.shape[0], _BLOCK):
        if pieces := trimmed(_BLOCK, x[rows], *(parent[rows] for parent in parents)):
            _add_products(_neighbours(*pieces), products)
    eigenvalues, axes = np.linalg.eigh(products / positions(x.shape, _BLOCK))
    real = eigenvalues > _SMALLEST_EIGENVALUE * max(1, eigenvalues[-1])
    whitening = axes / np.sqrt(np.where(real, eigenvalues, np.inf))
    return eigenvalues * real, np.ascontiguousarray(whitening.T)


def _neighbours(x: Floats, *parents: Floats) -> Floats:
    """A column for each inner pixel: the 3 × 3 values around it and its parent. Zeros follow."""
    height, width = x.shape[0] - 2, x.shape[1] - 2
    block = [x[i : i + height, j : j + width] for i in range(_BLOCK) for j in range(_BLOCK)]
    items = [*block, *(parent[1:-1, 1:-1] for parent in parents)]
    vectors = np.empty((len(items), -(-height * width // _RUN) * _RUN))
    vectors[:, height * width :] = 0
    np.stack(items, out=vectors[:, : height * width].reshape(-1, height, width))
    return vectors


@kernel
def _add_products(vectors: Floats, products: Floats) -> None:
    """The lower triangle of `vectors @ vectors.T`, for which BLAS would start threads."""
    for i in range(len(vectors)):
        for j in range(i + 1):
            total = full(0.0, _RUN)
            for at in range(0, vectors.shape[1], _RUN):
                total = fma(load(vectors, (i, at), _RUN), load(vectors, (j, at), _RUN), total)
            for place in range(_RUN):
                products[i, j] += lane(total, place)


@kernel
def _information(
    vectors: Floats,
    whitening: Floats,
    eigenvalues: Floats,
    variance_x: Floats,
    variance_y: Floats,
    covariance: Floats,
    weights: Floats,
) -> None:
    """Each pixel's weight, in nats: the unit cancels in the weighted mean."""
    size, strength = len(vectors), np.empty(vectors.shape[1])
    for at in range(0, len(strength), _RUN):
        total = full(0.0, _RUN)
        for axis in range(size):
            component = full(0.0, _RUN)
            for item in range(size):
                component = fma(load(vectors, (item, at), _RUN), whitening[axis, item], component)
            total = fma(component, component, total)
        store(strength, at, total)
    for at in range(len(weights)):
        gain = residual = 0.0
        if variance_y[at] >= _TINY:
            gain = covariance[at] / (variance_x[at] + _TINY) if variance_x[at] >= _TINY else 0.0
            residual = variance_y[at] - gain * covariance[at]
        slope = (residual + (1 + gain * gain) * _NOISE) * strength[at] / (size * _NOISE**2)
        base = 1 + residual / _NOISE
        # One logarithm of a product serves for ten, unless the product nears overflow.
        weight, product = 0.0, 1.0
        for axis in range(size):
            product *= base + slope * eigenvalues[axis]
            if product > 1e150:
                weight, product = weight + math.log(product), 1.0
        weight += math.log(product)
        weights[at] = weight if weight >= _TINY else 0.0
