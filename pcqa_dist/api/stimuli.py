"""Scoring stimuli: what is known is looked up, the rest computed, and the MOS predicted."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcqa_dist.api.request import Request
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.graph import attempt
from pcqa_dist.engine.inputs import CloudInput
from pcqa_dist.engine.plan import Pair
from pcqa_dist.engine.rows import NOTE, Entry, Row, align, as_record, failure_text, make_row
from pcqa_dist.engine.running import compute_pairs
from pcqa_dist.errors import InputError, PcqaError
from pcqa_dist.version import __version__

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stimulus:
    carried: Row
    reference: Any
    distorted: Any


def score_stimuli(
    stimuli: Sequence[Stimulus], request: Request, compute: dict[str, Any], *, strict: bool
) -> list[Row]:
    """A row for each stimulus. If `strict`, a missing file, or the failure of all, is raised."""
    pairs = _find_pairs(stimuli, request, strict)
    entries = [_entry(*both, request) for both in zip(stimuli, pairs, strict=True)]
    with ExitStack() as stack:
        store, results = None, {}
        if request.store is not None:
            from pcqa_dist.engine.store import open_store

            store = stack.enter_context(open_store(request.store))
            results = dict(store.history.results)
        pending, plan = _pending(pairs, results, request.maps), _plan(entries, request)
        executor = stack.enter_context(open_executor(**compute)) if pending else None
        if store and pending:
            store.begin(plan)
        if store and results:
            _log.info("%d of %d pairs are still to compute.", len(pending), len(pairs))
        outcomes = compute_pairs(pending, executor, store, maps=request.maps) if executor else {}
        results |= {key: as_record(outcome) for key, outcome in outcomes.items()}
        predictions = _predict(entries, results, request.model) if request.model else {}
        if store:
            store.finish(plan, predictions)

    errors = [outcome.error for outcome in outcomes.values() if outcome.error]
    for error in {repr(error): error for error in errors}.values():
        if not isinstance(error, PcqaError | OSError | MemoryError):
            _log.error("This is a fault in a metric; please report it.", exc_info=error)
    for entry in entries:
        entry["predicted"] = predictions.get(entry["carried"]["stimulus"], {})
    rows = [make_row(entry, results) for entry in entries]
    if strict and not any(_is_scored(row, request) for row in rows):
        is_ours = errors and isinstance(errors[0], PcqaError)
        raise errors[0] if is_ours else InputError(rows[0]["error"])
    return align(rows)


def _is_scored(row: Row, request: Request) -> bool:
    """Whether a row has what was chiefly asked for: the model's score, or else any metric."""
    chief = ["predicted_mos"] if request.model else [f"{m.label}.version" for m in request.metrics]
    return "error" not in row or any(column in row for column in chief)


def _find_pairs(stimuli: Sequence[Stimulus], request: Request, strict: bool) -> list[Any]:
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
    # An export can serve as a manifest, and its old results must not pass for new ones.
    ours = {"error", "predicted_mos", *(metric.label for metric in request.metrics)}
    carried = {n: v for n, v in stimulus.carried.items() if n.partition(".")[0] not in ours}
    if isinstance(pair, Exception):
        error = failure_text(pair)["error"]
        return Entry(carried=carried, inputs=None, error=error, metrics={}, predicted={})
    metrics = {
        metric.label: {"name": metric.name, "key": pair.key(metric), "optional": request.is_default}
        for metric in pair.metrics
    }
    inputs = [pair.reference.key, pair.distorted.key]
    return Entry(carried=carried, inputs=inputs, error=None, metrics=metrics, predicted={})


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
    model = _model_name(request.model) if request.model else None
    return {"package_version": __version__, "metrics": metrics, "model": model, "entries": entries}


def _model_name(model: Any) -> str:
    return f"{model.name}@{model.version}"


def _predict(entries: list[Entry], results: Mapping[str, Any], model: Any) -> dict[str, Row]:
    """The model's columns for each stimulus that has all its values."""
    rows = [
        row for entry in entries if not {"error", NOTE} & (row := _values(entry, results)).keys()
    ]
    if not rows:
        return {}
    scores = attempt(_apply, model, rows)
    if isinstance(scores, Exception):  # one row with an undefined feature must not cost the others
        scores = [attempt(lambda row: _apply(model, [row])[0], row) for row in rows]
    return {
        row["stimulus"]: {"error": failure_text(score)["error"]}
        if isinstance(score, Exception)
        else {"predicted_mos": float(score), "predicted_mos.model": _model_name(model)}
        for row, score in zip(rows, scores, strict=True)
    }


def _values(entry: Entry, results: Mapping[str, Any]) -> Row:
    bare = entry.copy()
    bare["carried"] = {"stimulus": entry["carried"]["stimulus"]}
    return make_row(bare, results)


def _apply(model: Any, rows: list[Row]) -> Any:
    rows = align(rows)
    return model.predict({name: np.array([row[name] for row in rows]) for name in rows[0]})
