"""Naming the stimuli of `score`, and what happens when a store has a name already."""

import itertools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from pcqa_dist.databases.files import unique_names
from pcqa_dist.engine.rows import Row
from pcqa_dist.io.names import some

_log = logging.getLogger(__name__)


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


def warn_of_displaced(rows: Sequence[Row], stored: Mapping[str, Row]) -> None:
    """A database's names cannot change, since scores are joined by them, and it may have moved."""
    moved = [r["stimulus"] for r in rows if _files(stored.get(r["stimulus"], r)) != _files(r)]
    if moved:
        _log.warning(
            "The store had other files for %s, whose rows are replaced. To keep both, give them "
            "other names or another store; running the earlier command again restores them.",
            some(moved, 3),
        )


def _files(row: Row) -> tuple[str, str]:
    return row["reference"], row["distorted"]
