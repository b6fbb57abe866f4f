"""The clouds of one batch: loading them, and keeping the handles by which tasks reach them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dask.task_spec import TaskRef

from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import Graph, attempt
from pcqa_dist.engine.held import HeldCloud
from pcqa_dist.engine.inputs import CloudInput, hold_arrays, hold_file, require_unchanged
from pcqa_dist.engine.jobs import hold_rows
from pcqa_dist.engine.progress import Advance
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.metrics.stages import CloudRef

if TYPE_CHECKING:
    from pcqa_dist.engine.tiled import TiledCloud
    from pcqa_dist.engine.tiling import Pieces

# The progress that loading stands for, where a stage over a cloud stands for 1.
HOLDING_STEPS, TILING_STEPS = 0.2, 1.0

Loaded = CloudRef | Exception


class Clouds:
    """`handles[key]` is a cloud's `Source`, or on a cluster its future."""

    def __init__(self, executor: Executor, advance: Advance) -> None:
        self._executor, self._advance = executor, advance
        self.handles: dict[str, Any] = {}
        self.tiled: set[str] = set()

    def load(self, inputs: Sequence[CloudInput], tiles: dict[str, str]) -> dict[str, Loaded]:
        """Each input by key. Those in `tiles` are tiled to that path."""
        graph, tasks = Graph(), {}
        for cloud in {cloud.key: cloud for cloud in inputs}.values():
            if isinstance(cloud.origin, Cloud):
                arrays = self._executor.share(cloud.origin)
                task = graph.attempt("order", hold_arrays, cloud.name, arrays, steps=HOLDING_STEPS)
            elif cloud.is_tiled:
                task = self._open_tiled(graph, cloud.key, cloud.origin)
            elif cloud.key in tiles:
                path = attempt(self._tile_file, cloud.origin, cloud.key, tiles[cloud.key])
                task = self._open_tiled(graph, cloud.key, path)
            else:
                task = graph.attempt(
                    "read", hold_file, cloud.origin, cloud.key, steps=HOLDING_STEPS
                )
            tasks[cloud.key] = cloud.name, task
        return self.compute(graph, tasks)[0]

    def compute(
        self, graph: Graph, clouds: dict[str, tuple[str, TaskRef]], others: Sequence[TaskRef] = ()
    ) -> tuple[dict[str, Loaded], list[Any]]:
        """Run a graph that makes `clouds`, each a (name, task) by key, and fetch `others` too."""
        refs = [graph.attempt("describe", _describe, key, *cloud) for key, cloud in clouds.items()]
        sources = [task for _, task in clouds.values()]
        fetched, kept = self._executor.compute(graph, [*refs, *others], sources, self._advance)
        self.handles.update(zip(clouds, kept, strict=True))
        return dict(zip(clouds, fetched, strict=False)), fetched[len(refs) :]

    def gather_stored_rows(self, key: str, name: str, path: str, rows: "Pieces") -> Loaded:
        """Make a cloud of rows that lie on a shelf: in memory if it is small, else at `path`."""
        from pcqa_dist.engine.tiling import Tiler

        graph = Graph()
        if rows.count <= self._executor.resources.tile_points() // 4:
            task = graph.attempt("order", _hold_stored_rows, name, rows)
        else:
            tiler = Tiler(path, name, self._executor, lambda steps: None, rows.row_bytes())
            if not tiler.is_done():
                tiler.tile_buckets([rows])
            task = self._open_tiled(graph, key, path)
        return self.compute(graph, {key: (name, task)})[0][key]

    def _tile_file(self, file: str, key: str, path: str) -> str:
        from pcqa_dist.engine.tiling import Tiler

        tiler = Tiler(path, file, self._executor, self._advance)
        if not tiler.is_done():
            tiler.tile_file(file)
        require_unchanged(file, key)
        return path

    def _open_tiled(self, graph: Graph, key: str, path: str | Exception) -> TaskRef:
        from pcqa_dist.engine.tiled import TiledCloud

        self.tiled.add(key)
        return graph.attempt("open_tiles", TiledCloud.open, path)


def _hold_stored_rows(name: str, rows: "Pieces") -> HeldCloud:
    return hold_rows(name, rows.tables())


def _describe(key: str, name: str, source: "HeldCloud | TiledCloud") -> CloudRef:
    facts = {
        n: tuple(fact) if isinstance(fact, list) else fact for n, fact in source.facts().items()
    }
    return CloudRef(key=key, name=name, **facts)  # type: ignore[arg-type]
