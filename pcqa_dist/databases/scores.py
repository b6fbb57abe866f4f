"""Combine score files into one subjective score per stimulus."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pcqa_dist.databases.joining import join
from pcqa_dist.databases.known import BASICS
from pcqa_dist.databases.matching import match_names
from pcqa_dist.databases.score_files import (
    LABEL_COLUMNS,
    SCORE_COLUMNS,
    database_of,
    read_score_file,
    student_factor,
)
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some
from pcqa_dist.io.table import Table

if TYPE_CHECKING:
    import pandas as pd

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_BASICS_VERSIONS = ("challenge", "later", "other")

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
    if all(database_of(table) is BASICS for table in tables):
        tables = _one_version_per_split(tables)
    table = join(tables)
    if "ratings" in table.columns:
        _summarise_ratings(table)
    order = ("stimulus", *LABEL_COLUMNS, *SCORE_COLUMNS, "mos_version")
    table.columns = {name: table.columns[name] for name in order if name in table.columns}
    return table


def _with_known_labels(table: Table) -> Table:
    database = database_of(table)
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


def _one_version_per_split(tables: list[Table]) -> list[Table]:
    """BASICS's MOS was published twice. Prefer the challenge's, which its rankings rest on."""
    offers: dict[str, set[str]] = {}
    for table in tables:
        if "mos" in table.columns:
            for split in table.columns["split"]:
                offers.setdefault(split, set()).add(_basics_version(table))
    chosen = {split: min(found, key=_BASICS_VERSIONS.index) for split, found in offers.items()}
    kept = []
    for table in tables:
        if "mos" in table.columns:
            version = _basics_version(table)
            table = table.take(
                [i for i, s in enumerate(table.columns["split"]) if chosen[s] == version]
            )
            if version != "other" and table.numbers:
                table.columns["mos_version"] = [version] * len(table.numbers)
                splits = some(dict.fromkeys(table.columns["split"]))
                logger.info(
                    "BASICS %s: the %s version of the MOS, from %s", splits, version, table.source
                )
        if table.numbers:
            kept.append(table)
    return kept


def _basics_version(table: Table) -> str:
    if "std" in table.columns:
        return "challenge"
    return "later" if "ci" in table.columns else "other"


def _summarise_ratings(table: Table) -> None:
    summaries = [_summary(table, index) for index in range(len(table.numbers))]
    published = table.columns.get("mos", [None] * len(summaries))
    # A MOS that was screened or normalised does not have the spread of the raw ratings.
    plain = all(
        mos is None or not summary or abs(mos - summary["mos"]) < 0.006
        for mos, summary in zip(published, summaries, strict=True)
    )
    for name in ("mos", "std", "ci", "votes") if plain else ("votes",):
        given = table.columns.get(name, [None] * len(summaries))
        table.columns[name] = [
            summary.get(name) if value is None else value
            for value, summary in zip(given, summaries, strict=True)
        ]


def _summary(table: Table, index: int) -> dict[str, float]:
    try:
        votes = [float(vote) for vote in (table.columns["ratings"][index] or "").split()]
    except ValueError:
        raise table.error(index, "ratings must be numbers with spaces between them") from None
    count = len(votes)
    if count < 2:
        return {"mos": votes[0], "votes": 1} if votes else {}
    mean = sum(votes) / count
    std = math.sqrt(sum((vote - mean) ** 2 for vote in votes) / (count - 1))
    return {"mos": mean, "std": std, "ci": std * float(student_factor(count)), "votes": count}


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
