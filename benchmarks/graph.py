"""What a pair of ten billion points costs the client and the scheduler, with no point computed."""

import operator
import time
from collections.abc import Sequence
from typing import Any

from dask.task_spec import Task

import pcqa_dist
from benchmarks.bench import Bench
from benchmarks.measure import show
from pcqa_dist.engine.clouds import Clouds
from pcqa_dist.engine.executors import Executor, open_executor
from pcqa_dist.engine.graph import Graph
from pcqa_dist.engine.resources import Resources
from pcqa_dist.engine.rounds import Places, Rounds
from pcqa_dist.metrics.registry import parse_metric
from pcqa_dist.metrics.stages import CloudRef, Waiter

_POINTS = 10**10


class _Recorder(Executor):
    """Keeps the graph instead of running it."""

    graph: Graph

    def compute(self, graph: Graph, fetch: Sequence[Any], *_: Any) -> tuple[list[Any], list[Any]]:
        self.graph = graph
        return [({}, [])] * len(fetch), []


def run(_: Bench) -> None:
    recorder = _Recorder(Resources(1000, 2 * 10**9, 2 * 10**9))
    clouds = Clouds(recorder, lambda _: None)
    clouds.handles, clouds.tiled = dict.fromkeys("ab"), set("ab")
    box = (0.0,) * 3, (1e5,) * 3
    pair = [CloudRef(key, key, _POINTS, _POINTS, *box, True, True, ("rgb",)) for key in "ab"]
    stages = Waiter(parse_metric("pointpca_plus").measure(*pair)).requests
    start = time.perf_counter()
    Rounds(clouds, recorder.resources, Places(), 0).run(stages)
    building = time.perf_counter() - start

    hollow = Graph()  # the same shape, with tasks that do nothing
    for key, task in recorder.graph.tasks.items():
        hollow.tasks[key] = Task(key, _nothing, *map(Task.ref, _inputs(recorder.graph, task)))
    hollow.steps = recorder.graph.steps
    with pcqa_dist.local_cluster(2) as client, open_executor(client=client) as executor:
        start = time.process_time()
        executor.compute(
            hollow, [next(reversed(hollow.tasks.values())).ref()], advance=operator.pos
        )
        scheduling = time.process_time() - start
    row = {
        "tasks": len(hollow.tasks),
        "building, s": building,
        "client and scheduler, CPU s": scheduling,
        "ms per task": 1e3 * scheduling / len(hollow.tasks),
    }
    show(f"The graph of pointpca_plus on {_POINTS:,} points", [row])


def _inputs(graph: Graph, task: Task) -> list[Task]:
    return [graph.tasks[key] for key in task.dependencies]


def _nothing(*_: Any) -> None:
    pass
