"""Choose the inputs that a learner gets from a table's features."""

from collections.abc import Mapping

import numpy as np

from pcqa_dist.metrics.pointpca_plus.values import VALUES
from pcqa_dist.models.inputs import Array, Input

_LENGTHS = [value.name for value in VALUES if "units" in value.range]
_SIMILARITIES = [value.name for value in VALUES if value.direction == "higher"]
# It depends on the anchor cloud alone, and grows with that cloud's spacing.
YARDSTICK = "g_pA2plA_y"
# Along a surface these two add little to the distance itself.
_TANGENTIAL = ("g_vAB2plA_x", "g_vAB2plA_y")
_PLUS_NAMES = {value.name for value in VALUES}


def choose_inputs(columns: Mapping[str, Array]) -> tuple[list[Input], list[Input]]:
    """Inputs that are free of the coordinates' unit, as far as we know, and those that are not.

    PointPCA+'s features get the curves that suit their meaning. Any other column gets the curve
    under which its values are least skewed.
    """
    free, bound = [], []
    for column, values in columns.items():
        label, _, name = column.rpartition(".")
        yardstick = f"{label}.{YARDSTICK}"
        if name not in _PLUS_NAMES or yardstick not in columns:
            free.append(_least_skewed(column, values))
        elif name in _LENGTHS:
            bound.append(Input(column, "log", 0.1 * _typical(columns[yardstick])))
            if name not in (YARDSTICK, *_TANGENTIAL):
                free.append(Input(column, "log_odds", 0.02, against=yardstick))
        elif name in _SIMILARITIES:
            (bound if name == "g_entropy" else free).append(Input(column, "log_gap", 0.005))
        else:
            free.append(Input(column, "log", 0.005) if name == "g_paralellity_z" else Input(column))
    return free or bound, bound if free else []


def _least_skewed(column: str, values: Array) -> Input:
    choices = [Input(column)]
    if values.min() >= 0:
        choices.append(Input(column, "log", 0.1 * _typical(values)))
        if values.max() <= 1:
            choices.append(Input(column, "log_gap", 0.1 * _typical(1 - values)))
    return min(choices, key=lambda choice: _skew(choice.evaluate({column: values})))


def _typical(values: Array) -> float:
    positive = values[(values > 1e-100) & (values < 1e30)]
    return float(f"{np.median(positive):.2g}") if len(positive) else 1.0


def _skew(values: Array) -> float:
    spread = values.std()
    return abs(float(np.mean(((values - values.mean()) / spread) ** 3))) if spread else 0.0
