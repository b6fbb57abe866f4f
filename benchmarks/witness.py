"""Watching a run that is being disturbed, and judging its store afterwards."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from benchmarks.measure import Row, show
from benchmarks.terrain import write_pair
from pcqa_dist import Cloud, read_cloud, write_ply
from pcqa_dist.engine.shelf import Shelf

METRICS = ("-m", "pointpca_plus", "-m", "mpeg")
_PATIENCE = 600  # seconds, for any one wait
# The shelves on which each record stands for a finished task.
_RECORDS = (
    "_runs/*/results/c/*",
    "_work/batch-*/*/checkpoints-*/c/*",
    "_work/tiles-*/_work/*/dealt-*/c/*",
    "_work/tiles-*/_work/*/sorted/c/*",
    "_work/tiles-*/summary/c/*",
)


def drill(
    title: str,
    parent: Path,
    disturb: Callable[[Path, tuple[Any, ...]], Iterator[Row]],
    tiling_limit: str,
) -> None:
    """Show the verdicts of `disturb(folder, arguments of pcqa run)` on two workloads."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        database = _write_database(Path(name, "database"), 12, 2, 10_000)
        pair = _write_database(Path(name, "pair"), 1, 1, 50_000)
        workloads = {
            "24 pairs": (database,),
            "1 tiled pair": (pair, "--memory-limit", tiling_limit),
        }
        verdicts = (
            {"workload": workload} | row
            for workload, arguments in workloads.items()
            for row in disturb(arguments[0].parent, arguments)
        )
        rows = show(title, verdicts)
    # Chunks of another size may change the rounding of a sum, and nothing else may change.
    if any(row["redone"] or not row["largest relative difference"] <= 1e-12 for row in rows):
        sys.exit("Finished work was done again, or a store differs from the undisturbed one.")


def _write_database(folder: Path, contents: int, versions: int, points: int) -> Path:
    """Synthetic pairs, all different. Returns their manifest."""
    folder.mkdir()
    lines = ["reference,distorted"]
    for content in range(contents):
        reference, noisy = write_pair(folder, points + 500 * content)
        cloud = read_cloud(noisy)
        for version in range(versions):
            name = f"c{content}_v{version}.ply"
            write_ply(folder / name, Cloud(cloud.xyz + np.array([0, 0, version]), cloud.rgb))
            lines.append(f"{reference.name},{name}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


class Witness:
    """Starts `pcqa run` on one store, and notes each record of finished work that appears there."""

    def __init__(self, store: Path, arguments: Sequence[Any], prefix: Sequence[str] = ()) -> None:
        self.store, self.records, self._rewritten = store, dict[Path, int](), 0
        pcqa = [sys.executable, "-m", "pcqa_dist", "run", *arguments, *METRICS, "--store", store]
        self._command = [*prefix, *map(str, pcqa)]

    def start(self) -> None:
        self._messages = tempfile.TemporaryFile("w+")  # noqa: SIM115 (`end` closes it)
        self.client = subprocess.Popen(
            self._command, stdout=subprocess.DEVNULL, stderr=self._messages
        )

    def watch(self, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for a condition or for the client's end. Returns whether the client still runs."""
        deadline = time.monotonic() + _PATIENCE
        try:
            while self.client.poll() is None and not until():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{self._command} hangs.")
                time.sleep(0.05)
                self._look()
        except BaseException:
            self.client.kill()
            raise
        return self.client.poll() is None

    def watch_for(self, records: int) -> bool:
        wanted = len(self.records) + records
        return self.watch(lambda: len(self.records) >= wanted)

    def end(self, *statuses: int) -> str:
        """Wait for the client, which must end with one of `statuses`. Returns its messages."""
        self.watch()
        self._look()
        with self._messages as file:
            file.seek(0)
            messages = file.read()
        if self.client.returncode not in statuses or "Traceback" in messages:
            raise RuntimeError(f"{self._command} ended with {self.client.returncode}:\n{messages}")
        return messages

    def finish(self) -> "Witness":
        self.start()
        self.end(0)
        return self

    def verdict(self, undisturbed: "Witness") -> Row:
        shelves = [Shelf(str(path)) for path in self.store.glob("_runs/*/results")]
        results = Counter(key for shelf in shelves for n in shelf.filled() for key in shelf.get(n))
        return {
            "records seen": len(self.records),
            "redone": self._rewritten + results.total() - len(results),
            "largest relative difference": _difference(self.store, undisturbed.store),
        }

    def _look(self) -> None:
        for pattern in _RECORDS:
            with suppress(FileNotFoundError):  # the run is clearing its work away
                for file in self.store.glob(pattern):
                    if file.name.isdigit():
                        written = file.stat().st_mtime_ns
                        self._rewritten += self.records.get(file, written) != written
                        self.records[file] = written


def _difference(store: Path, other: Path) -> float:
    table, expected = xarray.open_zarr(store).load(), xarray.open_zarr(other).load()
    xarray.testing.assert_allclose(table, expected, rtol=1e-9, atol=0)
    numbers = [name for name in expected if expected[name].dtype.kind == "f"]
    a, b = (each[numbers].to_dataarray().values for each in (table, expected))
    differ = (a != b) & ~np.isnan(b)
    return float(np.max(np.abs(a[differ] / b[differ] - 1), initial=0))
