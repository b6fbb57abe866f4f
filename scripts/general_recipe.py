"""The recipe of the model `general`, and the judge that guards it and `basics`.

A monotone network behaves on every ladder of damage, but ranks codecs poorly. Trees and a
random-feature network rank them well, but know nothing outside the rated data. So the monotone
network labels synthetic pairs, the other two learn from those and the rated stimuli together, and
all three are blended.
"""

import dataclasses

import numpy as np
import pandas as pd
from monotone import fit_monotone_network
from sklearn.ensemble import ExtraTreesRegressor

from pcqa_dist.metrics.pointpca_plus.values import VALUES
from pcqa_dist.models.inputs import Input
from pcqa_dist.models.learners import fit_random_network, fit_trees
from pcqa_dist.models.model import finite_columns
from pcqa_dist.models.regressors import Blend
from pcqa_dist.models.scaling import YARDSTICK, choose_inputs

LABEL = "pointpca_plus_reverse"
FEATURES = [f"{LABEL}.{value.name}" for value in VALUES]
SCALE = (1.0, 5.0)
# The shares of the trees, the random-feature network and the monotone network.
BLEND = (0.42, 0.36, 0.22)

# Rescaling a voxel grid breaks its ties differently, which moves these.
_TIE_BOUND = ("t_cov", "g_cov", "g_linearity", "g_asim_y", "g_paralellity_x")
# Unlike the anchor's own offset, this length does not vanish on a flat grid with any damage.
_LENGTH = f"{LABEL}.g_pB2cA"


def fit_judge(rated: pd.DataFrame, seed: int) -> Blend:
    """The monotone network, on unit-free dissimilarities."""
    inputs = [
        Input(f"{LABEL}.{value.name}", "log_gap", _knee(value.name))
        for value in VALUES
        if value.direction == "higher" and not value.name.startswith(("g_entropy", *_TIE_BOUND))
    ]
    inputs.append(Input(f"{LABEL}.g_paralellity_z", "log", 0.003))
    inputs += [Input(f"{LABEL}.{name}", against=_LENGTH) for name in ("g_cB2cA", "g_cB2plA_z")]
    columns = finite_columns(rated, FEATURES)
    network = fit_monotone_network(inputs, columns, rated["mos"].to_numpy(), SCALE, seed)
    return Blend((network,), (1.0,))


def fit_general(rated: pd.DataFrame, generated: pd.DataFrame, seed: int) -> Blend:
    """The blend of all three, from rated stimuli and unlabelled synthetic pairs."""
    judge = fit_judge(rated, seed)
    labels = judge.predict(finite_columns(generated, FEATURES))
    labelled = generated[FEATURES].assign(mos=np.where(generated["ladder"] == "none", 5, labels))
    # BASICS counts twice: it has more contents than the other databases together.
    is_basics = (rated["database"] == "BASICS").to_numpy()
    inputs = _steady_inputs(rated)

    rows = pd.concat([rated, labelled])
    shares = np.append(1 + is_basics, np.ones(len(labelled)))
    forest = ExtraTreesRegressor(150, min_samples_leaf=4, max_features=1 / 3, random_state=seed)
    trees = fit_trees(
        forest, inputs, finite_columns(rows, FEATURES), rows["mos"].to_numpy(), shares
    )

    rows = pd.concat([rows, rated[is_basics]])
    columns, mos = finite_columns(rows, FEATURES), rows["mos"].to_numpy()
    network = fit_random_network(inputs, columns, mos, units=800, penalty=0.1, seed=seed)
    return Blend((trees, network, *judge.members), BLEND)


def _steady_inputs(rated: pd.DataFrame) -> list[Input]:
    """The inputs of the recipe "best" that depend on neither the unit nor the order of ties."""
    inputs = []
    for each in choose_inputs(finite_columns(rated, FEATURES))[0]:
        if each.against:
            column = f"{LABEL}.{YARDSTICK}" if each.column == _LENGTH else each.column
            inputs.append(dataclasses.replace(each, column=column, against=_LENGTH))
        elif not each.column.partition(".")[2].startswith(_TIE_BOUND):
            inputs.append(each)
    return inputs


def _knee(name: str) -> float:
    """Mean colours and anisotropy stay ten times closer to 1 than the other similarities."""
    return 0.003 if name.startswith(("t_mu", "g_anisotropy")) else 0.02
