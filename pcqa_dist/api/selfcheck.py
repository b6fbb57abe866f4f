"""`selfcheck`: does this installation, and each worker's, give the values that it should?"""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.arguments import several
from pcqa_dist.engine.batch import Outcome
from pcqa_dist.engine.executors import Executor, open_executor
from pcqa_dist.engine.inputs import CloudInput
from pcqa_dist.engine.plan import Pair
from pcqa_dist.engine.resources import Resources
from pcqa_dist.engine.rows import Row
from pcqa_dist.engine.running import compute_pairs
from pcqa_dist.errors import InputError
from pcqa_dist.metrics.registry import metric_class
from pcqa_dist.synthetic.exact import exact_pairs

if TYPE_CHECKING:
    import pandas

KNOWN_VALUES = Path(__file__).parents[1] / "synthetic" / "known_values.json"
FORMAT_VERSION = 1
# Processors and maths libraries may differ in the last bits, which some eigenvectors amplify.
TOLERANCE = 1e-6
# Values nearer to zero than this are judged by their absolute error.
_SMALLEST_SCALE = 1e-6
_CHUNK_POINTS = 1500


def selfcheck(metrics: str | Iterable[str] | None = None, **compute: Any) -> "pandas.DataFrame":
    """Run the built-in metrics on generated clouds, and compare them with known values.

    Parameters
    ----------
    metrics : list of str, optional
        Names, without options. By default all.
    **compute
        As for `score`. On a cluster, every worker does the whole check.

    Returns
    -------
    pandas.DataFrame
        A row per `worker` and `metric`: whether it `passed`, the number of `values` compared, the
        largest relative `deviation`, and the `problem` if there is one.
    """
    import pandas

    return pandas.DataFrame(selfcheck_rows(metrics, **compute))


def selfcheck_rows(metrics: str | Iterable[str] | None = None, **compute: Any) -> list[Row]:
    """`selfcheck` as plain rows."""
    known = json.loads(KNOWN_VALUES.read_bytes())["metrics"]
    asked = several(metrics) or ["all"]
    if unknown := [name for name in asked if name not in (*known, "all")]:
        raise InputError(f"{unknown[0]!r} has no known values; choose from {', '.join(known)}.")
    names = [name for name in known if name in asked or "all" in asked]
    with open_executor(**compute) as executor:
        task = partial(measure_exact_pairs, names, executor.resources)
        by_worker = executor.on_every_worker(task)
    return [
        {"worker": worker, "metric": name} | _judge(measured[name], known[name])
        for worker, measured in sorted(by_worker.items())
        for name in names
    ]


def measure_exact_pairs(names: Sequence[str], resources: Resources) -> dict[str, Any]:
    """Each metric's values by pair, or the text of its failure. Runs in the calling thread."""
    metrics = tuple(metric_class(name)() for name in names)
    pairs = {
        kind: Pair(CloudInput.of(first, kind, False), CloudInput.of(second, kind, False), metrics)
        for kind, (first, second) in exact_pairs().items()
    }
    own = replace(resources, slots=1, chunk_points=resources.chunk_points or _CHUNK_POINTS)
    outcomes = compute_pairs(list(pairs.values()), Executor(own))
    return {
        metric.name: {
            kind: _values_of(outcomes[pair.key(metric)], [value.name for value in metric.values])
            for kind, pair in pairs.items()
        }
        for metric in metrics
    }


def _values_of(outcome: Outcome, names: list[str]) -> dict[str, float] | str:
    if outcome.error:
        return " ".join(f"{type(outcome.error).__name__}: {outcome.error}".split())
    return {name: outcome.values[name] for name in names if name in outcome.values}


def _judge(measured: dict[str, Any], known: dict[str, dict[str, float]]) -> Row:
    if failures := [values for values in measured.values() if isinstance(values, str)]:
        return {"passed": False, "values": 0, "deviation": math.inf, "problem": failures[0]}
    comparisons = [
        (_deviation(found, wanted), f"{name} is {found:.9g}, not {wanted:.9g}, on the {kind} pair")
        for kind, values in known.items()
        for name, wanted in values.items()
        for found in [measured[kind].get(name, math.nan)]
    ]
    deviation, worst = max(comparisons)
    passed = deviation <= TOLERANCE
    problem = "" if passed else worst
    return {
        "passed": passed,
        "values": len(comparisons),
        "deviation": deviation,
        "problem": problem,
    }


def _deviation(found: float, wanted: float) -> float:
    return (
        math.inf if math.isnan(found) else abs(found - wanted) / max(abs(wanted), _SMALLEST_SCALE)
    )
