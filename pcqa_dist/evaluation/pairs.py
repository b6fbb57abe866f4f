"""The pairwise analysis of Krasula et al. (QoMEX 2016)."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from pcqa_dist.databases.ratings import half_width
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.opinions import Opinions

RULES = ("padded-tukey", "tukey", "z")
_MOST_PAIRS = 50_000_000


@dataclass(frozen=True)
class Pairs:
    """Pairs of stimuli. ``labels`` is 1 where the first is significantly better, -1 where the
    second is, and 0 where people could not tell them apart."""

    first: np.ndarray
    second: np.ndarray
    labels: np.ndarray


def possible_rules(opinions: Opinions) -> list[str]:
    """The rules of `RULES`, in its order, for which the opinions hold enough."""
    needs = (opinions.padded_std, half_width(opinions.std, opinions.votes), opinions.error)
    return [rule for rule, need in zip(RULES, needs, strict=True) if np.isfinite(need).all()]


def label_pairs(opinions: Opinions, groups: np.ndarray, rule: str, level: float = 0.95) -> Pairs:
    """Label every pair of stimuli that share a group.

    Parameters
    ----------
    groups : ndarray
        A label per stimulus: the contents for pairs within sources, a constant for all pairs.
    rule : {"z", "tukey", "padded-tukey"}
        Krasula's one-sided z test; Tukey-Kramer within each group; or the same after padding
        the ratings, as the BASICS toolkit does.
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if (count := int((sizes * (sizes - 1) // 2).sum())) > _MOST_PAIRS:
        raise InputError(
            f"{count:,} pairs of stimuli exceed the limit of {_MOST_PAIRS:,}; use fewer stimuli"
        )
    parts = [np.empty((3, 0), dtype=np.int32)]
    for code in np.flatnonzero(sizes > 1):
        rows = np.flatnonzero(codes == code)
        first, second = np.triu_indices(len(rows), 1)
        labels = _label(opinions[rows], first, second, rule, level)
        parts.append(np.array([rows[first], rows[second], labels], dtype=np.int32))
    return Pairs(*np.concatenate(parts, axis=1))


def pair_statistics(scores: np.ndarray, pairs: Pairs) -> dict[str, float]:
    """Different/similar AUC, better/worse correct classification and AUC, and the pair counts.

    Scores are unmapped, and higher is better. A statistic with an empty class of pairs is NaN.
    """
    gaps = scores[pairs.first] - scores[pairs.second]
    differ = pairs.labels != 0
    toward_better = (gaps * pairs.labels)[differ]
    return {
        "ds_auc": _auc(np.abs(gaps[differ]), np.abs(gaps[~differ])),
        "bw_cc": float(np.mean(toward_better > 0)) if differ.any() else np.nan,
        "bw_auc": _auc(toward_better, -toward_better),
        "different_pairs": int(differ.sum()),
        "similar_pairs": int((~differ).sum()),
    }


def _label(
    opinions: Opinions, first: np.ndarray, second: np.ndarray, rule: str, level: float
) -> np.ndarray:
    mos, std, votes = opinions.mos, opinions.std, opinions.votes
    if rule == "padded-tukey":
        mos, std, votes = opinions.padded_mos, opinions.padded_std, opinions.padded_votes
    gaps = mos[first] - mos[second]
    if rule == "z":
        spread = np.hypot(opinions.error[first], opinions.error[second])
        return np.sign(gaps) * (np.abs(gaps) >= ndtri(level) * np.where(spread, spread, 1e-6))
    freedom = (votes - 1).sum()
    pooled = ((votes - 1) * std**2).sum() / freedom
    spread = np.sqrt(pooled / 2 * (1 / votes[first] + 1 / votes[second]))
    return np.sign(gaps) * (np.abs(gaps) > studentised_range(level, len(mos), freedom) * spread)


@functools.cache
def studentised_range(level: float, groups: int, freedom: float) -> float:
    """A quantile of the studentised range. SciPy's takes a third of a second, for each content.

    Both integrands are smooth and vanish at the ends, so plain sums converge geometrically.
    """
    from scipy.optimize import brentq

    squares = np.geomspace(chdtri(freedom, 1 - 1e-12), chdtri(freedom, 1e-12), 200)
    log_density = (freedom * np.log(squares) - squares) / 2
    density = np.exp(log_density - log_density.max())
    largest, step = np.linspace(-8, 9, 171, retstep=True)
    normal = np.exp(-(largest**2) / 2) * step / np.sqrt(2 * np.pi)

    def shortfall(quantile: float) -> float:
        inside = ndtr(largest) - ndtr(largest - quantile * np.sqrt(squares / freedom)[:, None])
        return level - groups * density @ inside ** (groups - 1) @ normal / density.sum()

    return float(brentq(shortfall, 0, 1e4, xtol=1e-10))


def _auc(high: np.ndarray, low: np.ndarray) -> float:
    """The share of combinations in which ``high`` is the greater; a tie counts one half."""
    if not len(high) or not len(low):
        return np.nan
    high, low = np.sort(high), np.sort(low)
    doubled = np.searchsorted(low, high, "left").sum() + np.searchsorted(low, high, "right").sum()
    return float(doubled / (2 * len(high) * len(low)))
