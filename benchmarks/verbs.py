"""Each verb through each interface. Those that read clouds run at each size, on the first kind."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import pcqa_dist
from benchmarks.bench import Bench
from benchmarks.interfaces import INTERFACES, WARM_UP_POINTS, by_size, time_verb
from benchmarks.measure import Row, show
from benchmarks.tables import STIMULI, write_tables
from benchmarks.terrain import write_pair

Commands = dict[str, list[object]]

_TAKE_A_CLUSTER = {
    *("score", "run", "pc-error", "views", "pcm-rr save", "pcm-rr score", "tile"),
    *("selfcheck", "demo", "train", "evaluate", "report"),
}


def run(bench: Bench) -> None:
    pcqa_dist.selfcheck()  # compiles, which must count neither as time nor as memory
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as name,
        patch.dict(os.environ, PCQA_MODELS=f"{name}/models"),  # not among the user's models
    ):
        interfaces = bench.interfaces or INTERFACES
        show(f"Verbs on {bench.kinds[0]} clouds", _cloud_rows(bench, interfaces))
        show(f"The other verbs; tables have {STIMULI} rows", _other_rows(Path(name), interfaces))


def _cloud_rows(bench: Bench, interfaces: Sequence[str]) -> Iterator[Row]:
    def commands(size: int, parent: str) -> Commands:
        pair = write_pair(bench.folder, size, bench.kinds[0])
        return _cloud_commands(*pair, Path(tempfile.mkdtemp(dir=parent)))

    for interface in interfaces:
        with tempfile.TemporaryDirectory(dir=bench.folder) as out:
            jobs = {
                size: (commands(size, out), commands(WARM_UP_POINTS, out)) for size in bench.sizes
            }
            for verb in _verbs(commands(WARM_UP_POINTS, out), interface):
                runs = {
                    size: time_verb(interface, timed[verb], warm_up[verb])
                    for size, (timed, warm_up) in jobs.items()
                }
                yield {"verb": verb, "interface": interface} | by_size(runs)


def _other_rows(folder: Path, interfaces: Sequence[str]) -> Iterator[Row]:
    table, ratings = write_tables(folder)
    for interface in interfaces:
        timed, warm_up = (
            _other_commands(table, ratings, Path(tempfile.mkdtemp(dir=folder))) for _ in range(2)
        )
        for verb in _verbs(timed, interface):
            run = time_verb(interface, timed[verb], warm_up[verb])
            yield {"verb": verb, "interface": interface, "s": run.seconds, "peak MB": run.peak_mb}


def _verbs(commands: Commands, interface: str) -> list[str]:
    return [verb for verb in commands if interface != "cluster" or verb in _TAKE_A_CLUSTER]


def _cloud_commands(reference: Path, distorted: Path, out: Path) -> Commands:
    """In an order in which each finds what it reads."""
    manifest, store, features = out / "manifest.csv", out / "maps.zarr", out / "features.json"
    manifest.write_text(f"reference,distorted\n{reference},{distorted}\n")
    return _by_verb(
        {
            "score": [reference, distorted, "--store", store, "--maps"],
            "run": [manifest, "--store", out / "run.zarr"],
            "export": [store],
            "map": [store, "pointpca_plus.t_var_y", "-o", out / "map.png"],
            "pc-error": ["-a", reference, "-b", distorted, "-c", 1],
            "views": [reference, distorted, "-o", out / "views"],
            "pcm-rr save": [reference, features],
            "pcm-rr score": [features, distorted],
            "tile": [reference, out / "tiled.zarr"],
            "distort": [reference, "-o", out / "study"],
        }
    )


def _other_commands(table: Path, ratings: Path, out: Path) -> Commands:
    return _by_verb(
        {
            "metrics": [],
            "models": [],
            "databases": [],
            "selfcheck": [],
            "demo": [out / "demo"],
            "train": [table, "--name", "timed", "--new-version"],
            "predict": [table, "--model", "general"],
            "evaluate": [table],
            "report": [table, "-o", out / "report.html"],
            "mos": [ratings],
            "bd-rate": [table, "-c", "psnr:higher", "--anchor", "vpcc"],
        }
    )


def _by_verb(arguments: Commands) -> Commands:
    return {verb: [*verb.split(), *own] for verb, own in arguments.items()}
