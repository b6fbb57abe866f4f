"""Fit the portable regressors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.linalg
from sklearn.preprocessing import StandardScaler

from pcqa_dist.models.inputs import Array, Input, input_matrix
from pcqa_dist.models.regressors import LEAF, Network, Trees

# The logistic curve reaches this share of the scale beyond each end, so that the ends have a logit.
_HEADROOM = 0.05


def fit_trees(
    forest: Any,
    inputs: Sequence[Input],
    columns: Mapping[str, Array],
    mos: Array,
    shares: Array | None = None,
) -> Trees:
    """Fit a scikit-learn forest, and keep only its arrays. `shares` weighs the rows."""
    forest.fit(input_matrix(inputs, columns), mos, sample_weight=shares)
    trees = [each.tree_ for each in forest.estimators_]
    tested, number, jump = [], [], []
    # scikit-learn grows trees depth first, so a left child follows its parent.
    for tree in trees:
        is_leaf = tree.children_left < 0
        tested.append(np.where(is_leaf, LEAF, tree.feature))
        number.append(np.where(is_leaf, tree.value[:, 0, 0], _float32_below(tree.threshold)))
        jump.append(np.where(is_leaf, 0, tree.children_right - np.arange(tree.node_count)))
    return Trees(
        tuple(inputs),
        roots=np.cumsum([0, *(tree.node_count for tree in trees[:-1])]),
        tested=np.concatenate(tested).astype(np.int32),
        number=np.concatenate(number).astype(np.float32),
        jump=np.concatenate(jump).astype(np.int32),
    )


def fit_random_network(
    inputs: Sequence[Input],
    columns: Mapping[str, Array],
    mos: Array,
    *,
    units: int,
    penalty: float,
    seed: int,
) -> Network:
    """Ridge regression of the MOS's logit on random rectified units.

    It approximates kernel ridge regression with the arc-cosine kernel, and keeps no training row.
    """
    matrix = input_matrix(inputs, columns)
    scaler = StandardScaler().fit(matrix)
    random = np.random.default_rng(seed)
    weights = random.normal(size=(len(inputs), units)) / np.sqrt(len(inputs))
    weights = np.where(np.ptp(matrix, axis=0)[:, None] > 0, weights / scaler.scale_[:, None], 0)
    weights = weights.astype(np.float32)
    biases = random.normal(size=units) - scaler.mean_ @ weights

    hidden = np.maximum(matrix @ weights + biases, 0)
    centre = hidden.mean(axis=0)
    hidden -= centre
    room = _HEADROOM * (np.ptp(mos) or 1)
    low, high = mos.min() - room, mos.max() + room
    logits = np.log((mos - low) / (high - mos))
    gains = _ridge(hidden, logits - logits.mean(), penalty * (hidden.var(axis=0).sum() or 1))
    output = np.array([logits.mean() - centre @ gains, low, high])
    return Network(tuple(inputs), weights, biases, gains, output)


def _ridge(matrix: Array, target: Array, penalty: float) -> Array:
    is_wide = len(matrix) < matrix.shape[1]
    gram = matrix @ matrix.T if is_wide else matrix.T @ matrix
    factor = scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram)))
    if is_wide:
        return matrix.T @ scipy.linalg.cho_solve(factor, target)
    return scipy.linalg.cho_solve(factor, matrix.T @ target)


def _float32_below(thresholds: Array) -> Any:
    """The greatest float32 up to each threshold, which divides float32 values just as it does."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
