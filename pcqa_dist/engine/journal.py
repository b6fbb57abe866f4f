"""The journal: a store's record of each run, from which everything else in it is derived.

A run writes only under its own name, and a record is never changed. So a run can be killed at any
moment, and two writers cannot spoil each other's results.
"""

import logging
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pcqa_dist.engine.folders import make_group, names_in, remove
from pcqa_dist.engine.rows import Entry, Row, as_record, merge_entries
from pcqa_dist.engine.shelf import Shelf
from pcqa_dist.errors import DamageError

if TYPE_CHECKING:
    from pcqa_dist.engine.batch import Outcomes

_log = logging.getLogger(__name__)

_PLAN, _PREDICTIONS = 0, 1


@dataclass(frozen=True)
class Journal:
    """The records of one run. Workers get a copy, and commit their batches themselves."""

    path: str

    @classmethod
    def begin(cls, runs: str, plan: dict[str, Any]) -> "Journal":
        # Numbered rather than dated, since the clocks of a cluster's nodes may disagree.
        number = max((int(name[:6]) for name in _run_names(runs)), default=0) + 1
        journal = cls(f"{runs}/{number:06d}-{uuid.uuid4().hex[:8]}")
        make_group(runs)
        make_group(journal.path)
        # A pair is in one batch, and at worst in another when it runs alone, and in a failure.
        slots = 3 * len(plan["entries"]) + 1
        journal.shelf("results").create(slots)
        journal.shelf("chunks").create(slots)
        started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        journal.shelf("run").create(2).put(_PLAN, plan | {"started": started})
        return journal

    def shelf(self, name: str) -> Shelf:
        return Shelf(f"{self.path}/{name}")

    def commit(self, slot: int, outcomes: "Outcomes", chunks: dict[str, Any]) -> None:
        if chunks:
            self.shelf("chunks").put(slot, chunks)
        self.shelf("results").put(slot, {key: as_record(o) for key, o in outcomes.items()})

    def finish(self, predictions: dict[str, Row]) -> None:
        self.shelf("run").put(_PREDICTIONS, predictions)


@dataclass
class History:
    """All runs of a store, replayed in order.

    Attributes
    ----------
    entries : dict
        By stimulus.
    results : dict
        By result key. A success is never replaced by a failure.
    plans : list
        Each run's plan, with its `predictions`, which are None if it never finished.
    origins : dict
        The journal and the slot of each result.
    damaged : list
        The records that fail their checksum, as (shelf, number, error).
    """

    entries: dict[str, Entry] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    plans: list[dict[str, Any]] = field(default_factory=list)
    origins: dict[str, tuple[Journal, int]] = field(default_factory=dict)
    damaged: list[tuple[Shelf, int, DamageError]] = field(default_factory=list)

    @classmethod
    def read(cls, runs: str) -> "History":
        history = cls()
        for name in _run_names(runs):
            history._replay(Journal(f"{runs}/{name}"))
        return history

    @property
    def is_complete(self) -> bool:
        """Whether everything that was asked for has a result or a failure."""
        return all(key in self.results for key in _keys_of(self.entries.values()))

    def current_keys(self) -> set[str]:
        """The results that any run has asked for on clouds that a stimulus still has."""
        current = {tuple(entry["inputs"] or ()) for entry in self.entries.values()}
        entries = (entry for plan in self.plans for entry in plan["entries"])
        return _keys_of(entry for entry in entries if tuple(entry["inputs"] or ()) in current)

    def map_groups(self, keys: Iterable[str]) -> set[str]:
        """The names of the groups that hold the maps of these results."""
        maps = (self.results.get(key, {}).get("maps") or () for key in keys)
        return {each["group"] for own in maps for each in own}

    def discard_damage(self) -> None:
        for shelf, number, _ in self.damaged:
            _log.warning("%s: record %d is damaged, and is discarded.", shelf.path, number)
            remove(f"{shelf.path}/c/{number}")

    def _replay(self, journal: Journal) -> None:
        run = self._records(journal.shelf("run"))
        if _PLAN in run:
            self.plans.append(run[_PLAN] | {"predictions": run.get(_PREDICTIONS)})
            merge_entries(self.entries, run[_PLAN]["entries"], run.get(_PREDICTIONS, {}))
        for slot, results in self._records(journal.shelf("results")).items():
            for key, result in results.items():
                if "values" in result or "values" not in self.results.get(key, {}):
                    self.results[key], self.origins[key] = result, (journal, slot)

    def _records(self, shelf: Shelf) -> dict[int, Any]:
        records = {}
        for number in shelf.filled():
            try:
                records[number] = shelf.get(number)
            except DamageError as error:
                self.damaged.append((shelf, number, error))
        return {number: record for number, record in records.items() if record is not None}


def _keys_of(entries: Iterable[Entry]) -> set[str]:
    return {asked["key"] for entry in entries for asked in entry["metrics"].values()}


def _run_names(runs: str) -> list[str]:
    return [name for name in names_in(runs) if name[:6].isdigit()]
