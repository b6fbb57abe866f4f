"""A small network whose score can only fall as any of its inputs grows."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from pcqa_dist.models.inputs import Array, Input, input_matrix
from pcqa_dist.models.regressors import Network, logistic

_UNITS = 12
_STEPS = 250
_DECAY = 1e-4
# The share of the loss that asks for the top score where all inputs are zero.
_TOP_SHARE = 0.05


def fit_monotone_network(
    inputs: Sequence[Input],
    columns: Mapping[str, Array],
    mos: Array,
    scale: tuple[float, float],
    seed: int,
) -> Network:
    """Fit by least squares, with the signs of all weights bounded.

    Every input must be a dissimilarity that is zero for identical clouds.
    """
    matrix = input_matrix(inputs, columns)
    centre, spread = matrix.mean(axis=0), matrix.std(axis=0)
    standard = (np.vstack([matrix, np.zeros(len(inputs))]) - centre) / spread
    target = np.append((mos - scale[0]) / (scale[1] - scale[0]), 1)
    shares = np.append(np.full(len(mos), 1 / len(mos)), _TOP_SHARE)
    # Half of the units wake as the inputs grow and lower the score; the others do the reverse.
    sides = np.resize([1.0, -1.0], _UNITS)
    bounded = (len(inputs) + 1) * _UNITS

    def unpack(flat: Array) -> tuple[Array, Array, Array, float]:
        sizes = flat[:bounded].reshape(-1, _UNITS)
        return sizes[:-1] * sides, flat[bounded:-1], -sizes[-1] * sides, flat[-1]

    def loss(flat: Array) -> tuple[float, Array]:
        weights, biases, gains, constant = unpack(flat)
        hidden = np.maximum(standard @ weights + biases, 0)
        scores = logistic(hidden @ gains + constant)
        at_sum = 2 * shares * (scores - target) * scores * (1 - scores)
        at_units = np.outer(at_sum, gains) * (hidden > 0)
        at_sizes = np.vstack([standard.T @ at_units, -at_sum @ hidden]) * sides
        sizes = flat[:bounded]
        slope = [at_sizes.ravel() + 2 * _DECAY * sizes, at_units.sum(axis=0), [at_sum.sum()]]
        error = shares @ (scores - target) ** 2 + _DECAY * sizes @ sizes
        return 100 * error, 100 * np.concatenate(slope)

    random = np.random.default_rng(seed)
    start = np.append(random.exponential(0.08, bounded), random.normal(size=_UNITS + 1))
    bounds = [(0, None)] * bounded + [(None, None)] * (_UNITS + 1)
    found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": _STEPS})
    weights, biases, gains, constant = unpack(found.x)
    weights = weights / spread[:, None]
    output = np.array([constant, *scale])
    return Network(tuple(inputs), weights, biases - centre @ weights, gains, output)
