"""Scoring stimuli: what is known is looked up, the rest computed, and the MOS predicted."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcqa_dist.api.displacement import refuse_displacing
from pcqa_dist.api.naming import names_beside
from pcqa_dist.api.request import Request
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.graph import attempt
from pcqa_dist.engine.inputs import CloudInput, CloudLike
from pcqa_dist.engine.plan import Pair
from pcqa_dist.engine.rows import NOTE, Entry, Row, align, as_record, failure_text, make_row
from pcqa_dist.engine.running import compute_pairs
from pcqa_dist.errors import InputError, PcqaError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.version import __version__

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stimulus:
    """Two clouds, and the columns that describe them: `stimulus`, their files and any others."""

    carried: Row
    reference: CloudLike
    distorted: CloudLike


def score_stimuli(
    stimuli: Sequence[Stimulus], request: Request, compute: dict[str, Any], *, listed: bool
) -> list[Row]:
    """A row for each stimulus.

    Stimuli that are `listed` in a database keep their names, and their failures are only recorded.
    For others, a missing file or the failure of all is raised.
    """
    # No executor is opened if the store has everything, and a misspelt option would go unseen.
    inspect.signature(open_executor).bind(**compute)
    pairs = _find_pairs(stimuli, request, strict=not listed)
    with ExitStack() as stack:
        store, results = None, {}
        if request.store is not None:
            from pcqa_dist.engine.store import open_store

            store = stack.enter_context(open_store(request.store))
            results = dict(store.history.results)
            stored = {name: entry["carried"] for name, entry in store.history.entries.items()}
            stimuli = stimuli if listed else _beside(stimuli, pairs, stored)
        entries = [_entry(*both, request) for both in zip(stimuli, pairs, strict=True)]
        if store and not request.overwrite:
            refuse_displacing(entries, store.history, store.path)
        pending, plan = _pending(pairs, results, request.maps), _plan(entries, request)
        executor = stack.enter_context(open_executor(**compute)) if pending else None
        if store and pending:
            store.begin(plan)
        if store and results:
            _log.info("%d of %d pairs are still to compute.", len(pending), len(pairs))
        outcomes = compute_pairs(pending, executor, store, maps=request.maps) if executor else {}
        results |= {key: as_record(outcome) for key, outcome in outcomes.items()}
        predictions = _predict(entries, results, request) if request.model else {}
        if store:
            store.finish(plan, predictions)

    errors = [outcome.error for outcome in outcomes.values() if outcome.error]
    for error in {repr(error): error for error in errors}.values():
        if not isinstance(error, PcqaError | OSError | MemoryError):
            _log.error("This is a fault in a metric; please report it.", exc_info=error)
    for entry in entries:
        entry["predicted"] = predictions.get(entry["carried"]["stimulus"], {})
    rows = [make_row(entry, results) for entry in entries]
    if not listed and not any(_is_scored(row, request) for row in rows):
        is_ours = errors and isinstance(errors[0], PcqaError)
        raise errors[0] if is_ours else InputError(rows[0]["error"])
    return align(rows)


def _is_scored(row: Row, request: Request) -> bool:
    """Whether a row has what was chiefly asked for: the model's score, or else any metric."""
    chief = ["predicted_mos"] if request.model else [f"{m.label}.version" for m in request.metrics]
    return "error" not in row or any(column in row for column in chief)


def _beside(
    stimuli: Sequence[Stimulus], pairs: Sequence[Pair], stored: Mapping[str, Row]
) -> list[Stimulus]:
    rows = [each.carried | _by_content(pair) for each, pair in zip(stimuli, pairs, strict=True)]
    return [
        replace(each, carried=row | {"stimulus": name})
        for each, row, name in zip(stimuli, rows, names_beside(rows, stored), strict=True)
    ]


def _by_content(pair: Pair) -> Row:
    """Names for arrays that have none, or all such pairs would share one row of a store."""
    return {
        role: f"{role}-{cloud.key[:12]}"
        for role, cloud in (("reference", pair.reference), ("distorted", pair.distorted))
        if isinstance(cloud.origin, Cloud) and not cloud.origin.name
    }


