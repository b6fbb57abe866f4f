"""Read one file of subjective scores: means, single ratings, or SJTU's MATLAB matrix."""

import io
import math
import os
import re
from pathlib import Path
from typing import Any

from pcqa_dist.databases import ratings
from pcqa_dist.databases.basics import restore_sample_deviation
from pcqa_dist.databases.known import SJTU
from pcqa_dist.databases.ratings import headed
from pcqa_dist.errors import InputError
from pcqa_dist.io.cells import is_number
from pcqa_dist.io.names import some, without_extension
from pcqa_dist.io.table import Table, check_scores, check_stimuli
from pcqa_dist.io.tables import parse_table, read_bytes

SCORE_COLUMNS = ("mos", "std", "ci", "votes", "ratings")
LABEL_COLUMNS = ("content", "distortion", "split")


class NoScoresError(InputError):
    """The file is readable, but is not one of subjective scores."""


def read_score_file(path: str | os.PathLike[str], *, unasked: bool = False) -> Table:
    """The columns ``stimulus`` and ``mos``, and those of the other scores and labels it has.

    ``FILE:COLUMN`` names the column that holds the MOS. A file that was found `unasked` must
    say that its scores are subjective, and must not be an export of our own results.
    """
    source, chosen = os.fspath(path), None
    named = re.fullmatch(r"(.+\.(?:csv|tsv|txt|xlsx|json)):([^:/\\]+)", source, re.I)
    if named and not Path(source).exists():
        source, chosen = named.groups()
    table = _sjtu_matrix(source) if source.lower().endswith(".mat") else parse_table(source)
    columns = table.columns
    if "stimulus" not in columns and "distorted" in columns:
        columns["stimulus"] = columns.pop("distorted")
    if "stimulus" not in columns:
        raise NoScoresError(
            f"{source} has no column of stimulus names (its columns are {some(columns, 8)}); "
            "name one 'stimulus'"
        )
    if unasked and any(name.endswith(".version") for name in columns):
        raise NoScoresError(f"{source} holds the results of a run")
    if not table.numbers:
        raise NoScoresError(f"{source} has a header but no scores")
    if chosen is not None:
        table = _with_mos_from(table, chosen)
    elif headed(columns, ratings.SUBJECT) and "mos" not in columns:
        table = _gather_ratings(table)
    else:
        _add_ratings(table)
    if not {"mos", "ratings"} & table.columns.keys():
        if unasked:
            raise NoScoresError(f"{source} has no column 'mos'")
        table = _with_mos_from(table, _score_column(table))
    check_stimuli(table)
    check_scores(table)
    return _tidied(table)


def _tidied(table: Table) -> Table:
    columns = table.columns
    names = [without_extension(name) for name in columns["stimulus"]]
    kept = {name: columns[name] for name in (*LABEL_COLUMNS, *SCORE_COLUMNS) if name in columns}
    table = Table(table.source, table.numbers, {"stimulus": names, **kept})
    restore_sample_deviation(table)
    return table


def _sjtu_matrix(source: str) -> Table:
    from scipy.io import loadmat

    data = read_bytes(source)
    try:
        variables = loadmat(io.BytesIO(data))
    except Exception as error:  # SciPy raises many kinds for a damaged or version 7.3 file
        raise InputError(
            f"{source} is not a readable MATLAB file ({error}); save it with -v7, or as CSV"
        ) from None
    matrices = [
        value
        for value in variables.values()
        if getattr(value, "shape", None) == (42, 9) and value.dtype.kind in "fiu"
    ]
    if len(matrices) != 1:
        raise NoScoresError(
            f"{source} is not SJTU-PCQA's Final_MOS.mat, which holds one 42 × 9 matrix; "
            "save other scores as CSV, with the columns stimulus and mos"
        )
    names = [labels["stimulus"] for labels in SJTU.stimuli.values()]
    scores = [None if math.isnan(mos) else mos for mos in matrices[0].T.ravel().tolist()]
    return Table(source, [*range(1, 43)] * 9, {"stimulus": names, "mos": scores})


def _score_column(table: Table) -> str:
    names = headed(table.columns, ratings.RATING)
    if len(names) != 1:
        raise NoScoresError(
            f"{table.source} has no column 'mos', and no single ratings; if one of "
            f"{some(table.columns, 12)} holds the subjective scores, rename it to 'mos' or "
            f"give the file as '{table.source}:COLUMN'"
        )
    return names[0]


def _with_mos_from(table: Table, column: str) -> Table:
    found = [name for name in table.columns if name.casefold() == column.casefold()]
    if not found:
        raise InputError(f"{table.source} has no column {column!r}, only {some(table.columns, 12)}")
    kept = ["stimulus", *LABEL_COLUMNS]
    if "mos" not in table.columns or found[0] == "mos":
        kept += SCORE_COLUMNS  # otherwise they describe another column
    columns = {name: table.columns[name] for name in kept if name in table.columns}
    return Table(table.source, table.numbers, columns | {"mos": table.as_numbers(found[0])})


def _add_ratings(table: Table) -> None:
    """Gather columns such as obs1, obs2, … into the one column ``ratings``."""
    # Beside a MOS, s1 and s2 could as well be features.
    kind = ratings.ONE_PERSON if "mos" in table.columns else ratings.NUMBERED
    observers = [name for name in headed(table.columns, kind) if "." not in name]
    if len(observers) < 2:
        return
    try:
        ratings.check_headed(
            name for name, cells in table.columns.items() if any(map(is_number, cells))
        )
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    rows = list(zip(*(table.as_numbers(name) for name in observers), strict=True))
    _check_ratings(table, [(i, vote) for i, row in enumerate(rows) for vote in row])
    table.columns["ratings"] = [_ratings_text(row) for row in rows]


def _gather_ratings(table: Table) -> Table:
    """Turn one row per rating into one row per stimulus."""
    votes = table.as_numbers(_score_column(table))
    _check_ratings(table, list(enumerate(votes)))
    _check_rated_once(table, votes)
    rows: dict[str, list[int]] = {}
    for index, name in enumerate(table.columns["stimulus"]):
        rows.setdefault(name, []).append(index)
    gathered = table.take([indices[0] for indices in rows.values()])
    gathered.columns["ratings"] = [_ratings_text(votes[i] for i in each) for each in rows.values()]
    return gathered


def _check_rated_once(table: Table, votes: list[Any]) -> None:
    names = [*headed(table.columns, ratings.SUBJECT), *headed(table.columns, ratings.SITTING)]
    first: dict[tuple[Any, ...], int] = {}
    keys = zip(*(table.columns[name] for name in ("stimulus", *names)), strict=True)
    for index, key in enumerate(keys):
        if None not in (votes[index], key[1]) and first.setdefault(key, index) != index:
            raise table.error(
                index,
                f"{key[1]} rated {key[0]!r} in row {table.numbers[first[key]]} already; delete one "
                "rating, or tell them apart in a 'sitting' column",
            )


def _check_ratings(table: Table, votes: list[tuple[int, Any]]) -> None:
    numbers = [table.numbers[index] for index, _ in votes]
    check_scores(Table(table.source, numbers, {"rating": [vote for _, vote in votes]}), "rating")


def _ratings_text(votes: Any) -> str | None:
    return " ".join(repr(vote).removesuffix(".0") for vote in votes if vote is not None) or None
