"""Keeping a database's stimuli from taking the rows that a store has for other files.

Unlike those of `score`, they cannot be renamed, since subjective scores are joined by name.
"""

import filecmp
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pcqa_dist.engine.rows import Entry
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some
from pcqa_dist.io.paths import is_url

if TYPE_CHECKING:
    from pcqa_dist.engine.journal import History


def refuse_displacing(entries: Sequence[Entry], history: "History", store: str) -> None:
    """Raise if results would be replaced by those of other files, and not of the same ones anew."""
    lost = {}
    for entry in entries:
        name = entry["carried"]["stimulus"]
        old = history.entries.get(name)
        # An entry whose files are missing leaves the stored one as it is.
        if old and entry["inputs"] and _has_values(old, history) and not _is_same(old, entry):
            lost[name] = old["carried"]
    if lost:
        first = next(iter(lost.values()))
        raise InputError(
            f"{store}: has results of other files for {some(lost, 3)} (such as "
            f"{first['distorted']} against {first['reference']}); name another --store, give the "
            "new stimuli other names, or pass --overwrite to replace those rows."
        )


def _has_values(entry: Entry, history: "History") -> bool:
    return any("values" in history.results.get(m["key"], {}) for m in entry["metrics"].values())


def _is_same(old: Entry, new: Entry) -> bool:
    """Whether a pair is where it was, or has been moved or copied as a whole."""
    before, after = _places(old), _places(new)
    return _route(*before) == _route(*after) and all(map(_may_have_become, before, after))


def _places(entry: Entry) -> list[str]:
    # The query of a signed URL changes from day to day.
    paths = (entry["carried"][role] for role in ("reference", "distorted"))
    return [path.partition("?")[0] if is_url(path) else path for path in paths]


def _route(reference: str, distorted: str) -> tuple[str, str]:
    """The two paths without the folders that they share."""
    return posixpath.relpath(reference, distorted), posixpath.relpath(distorted, reference)


def _may_have_become(old: str, new: str) -> bool:
    if old == new:
        return True
    if is_url(old):  # comparing would download it
        return False
    return not Path(old).exists() or (Path(new).is_file() and filecmp.cmp(old, new, shallow=False))