def _find_pairs(stimuli: Sequence[Stimulus], request: Request, *, strict: bool) -> list[Any]:
    """Each stimulus as a `Pair`, or the reason why it is none."""
    found: dict[Any, Any] = {}

    def find(cloud: Any, role: str) -> Any:
        identity = cloud if isinstance(cloud, str) else id(cloud)
        if identity not in found:
            found[identity] = attempt(CloudInput.of, cloud, role, request.store is not None)
        if strict and isinstance(found[identity], Exception):
            raise found[identity]
        return found[identity]

    metrics = tuple(request.metrics)
    return [
        attempt(Pair, find(each.reference, "reference"), find(each.distorted, "distorted"), metrics)
        for each in stimuli
    ]


def _entry(stimulus: Stimulus, pair: Pair | Exception, request: Request) -> Entry:
    carried = _clear_of_results(stimulus.carried, request)
    if isinstance(pair, Exception):
        error = failure_text(pair)["error"]
        return Entry(carried=carried, inputs=None, error=error, metrics={}, predicted={})
    metrics = {
        metric.label: {"name": metric.name, "key": pair.key(metric), "optional": request.is_default}
        for metric in pair.metrics
    }
    inputs = [pair.reference.key, pair.distorted.key]
    return Entry(carried=carried, inputs=inputs, error=None, metrics=metrics, predicted={})


def _clear_of_results(carried: Row, request: Request) -> Row:
    """A manifest's columns, renamed where they would pass for results of this run."""
    prefixes = ("predicted_mos.", *(f"{metric.label}." for metric in request.metrics))
    # An export can serve as a manifest too. Its results are merely old, and not the user's own.
    is_export = any(name.endswith(".version") for name in carried)
    cleared = {}
    for name, value in carried.items():
        if name not in ("error", "predicted_mos") and not name.startswith(prefixes):
            cleared[name] = value
        elif not is_export:
            cleared[f"manifest_{name.replace('.', '_')}"] = value
    return cleared


def _pending(pairs: list[Any], results: Mapping[str, Any], maps: bool) -> list[Pair]:
    """The distinct pairs that lack a result, each with only the metrics that it lacks."""

    def is_done(result: Mapping[str, Any]) -> bool:
        return "values" in result and (not maps or result["maps"] is not None)

    pending = {}
    for pair in (pair for pair in pairs if isinstance(pair, Pair)):
        missing = tuple(m for m in pair.metrics if not is_done(results.get(pair.key(m), {})))
        if missing:
            key = pair.reference.key, pair.distorted.key
            pending[key] = Pair(pair.reference, pair.distorted, missing)
    return list(pending.values())


def _plan(entries: list[Entry], request: Request) -> dict[str, Any]:
    metrics = {
        metric.label: {"name": metric.name, "version": metric.version, "options": metric.settings()}
        for metric in request.metrics
    }
    model = request.model_name
    return {"package_version": __version__, "metrics": metrics, "model": model, "entries": entries}


def _predict(entries: list[Entry], results: Mapping[str, Any], request: Request) -> dict[str, Row]:
    """The model's columns for each stimulus that has all its values."""
    rows = [
        row for entry in entries if not {"error", NOTE} & (row := _values(entry, results)).keys()
    ]
    if not rows:
        return {}
    scores = attempt(_apply, request.model, rows)
    if isinstance(scores, Exception):  # one row with an undefined feature must not cost the others
        scores = [attempt(lambda row: _apply(request.model, [row])[0], row) for row in rows]
    return {
        row["stimulus"]: {"error": failure_text(score)["error"]}
        if isinstance(score, Exception)
        else {"predicted_mos": float(score), "predicted_mos.model": request.model_name}
        for row, score in zip(rows, scores, strict=True)
    }


def _values(entry: Entry, results: Mapping[str, Any]) -> Row:
    bare = entry.copy()
    bare["carried"] = {"stimulus": entry["carried"]["stimulus"]}
    return make_row(bare, results)


def _apply(model: Any, rows: list[Row]) -> Any:
    rows = align(rows)
    return model.predict({name: np.array([row[name] for row in rows]) for name in rows[0]})
