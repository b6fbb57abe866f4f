"""Small tables of synthetic features, with a made-up MOS that depends on them."""

import numpy as np
import pandas as pd

from pcqa_dist.metrics.pointpca_plus.values import VALUES


def rated_table(contents=6, levels=10, seed=0, label="pointpca_plus_reverse"):
    """PointPCA+'s columns, each of which follows one hidden level of damage."""
    random = np.random.default_rng(seed)
    damage = random.uniform(0.02, 0.8, contents * levels)
    names = [f"c{number // levels}" for number in range(len(damage))]
    table = {
        "stimulus": [f"{name}_{number}" for number, name in enumerate(names)],
        "content": names,
        "mos": 5 - 4.5 * damage,
    }
    for value in VALUES:
        level = damage * random.uniform(0.8, 1.2, len(damage))
        table[f"{label}.{value.name}"] = 1 - level if value.direction == "higher" else level
    return pd.DataFrame(table)
