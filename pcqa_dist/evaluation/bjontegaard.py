"""Bjøntegaard deltas between two rate-quality curves (ITU-T VCEG-M33)."""

from typing import Any, NamedTuple

import numpy as np

from pcqa_dist.errors import InputError

# Each way to interpolate, with the points that it needs.
METHODS = {"pchip": 2, "cubic": 4}
_LEAST_OVERLAP = 0.75


class RateCurve(NamedTuple):
    """log₁₀ of the rates, and their qualities with higher better. Both rise strictly."""

    log_rates: np.ndarray
    qualities: np.ndarray
    dropped: int


def rate_curve(
    rates: np.ndarray, qualities: np.ndarray, *, method: str = "pchip", trim: bool = False
) -> RateCurve:
    """Order and check the points of one codec.

    Parameters
    ----------
    trim : bool
        Drop the points that are no better than a cheaper one, or have no finite quality, as
        when a score saturates. Otherwise they are an error.
    """
    if not (np.isfinite(rates) & (rates > 0)).all():
        raise InputError("a rate is missing or not positive")
    order = np.lexsort((-qualities, rates))
    rates, qualities = rates[order], qualities[order]
    finite = np.isfinite(qualities)
    best = np.maximum.accumulate(np.where(finite, qualities, -np.inf))
    kept = finite & (qualities > np.append(-np.inf, best[:-1]))
    if (repeats := np.flatnonzero(np.diff(rates) == 0)).size and not trim:
        raise InputError(
            f"two points have the rate {rates[repeats[0]]:g} (--trim keeps the better)"
        )
    if not kept.all() and not trim:
        first = kept.argmin()
        problem = "does not improve" if finite[first] else "is not finite"
        raise InputError(f"quality {problem} at rate {rates[first]:g} (--trim drops such points)")
    if kept.sum() < METHODS[method]:
        raise InputError(f"{method} needs {METHODS[method]} rising points, not {kept.sum()}")
    return RateCurve(np.log10(rates[kept]), qualities[kept], int((~kept).sum()))


def deltas(anchor: RateCurve, test: RateCurve, *, method: str = "pchip") -> dict[str, Any]:
    """Compare two curves where they overlap, without extrapolating.

    Returns
    -------
    dict
        ``bd_rate`` in percent, negative if the test codec needs fewer bits; ``bd_quality``,
        positive if it looks better at equal rates; the ``overlap`` of the quality ranges as a
        share of their joint span; and a ``note``.
    """
    rate_gap, overlap = _mean_gap([(c.qualities, c.log_rates) for c in (anchor, test)], method)
    quality_gap, rate_overlap = _mean_gap(
        [(c.log_rates, c.qualities) for c in (anchor, test)], method
    )
    notes = [
        f"the {axis} ranges " + (f"overlap by only {share:.0%}" if share else "do not overlap")
        for axis, share in (("quality", overlap), ("rate", rate_overlap))
        if share < _LEAST_OVERLAP
    ]
    if dropped := anchor.dropped + test.dropped:
        notes.append(f"points trimmed: {dropped}")
    with np.errstate(over="ignore"):
        percent = 100 * (np.power(10.0, rate_gap) - 1)
    note = "; ".join(notes)
    return {"bd_rate": percent, "bd_quality": quality_gap, "overlap": overlap, "note": note}


def _mean_gap(curves: list[tuple[np.ndarray, np.ndarray]], method: str) -> tuple[float, float]:
    """The mean of the second (x, y) curve less the first over their overlap, and its share."""
    from scipy.interpolate import PchipInterpolator

    starts, ends = sorted(x[0] for x, _ in curves), sorted(x[-1] for x, _ in curves)
    low, high = starts[1], ends[0]
    if high <= low:
        return np.nan, 0.0

    def integral(x: np.ndarray, y: np.ndarray) -> float:
        if method == "pchip":
            return float(PchipInterpolator(x, y).integrate(low, high))
        area = np.polynomial.Polynomial.fit(x, y, 3).integ()
        return float(area(high) - area(low))

    gap = (integral(*curves[1]) - integral(*curves[0])) / (high - low)
    return gap, (high - low) / (ends[1] - starts[0])
