"""From a rated table and a recipe to a model with its record."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.models.inputs import Array
from pcqa_dist.version import __version__


def content_folds(contents: Iterable[str], folds: int, seed: int) -> Iterator[np.ndarray]:
    """Masks of the rows to hold out, which between them hold out each content once."""
    names, index = np.unique(np.array(list(contents), dtype=str), return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(names))[index] % folds
    return (fold == number for number in range(min(folds, len(names))))


def validation_figures(table: pd.DataFrame, held_out: Array, protocol: str) -> list[dict[str, Any]]:
    """Per database, how predictions for held-out contents agree with the MOS, unmapped."""
    from scipy.stats import pearsonr, spearmanr

    figures = []
    for database, rows in table.assign(held_out=held_out).groupby("database", sort=False):
        scores, mos = rows["held_out"].to_numpy(), rows["mos"].to_numpy()
        varies = np.ptp(scores) > 0 and np.ptp(mos) > 0
        figures.append(
            {
                "database": database,
                "protocol": protocol,
                "stimuli": len(rows),
                "srocc": round(float(spearmanr(scores, mos)[0]), 4) if varies else None,
                "plcc": round(float(pearsonr(scores, mos)[0]), 4) if varies else None,
                "rmse": round(float(np.sqrt(np.mean((scores - mos) ** 2))), 4),
            }
        )
    return figures


def training_record(
    table: pd.DataFrame, recipe: str, seed: int, offered: Sequence[str], left_out: int
) -> dict[str, Any]:
    """What a model was trained on, without any of the rows themselves."""
    return {
        "recipe": recipe,
        "seed": seed,
        "databases": [*table["database"].unique()],
        "stimuli": len(table),
        "left_out": left_out,
        "features_offered": len(offered),
        "package_version": __version__,
    }
