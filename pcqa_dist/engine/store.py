"""Stores of results: a journal of runs, a table derived from it, and per-point maps."""

import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock

from pcqa_dist.engine import folders
from pcqa_dist.engine.journal import History, Journal
from pcqa_dist.engine.rows import Row, align, make_row
from pcqa_dist.engine.table import write_root, write_table
from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import PathLike, absolute, is_url

FORMAT = {"pcqa_format": "results", "pcqa_format_version": 1}
_MAP_GROUP = re.compile("[0-9a-f]{12}-[0-9a-f]{12}")  # whatever else is there is the user's


def is_store(path: PathLike) -> bool:
    return folders.group_attributes(absolute(path)).get("pcqa_format") == FORMAT["pcqa_format"]


def read_history(path: PathLike) -> History:
    """Everything that a store has recorded. Raises if any of it is damaged."""
    path = absolute(path)
    _read_id(path)
    history = _replay(path)
    for _, _, error in history.damaged:
        raise error
    return history


def read_rows(path: PathLike) -> list[Row]:
    """A row for each stimulus of each run so far, also of one that was interrupted."""
    return _rows(read_history(path))


def read_provenance(path: PathLike) -> dict[str, Any]:
    """The store's format, and for each run its time, package version, metrics and model."""
    return _provenance(read_history(path))


class Store:
    """A store that is open for one run. `journal` is that run's, once it has begun."""

    def __init__(self, path: str) -> None:
        self.path, self.id, self.work = path, _read_id(path), f"{path}/_work"
        self.history = _replay(path)
        self.history.discard_damage()
        self.journal: Journal | None = None

    def make_maps_folder(self) -> str:
        folders.make_group(f"{self.path}/_maps")
        return f"{self.path}/_maps"

    def begin(self, plan: dict[str, Any]) -> Journal:
        self.journal = Journal.begin(f"{self.path}/_runs", plan)
        return self.journal

    def finish(self, plan: dict[str, Any], predictions: dict[str, Row]) -> None:
        """End the run, and bring the table up to date. A run that adds nothing leaves no record."""
        last = self.history.plans[-1] if self.history.plans else {}
        is_repeat = (plan | {"predictions": predictions}).items() <= last.items()
        if self.journal or not is_repeat:
            (self.journal or self.begin(plan)).finish(predictions)
            self.history = _replay(self.path)
        self._prune()
        write_table(
            self.path, _provenance(self.history) | {"pcqa_id": self.id}, _rows(self.history)
        )

    def _prune(self) -> None:
        """Remove the maps of clouds that have changed, and what stopped runs have half done."""
        history = self.history
        stale = set(filter(_MAP_GROUP.fullmatch, folders.names_in(f"{self.path}/_maps")))
        # At a URL there is no lock, so what is half done may be another writer's.
        if history.is_complete and not is_url(self.path):
            folders.remove(self.work)  # first, since it says which chunks of a map are written
        else:
            stale &= history.map_groups(history.results)
        for group in stale - history.map_groups(history.current_keys()):
            folders.remove(f"{self.path}/_maps/{group}")


@contextmanager
def open_store(path: PathLike) -> Iterator[Store]:
    """Open a store for writing, or make one. Any other folder is refused, and left untouched."""
    path = absolute(path)
    if not is_store(path):
        _require_vacant(path)
    with ExitStack() as stack:
        if not is_url(path):
            stack.enter_context(_locked(path))
        if not is_store(path):
            write_root(path, FORMAT | {"pcqa_id": uuid.uuid4().hex})
        yield Store(path)


def _replay(path: str) -> History:
    """The journal, in which a result whose maps have been removed counts as having none."""
    history, present = History.read(f"{path}/_runs"), set(folders.names_in(f"{path}/_maps"))
    for key, result in history.results.items():
        if not history.map_groups([key]) <= present:
            result["maps"] = None
    return history


def _require_vacant(path: str) -> None:
    # Only the root's description can be lost while the journal, which is what counts, is sound.
    if not History.read(f"{path}/_runs").plans:
        folders.require_vacant(path, "a pcqa store")


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """The system lets go of this lock when its holder dies, however that happens."""
    lock = filelock.FileLock(Path(path) / ".lock", blocking=False)
    with folders.writing(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{path}: another run is writing to this store; wait for it, or name another."
            ) from None
    try:
        yield
    finally:
        lock.release()


def _read_id(path: str) -> str:
    attributes = folders.group_attributes(path)
    if attributes.get("pcqa_format") != FORMAT["pcqa_format"]:
        raise InputError(f"{path}: is not a pcqa store; give the folder that --store named.")
    if (version := attributes.get("pcqa_format_version")) != FORMAT["pcqa_format_version"]:
        raise InputError(f"{path}: is a store of format {version}; upgrade pcqa_dist to open it.")
    return str(attributes.get("pcqa_id"))


def _rows(history: History) -> list[Row]:
    return align([make_row(entry, history.results) for entry in history.entries.values()])


def _provenance(history: History) -> dict[str, Any]:
    runs = [
        {name: plan[name] for name in plan if name not in ("entries", "predictions")}
        | {"finished": plan["predictions"] is not None}
        for plan in history.plans
    ]
    return FORMAT | {"runs": runs}
