"""`bd_rate`: comparing codecs by their Bjøntegaard deltas."""

import logging
from typing import Any

import pandas as pd

from pcqa_dist.api.arguments import require_choice
from pcqa_dist.api.tables import join_tables
from pcqa_dist.evaluation.bjontegaard import METHODS
from pcqa_dist.evaluation.columns import Columns
from pcqa_dist.evaluation.rates import Comparison, RateTable

logger = logging.getLogger(__name__)


def bd_rate(
    tables: Any,
    *,
    anchor: str | None = None,
    columns: Columns = (),
    rate: str | None = None,
    codec: str | None = None,
    method: str = "pchip",
    trim: bool = False,
) -> pd.DataFrame:
    """Compare codecs with an anchor by their Bjøntegaard deltas, for each content and metric.

    Parameters
    ----------
    tables : path, DataFrame, Dataset, or a list of them
        Stores or tables, joined by stimulus name, with a rate and a codec for each stimulus.
    anchor : str
        The codec to compare with. By default, the first.
    columns : sequence of str, or mapping of str to {"higher", "lower"}
        The qualities, as for `evaluate`. By default ``mos``, ``predicted_mos`` and each metric's
        headline values.
    rate, codec : str
        The names of those columns. By default ``rate``, ``bpp`` or the like, and ``codec`` or
        ``distortion``.
    method : {"pchip", "cubic"}
        Piecewise cubic interpolation, or Bjøntegaard's single cubic.
    trim : bool
        Drop the points at which quality fails to improve, instead of failing that curve.

    Returns
    -------
    pandas.DataFrame
        ``bd_rate`` is in percent, and negative if the codec needs fewer bits than the anchor.
        ``bd_quality`` is positive if it looks better, whichever way the metric points. An
        unusable curve gives NaN and an ``error`` in its own rows only.
    """
    require_choice("method", method, METHODS)
    rates = RateTable.of(join_tables(tables), columns, rate, codec)
    anchor = str(rates.points["codec"].iloc[0] if anchor is None else anchor)
    logger.info("The rates are in %r, and the anchor is %s", rates.rate, anchor)
    return Comparison(anchor, method, trim).table(rates)
