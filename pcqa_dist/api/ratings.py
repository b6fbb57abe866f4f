"""The toolkit for subjective studies and codec comparisons: MOS and Bjøntegaard deltas."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.api.studies import as_sources
from pcqa_dist.api.tables import join_tables
from pcqa_dist.databases.known import count_stimuli
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation import columns as naming
from pcqa_dist.evaluation.bjontegaard import METHODS
from pcqa_dist.evaluation.panels import single_ratings
from pcqa_dist.evaluation.rates import Comparison, RateTable
from pcqa_dist.evaluation.ratings import RESCALINGS, SCREENINGS, MeanOpinions, mean_opinions
from pcqa_dist.io.names import some
from pcqa_dist.io.table import Table, check_scores
from pcqa_dist.io.tables import parse_table, table_of

logger = logging.getLogger(__name__)


def mos(
    ratings: Any,
    *,
    z_scores: bool = True,
    screening: str = "subjects",
    rescale: str = "range",
    subjects: str | Sequence[str] = (),
) -> MeanOpinions:
    """Turn single ratings into mean opinion scores, as the WPC study did.

    Parameters
    ----------
    ratings : path, pandas.DataFrame or list of dict
        A row per stimulus and a column per subject, or the reverse; or a row per rating, with
        the columns ``subject``, ``stimulus`` and ``rating``. ``content`` and ``sitting`` are
        optional. Blanks are missing ratings.
    z_scores : bool
        Standardise each subject's ratings, within each sitting.
    screening : {"subjects", "ratings", "none"}
        Reject the subjects who fail the test of ITU-R BT.500, or only drop the ratings that it
        counts as outliers.
    rescale : {"range", "sigma", "none"}
        Map the extreme z-scores, or else -3 and 3, to 0 and 100. Without z-scores the ratings
        keep their own scale.
    subjects : str or sequence of str
        Names or patterns of the columns that hold ratings, if other columns hold numbers too.

    Returns
    -------
    MeanOpinions
        With the DataFrames ``stimuli`` and ``subjects``.
    """
    _check_choice("screening", screening, SCREENINGS)
    _check_choice("rescale", rescale, RESCALINGS)
    table = parse_table(ratings) if isinstance(ratings, str | os.PathLike) else table_of(ratings)
    try:
        given = single_ratings(table.frame(), [subjects] if isinstance(subjects, str) else subjects)
        if np.isinf(given["rating"]).any():
            raise InputError("a rating is infinite; correct it or leave it blank")
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    present = given["rating"].dropna()
    rows = [table.numbers[place % len(table.numbers)] for place in present.index]
    check_scores(Table(table.source, rows, {"rating": present.tolist()}), "rating")
    if (given["content"] == "").all():
        given["content"] = given["stimulus"].map(_known_contents(given["stimulus"].unique()))
    return mean_opinions(given, z_scores=z_scores, screening=screening, rescale=rescale)


def bd_rate(
    tables: Any,
    *,
    anchor: str | None = None,
    columns: naming.Columns = (),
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
    _check_choice("method", method, tuple(METHODS))
    rates = RateTable.of(join_tables(as_sources(tables)), columns, rate, codec)
    anchor = str(rates.points["codec"].iloc[0] if anchor is None else anchor)
    logger.info("The rates are in %r, and the anchor is %s", rates.rate, anchor)
    return Comparison(anchor, method, trim).table(rates)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {some(choices)}")


def _known_contents(stimuli: Sequence[str]) -> dict[str, str]:
    """Each stimulus's content, if nearly all are a published database's; otherwise empty."""
    count, database = count_stimuli(stimuli)[0]
    known = count > 0.9 * len(stimuli)
    labels = {name: database.labels(name) if known else None for name in stimuli}
    return {name: found["content"] if found else "" for name, found in labels.items()}
