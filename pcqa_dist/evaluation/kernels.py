"""The inner loops of the statistics.

Each kernel takes a matrix of weights with one row per resample: a weight says how often that
stimulus was drawn. A plain estimate is the single row of ones.
"""

import math

import numpy as np

from pcqa_dist.jit import kernel, subroutine

Moments = tuple[float, float, float, float, float]


@subroutine
def _remove_line(values: np.ndarray, ramp: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Subtract the least-squares ``level + slope * ramp``; return the level and the slope.

    The weights sum to 1, and ``ramp`` is zero or has mean 0 and variance 1 under them.
    """
    level = slope = 0.0
    for i in range(len(values)):
        level += weights[i] * values[i]
    for i in range(len(values)):
        slope += weights[i] * ramp[i] * (values[i] - level)
    for i in range(len(values)):
        values[i] -= level + slope * ramp[i]
    return level, slope


@subroutine
def _dot(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += weights[i] * a[i] * b[i]
    return total


@subroutine
def _try_shape(
    work: np.ndarray, count: int, log_k: float, m: float
) -> tuple[float, tuple[float, float, float], Moments]:
    """Solve the linear coefficients for one sigmoid S(k(z - m)): a variable projection.

    Returns the variance that the sigmoid explains; its amplitude, level and slope; and the
    Gauss-Newton system for (ln k, m), as two gradients and three curvatures.
    """
    weights, z, ramp, y = work[0, :count], work[1, :count], work[2, :count], work[3, :count]
    sigmoid, by_k, by_m = work[4, :count], work[5, :count], work[6, :count]
    k = math.exp(log_k)
    for i in range(count):
        u = k * (z[i] - m)
        # The cap keeps products clear of subnormal numbers, which are a hundred times slower.
        decay = math.exp(-min(abs(u), 100.0))
        high = 1.0 / (1.0 + decay)
        sigmoid[i] = high if u >= 0 else decay * high
        by_k[i] = u * decay * high * high
        by_m[i] = -k * decay * high * high
    level, slope = _remove_line(sigmoid, ramp, weights)
    spread = _dot(sigmoid, sigmoid, weights)
    if spread < 1e-20:  # a singular value below 1e-10: the sigmoid adds nothing to the line
        return 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0)
    _remove_line(by_k, ramp, weights)
    _remove_line(by_m, ramp, weights)
    a = _dot(sigmoid, y, weights) / spread
    sk, sm = _dot(sigmoid, by_k, weights), _dot(sigmoid, by_m, weights)
    system = (
        a * (_dot(by_k, y, weights) - a * sk),
        a * (_dot(by_m, y, weights) - a * sm),
        a * a * (_dot(by_k, by_k, weights) - sk * sk / spread),
        a * a * (_dot(by_k, by_m, weights) - sk * sm / spread),
        a * a * (_dot(by_m, by_m, weights) - sm * sm / spread),
    )
    return a * a * spread, (a, level, slope), system


@subroutine
def _step(
    log_k: float, m: float, system: Moments, damping: float, bounds: np.ndarray
) -> tuple[float, float]:
    """One Levenberg-Marquardt step. A parameter that presses on its bound stays there."""
    gk, gm, kk, km, mm = system
    if kk <= 0 or (log_k <= bounds[0] and gk < 0) or (log_k >= bounds[1] and gk > 0):
        gk, kk, km = 0.0, 1.0, 0.0
    if mm <= 0 or (m <= bounds[2] and gm < 0) or (m >= bounds[3] and gm > 0):
        gm, mm, km = 0.0, 1.0, 0.0
    kk, mm = kk * (1 + damping), mm * (1 + damping)
    determinant = kk * mm - km * km
    if not determinant > 0:
        return log_k, m
    return (
        min(max(log_k + (mm * gk - km * gm) / determinant, bounds[0]), bounds[1]),
        min(max(m + (kk * gm - km * gk) / determinant, bounds[2]), bounds[3]),
    )


@subroutine
def _gather(z: np.ndarray, y: np.ndarray, weights: np.ndarray, work: np.ndarray) -> int:
    """Copy the drawn stimuli to the front of ``work``, with weights that sum to 1."""
    count, total = 0, 0.0
    for i in range(len(z)):
        total += weights[i]
    for i in range(len(z)):
        if weights[i] > 0:
            work[0, count], work[1, count], work[3, count] = weights[i] / total, z[i], y[i]
            count += 1
    return count


@kernel
def fit_sigmoids(
    z: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    sloped: bool,
    bounds: np.ndarray,
    tolerance: float,
    evaluations: int,
    work: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Fit y = A·S(k(z - m)) + B + C·z from each starting point, with C = 0 unless ``sloped``.

    A row of ``fits`` holds (ln k, m) on entry and (ln k, m, A, B, C, mean squared error) on
    return. ``weights`` has a row per fit, or one for all. ``bounds`` holds the least and the
    greatest ln k, then m. ``work`` has the shape (7, stimuli).
    """
    for row in range(len(fits)):
        count = _gather(z, y, weights[min(row, len(weights) - 1)], work)
        share, drawn, ramp, rest = (
            work[0, :count],
            work[1, :count],
            work[2, :count],
            work[3, :count],
        )
        centre = 0.0
        for i in range(count):
            centre += share[i] * drawn[i]
        for i in range(count):
            ramp[i] = drawn[i] - centre
        variance = _dot(ramp, ramp, share)
        unit = 1 / math.sqrt(variance) if sloped and variance > 1e-20 else 0.0
        for i in range(count):
            ramp[i] *= unit
        y_level, y_slope = _remove_line(rest, ramp, share)
        total = _dot(rest, rest, share)

        log_k, m, damping = fits[row, 0], fits[row, 1], 1e-2
        explained, linear, system = _try_shape(work, count, log_k, m)
        for _ in range(evaluations - 1):
            new_k, new_m = _step(log_k, m, system, damping, bounds)
            if abs(new_k - log_k) + abs(new_m - m) <= tolerance:
                break
            trial = _try_shape(work, count, new_k, new_m)
            gain = trial[0] - explained
            if gain > 0:
                log_k, m, damping = new_k, new_m, max(damping / 4, 1e-10)
                explained, linear, system = trial
            else:
                damping *= 8
            if abs(gain) <= tolerance * (total - explained):
                break

        amplitude, level, slope = linear
        tilt = (y_slope - amplitude * slope) * unit
        fits[row, 0], fits[row, 1], fits[row, 2] = log_k, m, amplitude
        fits[row, 3], fits[row, 4] = y_level - amplitude * level - tilt * centre, tilt
        fits[row, 5] = total - explained


@subroutine
def _mid_ranks(levels: np.ndarray, weights: np.ndarray, ranks: np.ndarray) -> float:
    """Give each level its mid-rank less the mean rank; return the number of untied pairs."""
    total = 0.0
    for level in range(len(ranks)):
        ranks[level] = 0.0
    for i in range(len(levels)):
        ranks[levels[i]] += weights[i]
        total += weights[i]
    below = untied = 0.0
    for level in range(len(ranks)):
        size = ranks[level]
        ranks[level] = below + (size - total) / 2
        untied += size * below
        below += size
    return untied


@subroutine
def _weight_below(tree: np.ndarray, level: int) -> float:
    total = 0.0
    while level > 0:
        total += tree[level]
        level &= level - 1
    return total


@subroutine
def _concordance(x: np.ndarray, y: np.ndarray, weights: np.ndarray, tree: np.ndarray) -> float:
    """Concordant less discordant pairs. A Fenwick tree holds the y of all smaller x."""
    for node in range(len(tree)):
        tree[node] = 0.0
    balance = entered = 0.0
    waiting = 0
    for i in range(len(x)):
        while x[waiting] < x[i]:
            node = y[waiting] + 1
            while weights[waiting] > 0 and node < len(tree):
                tree[node] += weights[waiting]
                node += node & -node
            entered += weights[waiting]
            waiting += 1
        if weights[i] > 0:
            above = entered - _weight_below(tree, y[i] + 1)
            balance += weights[i] * (_weight_below(tree, y[i]) - above)
    return balance


@kernel
def rank_correlations(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Write Spearman's rho and Kendall's tau-b to ``out``, for each row of weights.

    ``x`` and ``y`` number the distinct values from 0, and ``x`` ascends. ``work`` has the shape
    (3, stimuli + 1).
    """
    x_ranks, y_ranks, tree = work[0], work[1], work[2]
    for row in range(len(weights)):
        drawn = weights[row]
        untied = _mid_ranks(x, drawn, x_ranks) * _mid_ranks(y, drawn, y_ranks)
        xx = xy = yy = 0.0
        for i in range(len(x)):
            a, b = x_ranks[x[i]], y_ranks[y[i]]
            xx += drawn[i] * a * a
            xy += drawn[i] * a * b
            yy += drawn[i] * b * b
        out[row, 0] = xy / math.sqrt(xx * yy)
        out[row, 1] = _concordance(x, y, drawn, tree) / math.sqrt(untied)
