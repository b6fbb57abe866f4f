"""`predict`: applying a model to a table of features."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.api.models import ModelLike
from pcqa_dist.api.tables import join_tables
from pcqa_dist.models.features import complete_rows
from pcqa_dist.models.registry import load_model

if TYPE_CHECKING:
    import xarray as xr

logger = logging.getLogger(__name__)


def predict(table: Any, model: ModelLike = "general") -> "xr.Dataset":
    """Add `predicted_mos` to a table of features.

    Parameters
    ----------
    table : path, DataFrame or Dataset, or a list of them to join by stimulus name
        Rows that lack a feature get NaN, and are counted in the log.
    model : str, path or Model

    Returns
    -------
    xarray.Dataset
        The table with `predicted_mos` and `predicted_mos.model`. If the model has a guard against
        missing surface, `predicted_mos.guarded` says whether the table had the features for it.
    """
    model, rows = load_model(model), join_tables(table)
    rows = rows.drop(columns=rows.filter(regex=r"^predicted_mos(\.|$)").columns)
    complete = complete_rows(rows, model.needs(rows))
    scores = np.full(len(rows), np.nan)
    scores[complete] = model.predict(rows[complete])

    added: dict[str, Any] = {"predicted_mos": scores, "predicted_mos.model": model.full_name}
    if model.guard:
        added["predicted_mos.guarded"] = model.is_guarded(rows)
        if not model.is_guarded(rows):
            logger.info(
                "The table has no %s features, so these scores cannot see missing surface; "
                "`pcqa run --model %s` computes both directions",
                *(model.guard.opposite.label, model.name),
            )
    carried = [name for name in rows.columns if "." not in name and name not in ("note", "error")]
    order = dict.fromkeys([*carried, *added, *rows])
    return to_dataset(rows.copy().assign(**added)[list(order)])
