"""PSNR, SSIM, MS-SSIM and VIFP of two 8-bit grey pictures, the reference first."""

import math

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.projection.cameras import BACKGROUND
from pcqa_dist.metrics.projection.planes import (
    Floats,
    Moments,
    Plane,
    as_plane,
    filtered,
    foreground_moments,
    gaussian,
    positions,
    strips,
)

Picture = NDArray[np.uint8]

WINDOW = gaussian(11, 1.5)
SCALE_EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_VIFP_WINDOWS = (17, 9, 5, 3)
_VIFP_NOISE = 2.0
_VIFP_TINY = 1e-10


def psnr(reference: Picture, distorted: Picture) -> float:
    errors = (
        np.subtract(reference[rows], distorted[rows], dtype=np.int32)
        for rows in strips(len(reference), 1)
    )
    squared = sum(int(np.square(error).sum()) for error in errors)
    return 10 * math.log10(255**2 * reference.size / squared) if squared else math.inf


def ssim(reference: Picture, distorted: Picture, downsample: bool = False) -> float:
    """Wang, Bovik, Sheikh and Simoncelli (2004). `downsample` is their later recommendation."""
    x, y = as_plane(reference), as_plane(distorted)
    factor = int(min(x.shape) / 256 + 0.5)
    if downsample and factor > 1:
        x, y = _shrunk(x, factor), _shrunk(y, factor)
    return mean_similarity(x, y, BACKGROUND)


def ms_ssim(reference: Picture, distorted: Picture) -> float:
    """Wang, Simoncelli and Bovik (2003)."""
    x, y = as_plane(reference), as_plane(distorted)
    by_scale = []
    for _ in SCALE_EXPONENTS[:-1]:
        by_scale.append(mean_similarity(x, y))
        x, y = _shrunk(x, 2), _shrunk(y, 2)
    return across_scales([*by_scale, mean_similarity(x, y, BACKGROUND)])


def vifp(reference: Picture, distorted: Picture) -> float:
    """Sheikh and Bovik (2006), in the pixel domain. NaN for a flat reference."""
    x, y = as_plane(reference), as_plane(distorted)
    kept = offered = 0.0
    for scale, size in enumerate(_VIFP_WINDOWS):
        window = gaussian(size, size / 5)
        if scale:
            x, y = filtered(x, window, 2), filtered(y, window, 2)
        for _, _, variance_x, variance_y, covariance in foreground_moments(x, y, window):
            varied = variance_x >= _VIFP_TINY
            offered += np.log1p(variance_x[varied] / _VIFP_NOISE).sum()
            related = varied & (variance_y >= _VIFP_TINY) & (covariance > 0)
            signal, shared = variance_x[related], covariance[related]
            gain = shared / (signal + _VIFP_TINY)
            residual = np.maximum(variance_y[related] - gain * shared, _VIFP_TINY)
            kept += np.log1p(gain * gain * signal / (residual + _VIFP_NOISE)).sum()
    return float(kept / offered) if offered else math.nan


def structure(local: Moments) -> Floats:
    """SSIM's term for contrast and structure."""
    return (2 * local.covariance + _C2) / (local.variance_x + local.variance_y + _C2)


def mean_similarity(x: Plane, y: Plane, background: float | None = None) -> float:
    """The mean of `structure`; times the luminance term if given the level that 0 stands for."""
    loss = 0.0
    for local in foreground_moments(x, y, WINDOW):
        similarity = structure(local)
        if background is not None:
            a, b = local.mean_x + background, local.mean_y + background
            similarity *= (2 * a * b + _C1) / (a * a + b * b + _C1)
        loss += (1 - similarity).sum()
    return float(1 - loss / positions(x.shape, len(WINDOW)))


def across_scales(by_scale: list[float]) -> float:
    """A negative similarity counts as 0, where the authors' programs give a complex number."""
    pairs = zip(by_scale, SCALE_EXPONENTS, strict=True)
    return math.prod(max(similarity, 0.0) ** exponent for similarity, exponent in pairs)


def _shrunk(plane: Plane, factor: int) -> Floats:
    """The means of blocks of `factor` × `factor` pixels."""
    margins = (factor - 1) // 2, factor // 2
    rows, columns = (np.pad(np.arange(side), margins, "symmetric") for side in plane.shape)
    return filtered(plane, np.full(factor, 1 / factor), factor, rows, columns)
