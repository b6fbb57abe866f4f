"""`mos`: from a study's single ratings to mean opinion scores."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcqa_dist.api.arguments import require_choice, several
from pcqa_dist.databases.known import database_of
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.panels import single_ratings
from pcqa_dist.evaluation.ratings import RESCALINGS, SCREENINGS, MeanOpinions, mean_opinions
from pcqa_dist.io.table import Table, check_scores
from pcqa_dist.io.tables import parse_table, table_of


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
    require_choice("screening", screening, SCREENINGS)
    require_choice("rescale", rescale, RESCALINGS)
    table = parse_table(ratings) if isinstance(ratings, str | os.PathLike) else table_of(ratings)
    try:
        given = single_ratings(table.frame(), several(subjects))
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


def _known_contents(stimuli: Sequence[str]) -> dict[str, str]:
    """Each stimulus's content, if nearly all are a published database's; otherwise empty."""
    database = database_of(stimuli)
    labels = {name: database.labels(name) if database else None for name in stimuli}
    return {name: found["content"] if found else "" for name, found in labels.items()}
