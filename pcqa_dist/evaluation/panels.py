"""Find the single ratings in a table, however it is laid out."""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from pcqa_dist.databases.ratings import (
    NUMBERED,
    RATING,
    SITTING,
    SUBJECT,
    check_headed,
    half_width,
    headed,
)
from pcqa_dist.errors import InputError
from pcqa_dist.io.cells import is_number
from pcqa_dist.io.frames import numbers
from pcqa_dist.io.names import bare, is_statistic, known_column, some

_FIRST_NAMES = ("max", "min", "sem")
_ROUNDING = 0.051  # to one decimal

logger = logging.getLogger(__name__)


def single_ratings(table: pd.DataFrame, subjects: Sequence[str] = ()) -> pd.DataFrame:
    """One row per rating, with ``subject``, ``sitting``, ``stimulus``, ``content`` and ``rating``.

    The table has a row per rating, a row per stimulus and a column per subject, or the reverse.
    ``subjects`` names the subjects' columns, or gives patterns for them.
    """
    subject, sitting = _named(table, SUBJECT), _named(table, SITTING)
    table = table.rename(columns={} if "stimulus" in table else {"distorted": "stimulus"})
    blank = pd.Series("", table.index)
    sources = {"subject": subject, "sitting": sitting, "stimulus": "stimulus", "content": "content"}
    labels = pd.DataFrame(
        {
            name: table.get(column, blank).astype("string").fillna("").astype(str)
            for name, column in sources.items()
        }
    )
    if subject and "stimulus" in table:
        if not (rating := _named(table, RATING) or ("votes" in table and "votes")):
            raise InputError(f"no column is named 'rating', only {some(table.columns, 12)}")
        ratings = labels.assign(rating=numbers(table, rating))
    elif subject or "stimulus" in table:
        across = "stimulus" if subject else "subject"
        columns = _rating_columns(
            table.drop(columns=[c for c in (subject, sitting) if c]), subjects
        )
        logger.info("Ratings are in %d columns: %s", len(columns), some(columns))
        parts = [labels.assign(**{across: name}, rating=numbers(table, name)) for name in columns]
        ratings = pd.concat(parts, ignore_index=True)
    else:
        raise InputError(f"no column is named 'stimulus', only {some(table.columns, 12)}")
    _check(ratings)
    # A row of units or remarks names no one, and holds no rating.
    return ratings[(ratings["subject"] != "") & (ratings["stimulus"] != "")].copy()


def _named(table: pd.DataFrame, pattern: re.Pattern[str]) -> str | None:
    return next(iter(headed(table.columns, pattern)), None)


def _rating_columns(table: pd.DataFrame, patterns: Sequence[str]) -> list[str]:
    others = [column for column in table.columns if known_column(column) is None]
    if patterns:
        columns = [name for name in others if any(fnmatchcase(name, each) for each in patterns)]
    else:
        numeric = [name for name in table.columns if _is_numeric(table[name])]
        plain = [name for name in numeric if name in others and not is_statistic(name)]
        check_headed(plain)
        columns = headed(others, NUMBERED)
        if 2 * len(columns) <= len(plain):
            columns = _without_statistics(table, plain, [*filter(is_statistic, numeric)])
        if passed := [name for name in plain if name not in columns]:
            logger.warning("Not taken as ratings (--subject chooses): %s", some(passed))
    if len(columns) < 2:
        raise InputError(
            f"found no single ratings among {some(table.columns, 12)}; give a column per "
            "subject, or the columns subject, stimulus and rating"
        )
    return columns


def _is_numeric(column: pd.Series) -> bool:
    # A typing slip turns a column into text; it must be refused, not passed over.
    return bool(column.dropna().map(is_number).mean() > 0.5)


def _without_statistics(table: pd.DataFrame, plain: list[str], doubtful: list[str]) -> list[str]:
    """Settle by their values the headings that could be either, such as "Max" and "SD"."""
    if not plain:
        return []
    # Statistics stand together, so only the first of a run has to be proved.
    before = dict(zip(table.columns[1:], table.columns, strict=False))
    columns, statistics = plain.copy(), []
    for name in doubtful:
        is_evident = name in ("mos", "predicted_mos") or before.get(name) in statistics
        if is_evident or _sums_up(table, name, columns):
            statistics.append(name)
        elif bare(name) in _FIRST_NAMES:
            columns.append(name)
        else:
            raise InputError(
                f"the column {name!r} has the heading of a statistic, but does not sum up the "
                "ratings; rename it if it holds ratings, or else delete it"
            )
    if statistics:
        logger.info("Left out as statistics: %s", some(statistics))
    return [name for name in table if name in columns]


def _sums_up(table: pd.DataFrame, name: str, columns: list[str]) -> bool:
    """Whether a column is one of the usual statistics of the others, perhaps rounded."""
    ratings = pd.DataFrame({column: numbers(table, column) for column in columns})
    usual = ("mean", "median", "sum", "count", "min", "max", "std", "var", "sem")
    found = {kind: ratings.agg(kind, axis=1) for kind in usual}
    population = ratings.var(axis=1, ddof=0)
    intervals = half_width(found["std"], found["count"]), 1.96 * found["sem"]
    values = numbers(table, name)
    return any(
        ((np.abs(values - statistic) < _ROUNDING) | np.isnan(values)).all()
        for statistic in (*found.values(), population, np.sqrt(population), *intervals)
    )


def _check(ratings: pd.DataFrame) -> None:
    given = ratings.dropna(subset="rating")
    if given.empty:
        raise InputError("every rating is blank")
    for name in ("subject", "stimulus"):
        if (given[name] == "").any():
            raise InputError(f"a rating has no {name}; fill the cell or delete the row")
    repeats = given[given.duplicated(["subject", "sitting", "stimulus"])]
    if len(repeats):
        subject, stimulus = repeats.iloc[0][["subject", "stimulus"]]
        raise InputError(
            f"{subject} rated {stimulus!r} twice; delete one rating, or tell them apart in a "
            "'sitting' column"
        )
