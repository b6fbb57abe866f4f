"""From the tables that a user names to one table per subjective database."""

import itertools
import os
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pcqa_dist.api.tables import as_sources, join_tables, load_table
from pcqa_dist.databases import read_scores
from pcqa_dist.databases.known import Database, database_of
from pcqa_dist.databases.matching import match_names, split_name
from pcqa_dist.databases.score_files import LABEL_COLUMNS, SCORE_COLUMNS
from pcqa_dist.databases.scores import Paths
from pcqa_dist.errors import InputError
from pcqa_dist.io.frames import numbers
from pcqa_dist.io.names import some, stem

Stack = Literal["none", "known", "all"]


def load_databases(
    tables: Any, scores: Paths | None = None, *, stack: Stack = "known"
) -> dict[str, pd.DataFrame]:
    """Load the tables, and join those that describe the same stimuli.

    Parameters
    ----------
    tables : one table, a list of them, or a dict of database name to either
    scores : paths
        Files whose subjective scores replace the tables'.
    stack : {"none", "known", "all"}
        Which tables form one database though they have no stimulus in common: none, the parts
        of a published database, or all.

    Returns
    -------
    dict of str to pandas.DataFrame
        By the database's name.
    """
    if isinstance(tables, dict):
        named = [(str(name), join_tables(each)) for name, each in tables.items()]
    else:
        named = _gather(as_sources(tables), stack)
    databases = {name: _with_names(table) for name, table in named}
    if scores:
        subjective = read_scores(scores)
        databases = {name: _with_scores(table, subjective) for name, table in databases.items()}
    return {name: _with_labels(table) for name, table in databases.items()}


def _gather(sources: list[Any], stack: Stack) -> list[tuple[str, pd.DataFrame]]:
    loaded = [load_table(source) for source in sources]
    owners = list(range(len(loaded)))
    for one, other in itertools.combinations(range(len(loaded)), 2):
        if stack == "all" or _belong_together(loaded[one], loaded[other], stack):
            merged = (owners[one], owners[other])
            owners = [min(merged) if owner in merged else owner for owner in owners]
    found: list[tuple[str, str, pd.DataFrame]] = []
    for owner in sorted(set(owners)):
        members = [source for source, each in zip(sources, owners, strict=True) if each == owner]
        table = loaded[owner] if len(members) == 1 else join_tables(members)
        is_path = isinstance(members[0], str | os.PathLike)
        file = Path(members[0]).absolute().stem if is_path else f"table {owner + 1}"
        if "database" in table and table["database"].notna().all():
            parts = table.groupby("database", sort=False)
            found += [(str(name), f"{name} ({file})", part) for name, part in parts]
        else:
            known = _published(table)
            found.append((known.name if known else file, file, table))
    usual, files = (Counter(names[place] for names in found) for place in (0, 1))
    return [
        (name if usual[name] == 1 else file if files[file] == 1 else f"{file} {number}", table)
        for number, (name, file, table) in enumerate(found, start=1)
    ]


def _belong_together(one: pd.DataFrame, other: pd.DataFrame, stack: Stack) -> bool:
    if "stimulus" not in one or "stimulus" not in other:
        return False
    matches = match_names([*one["stimulus"]], [*other["stimulus"]])
    pairs = [(row, match) for row, match in enumerate(matches) if match is not None]
    if not pairs:
        known = _published(one)
        return stack == "known" and known is not None and known is _published(other)
    # Two studies can give their stimuli the same names, but not the same scores.
    ours, theirs = np.transpose(pairs)
    gaps = np.abs(numbers(one, "mos")[ours] - numbers(other, "mos")[theirs])
    return not (gaps > 1e-4).any()


def _published(table: pd.DataFrame) -> Database | None:
    return database_of(table["stimulus"]) if "stimulus" in table else None


def _with_names(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    if "stimulus" in table:
        return table
    if "distorted" in table and table["distorted"].is_unique and table["distorted"].notna().all():
        return table.assign(stimulus=table["distorted"])
    return table.assign(stimulus=[f"row {number + 1}" for number in table.index])


def _with_scores(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    matches = match_names([*table["stimulus"]], [*scores["stimulus"]])
    if all(match is None for match in matches):
        raise InputError(
            f"the score files name {some(scores['stimulus'], 3)}, but the table has "
            f"{some(table['stimulus'], 3)}; give scores for every table"
        )
    rows = scores.reindex([-1 if match is None else match for match in matches])
    rows = rows.set_axis(table.index)
    table = table.drop(columns=[*SCORE_COLUMNS, "mos_version"], errors="ignore")
    return table.join(rows[[column for column in rows if column not in table]])


def _with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in the contents, distortions and splits that the table implies but does not give."""
    implied = pd.DataFrame(index=table.index)
    if known := _published(table):
        labels = [known.labels(name) or {} for name in table["stimulus"]]
        implied = pd.DataFrame(labels, index=table.index)
    elif "reference" in table:
        files = table["reference"].dropna().unique()
        short = {file: stem(file) for file in files}
        distinct = len(set(short.values())) == len(files)
        implied["content"] = table["reference"].map(short) if distinct else table["reference"]
    table = table.copy()
    for column in implied.columns.intersection([*LABEL_COLUMNS]):
        if column not in table or table[column].isna().all():
            table[column] = implied[column]
    if "split" in table:
        table["split"] = table["split"].map(split_name, na_action="ignore")
    return table
