"""Combine score files into one subjective score per stimulus."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pcqa_dist.databases.basics import one_version_per_split
from pcqa_dist.databases.joining import join
from pcqa_dist.databases.known import BASICS, database_of
from pcqa_dist.databases.matching import match_names
from pcqa_dist.databases.ratings import summarise_ratings
from pcqa_dist.databases.score_files import LABEL_COLUMNS, SCORE_COLUMNS, read_score_file
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some
from pcqa_dist.io.table import Table

if TYPE_CHECKING:
    import pandas as pd

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

logger = logging.getLogger(__name__)


def read_scores(paths: Paths) -> "pd.DataFrame":
    """Read subjective scores from one file or several.

    Parameters
    ----------
    paths : path, URL, or several
        Tables of means or of single ratings, or SJTU-PCQA's ``Final_MOS.mat``. ``FILE:COLUMN``
        names the column that holds the MOS.

    Returns
    -------
    pandas.DataFrame
        ``stimulus`` and ``mos``, and where known ``std`` (divisor n - 1), ``ci`` (half-width at
        95%), ``votes``, ``ratings`` (the votes as text), ``content``, ``distortion`` and ``split``.
    """
    return combine_scores(read_score_files(paths)).frame()


def read_score_files(paths: Paths) -> list[Table]:
    """Read each file, without combining them."""
    return [
        read_score_file(path)
        for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def combine_scores(tables: Sequence[Table]) -> Table:
    """Join score files. A published MOS stands; single ratings supply what it lacks."""
    if not tables:
        raise InputError("no score file was given")
    tables = [_with_known_labels(table) for table in tables]
    if all(database_of(table.columns["stimulus"]) is BASICS for table in tables):
        tables = one_version_per_split(tables)
    table = join(tables)
    if "ratings" in table.columns:
        summarise_ratings(table)
    order = ("stimulus", *LABEL_COLUMNS, *SCORE_COLUMNS, "mos_version")
    table.columns = {name: table.columns[name] for name in order if name in table.columns}
    return table


def _with_known_labels(table: Table) -> Table:
    database = database_of(table.columns["stimulus"])
    if database is None:
        return table
    found = [database.labels(name) or {} for name in table.columns["stimulus"]]
    columns = dict(table.columns)
    for column in LABEL_COLUMNS:
        given = columns.get(column, [None] * len(found))
        labels = [known.get(column, own) for known, own in zip(found, given, strict=True)]
        if any(labels):
            columns[column] = labels
    return Table(table.source, table.numbers, columns)


def attach_scores(rows: list[dict[str, Any]], scores: Table) -> None:
    """Put the scores into the rows of their stimuli, in place of any that the rows had."""
    names = scores.columns["stimulus"]
    matches = max(
        (match_names([row[column] for row in rows], names) for column in ("stimulus", "distorted")),
        key=lambda found: sum(match is not None for match in found),
    )
    if all(match is None for match in matches):
        raise InputError(
            f"no stimulus in {scores.source} ({some(names, 3)}) is among those to be scored "
            f"({some((row['stimulus'] for row in rows), 3)}); check that the scores belong to them"
        )
    scored = scores.rows()
    for row, match in zip(rows, matches, strict=True):
        for column in (*SCORE_COLUMNS, "mos_version"):
            row.pop(column, None)
        for column in scores.columns:
            if row.get(column) is None:
                row[column] = None if match is None else scored[match][column]
    if unused := sorted(set(range(len(names))) - set(matches)):
        logger.info("%d scores have no cloud: %s", len(unused), some(names[i] for i in unused))
