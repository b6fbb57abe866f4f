"""Naming the stimuli of `score`, beside those that a store has already."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from pcqa_dist.databases.files import unique_names
from pcqa_dist.engine.rows import Row


def stimulus_names(paths: Sequence[str]) -> list[str]:
    """The names that a manifest would give; clouds that still share one are numbered."""
    names = unique_names(paths)
    counts = Counter(names)
    return [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, start=1)]


def names_beside(rows: Sequence[Row], stored: Mapping[str, Row]) -> list[str]:
    """The rows' names, lengthened where they would displace another pair from a store."""
    owners = {name: _files(row) for name, row in stored.items()}
    earlier = {files: name for name, files in owners.items()}
    every = list(dict.fromkeys([*earlier, *map(_files, rows)]))
    references, distorted = zip(*every, strict=True)
    longer = dict(zip(every, unique_names(distorted, references), strict=True))
    names: dict[str, None] = {}
    for row in rows:
        files, usual = _files(row), row["stimulus"]
        numbered = (f"{usual}-{number}" for number in itertools.count(2))
        choices = itertools.chain([usual, earlier.get(files, longer[files])], numbered)
        names[next(n for n in choices if owners.get(n, files) == files and n not in names)] = None
    return list(names)


def _files(row: Row) -> tuple[str, str]:
    return row["reference"], row["distorted"]
