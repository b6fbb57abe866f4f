"""Principal axes of covariance matrices, a vector of matrices at a time.

A *triple* is (x, y, z), and a symmetric *matrix* is (xx, yy, zz, xy, yz, zx); each entry is a
vector with one lane per point.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import bit_mask, fma, load, maximum, sqrt, where

Triple = tuple[Any, Any, Any]
Matrix = tuple[Any, Any, Any, Any, Any, Any]

# Eigenvalues this close, relative to the largest, are equal; so are components of a unit vector.
TIE = 1e-9


@inline
def load_triple(table: NDArray[np.float64], row: int, column: int) -> Triple:
    """From a (row, x y z, point) array, the triple of `LANES` points from `column` on."""
    x, y = load(table, (row, 0, column), 8), load(table, (row, 1, column), 8)
    return x, y, load(table, (row, 2, column), 8)


@inline
def dot(a: Triple, b: Triple) -> Any:
    return fma(a[0], b[0], fma(a[1], b[1], a[2] * b[2]))


@inline
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def scaled(a: Triple, factor: Any) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def either(mask: Any, a: Triple, b: Triple) -> Triple:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def apply(matrix: Matrix, a: Triple) -> Triple:
    xx, yy, zz, xy, yz, zx = matrix
    return dot((xx, xy, zx), a), dot((xy, yy, yz), a), dot((zx, yz, zz), a)


@inline
def _unit(a: Triple) -> Triple:
    return scaled(a, 1 / sqrt(dot(a, a)))


@inline
def _first_largest(a: Triple) -> tuple[Any, Any]:
    """Whether x is the largest, and failing that whether y is, with ties going to the first."""
    least = maximum(maximum(a[0], a[1]), a[2]) - TIE
    return a[0] >= least, a[1] >= least


@inline
def _signed(a: Triple) -> Triple:
    is_x, is_y = _first_largest((abs(a[0]), abs(a[1]), abs(a[2])))
    return scaled(a, where(where(is_x, a[0], where(is_y, a[1], a[2])) < 0, -1.0, 1.0))


@inline
def _across(normal: Triple) -> Triple:
    """The coordinate axis with the longest projection normal to `normal`, so projected."""
    x, y, z = normal
    is_x, is_y = _first_largest((-x * x, -y * y, -z * z))
    along_y, along_z = (-y * x, 1 - y * y, -y * z), (-z * x, -z * y, 1 - z * z)
    return _unit(either(is_x, (1 - x * x, -x * y, -x * z), either(is_y, along_y, along_z)))


@inline
def _lone_eigenpair(matrix: Matrix) -> tuple[Any, Triple]:
    """The eigenvalue furthest from the others, of a traceless matrix with squared norm 6."""
    xx, yy, zz, xy, yz, zx = matrix
    determinant = dot((xx, xy, zx), cross((xy, yy, yz), (zx, yz, zz)))
    # The eigenvalues solve t³ − 3t = determinant, and the lone one has a size from √3 to 2.
    size = abs(determinant)
    root = fma(fma(size, -0.0134, 0.1607), size, 3**0.5)
    for _ in range(3):  # Newton's steps
        root = fma(2 * root, root * root, size) / fma(3 * root, root, -3.0)
    value = where(determinant < 0, -root, root)
    # Each column of the adjugate is a multiple of the eigenvector; the longest is the safest.
    xx, yy, zz = xx - value, yy - value, zz - value
    xx, yy, zz, xy, yz, zx = (
        yy * zz - yz * yz, zz * xx - zx * zx, xx * yy - xy * xy,
        yz * zx - xy * zz, zx * xy - yz * xx, xy * yz - zx * yy,
    )  # fmt: skip
    is_x, is_y = _first_largest((xx, yy, zz))
    return value, _unit(either(is_x, (xx, xy, zx), either(is_y, (xy, yy, yz), (zx, yz, zz))))


@subroutine
def principal_axes(covariance: Matrix) -> tuple[Triple, Triple, Triple, Triple]:
    """The eigenvalues, largest first, and their three unit axes.

    The axes are unique. Each has its largest component positive. Of two equal eigenvalues, the
    first takes the coordinate axis with the longest projection onto their plane. Three equal ones
    take the coordinate axes. Eigenvalues are good to about 1e-16 of the largest, so one that should
    be zero may come out slightly negative.
    """
    xx, yy, zz, xy, yz, zx = covariance
    mean = (xx + yy + zz) * (1 / 3)
    diagonal, off = (xx - mean, yy - mean, zz - mean), (xy, yz, zx)
    spread = sqrt(fma(dot(off, off), 2.0, dot(diagonal, diagonal)) * (1 / 6))
    shrink = where(spread > 0, 1 / spread, 0.0)
    matrix = scaled(diagonal, shrink) + scaled(off, shrink)
    lone_value, lone = _lone_eigenpair(matrix)

    # What is left is a 2 × 2 problem in the plane normal to the lone axis.
    u = _across(lone)
    w, image = cross(lone, u), apply(matrix, u)
    lean, coupling = fma(lone_value, 0.5, dot(u, image)), dot(w, image)
    radius = sqrt(fma(lean, lean, coupling * coupling))
    lone_first = lone_value > 0
    upper, lower = fma(lone_value, -0.5, radius), fma(lone_value, -0.5, -radius)
    values = either(lone_first, (lone_value, upper, lower), (upper, lower, lone_value))
    values = (
        fma(values[0], spread, mean),
        fma(values[1], spread, mean),
        fma(values[2], spread, mean),
    )
    tolerance = TIE * values[0]
    tied = 2 * radius * spread <= tolerance
    along_u = where(tied, 1.0, where(lean >= 0, lean + radius, coupling))
    along_w = where(tied, 0.0, where(lean >= 0, coupling, radius - lean))
    u, w = scaled(u, along_u), scaled(w, along_w)
    major = _unit((u[0] + w[0], u[1] + w[1], u[2] + w[2]))
    lone, major, minor = _signed(lone), _signed(major), _signed(cross(lone, major))

    first, second = either(lone_first, lone, major), either(lone_first, major, minor)
    third = either(lone_first, minor, lone)
    round_ = maximum(values[0] - values[1], values[1] - values[2]) <= tolerance
    if bit_mask(round_):
        one, zero = where(round_, 1.0, 0.0), where(round_, 0.0, 0.0)
        first = either(round_, (one, zero, zero), first)
        second = either(round_, (zero, one, zero), second)
        third = either(round_, (zero, zero, one), third)
    return values, first, second, third
