"""Side by side with `pointpca2`, on the benchmark pair: loot_O10 against loot_V_29."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pointpca2

import pcqa_dist
from benchmarks.measure import best_of, run_pcqa, run_python, show
from pcqa_dist import Cloud
from pcqa_dist.metrics.pointpca_plus.values import NAMES
from pcqa_dist.metrics.registry import metric_names

PPCA = "pointpca_plus"
# The peer has no command, so this is the least that a user of it must run.
_PEER_COMMAND = """
import sys, numpy, plyfile, pointpca2
def read(path):
    vertex = plyfile.PlyData.read(path)["vertex"]
    names = ("x", "y", "z"), ("red", "green", "blue")
    return [numpy.column_stack([vertex[name] for name in group]) for group in names]
print(pointpca2.compute_pointpca2(*read(sys.argv[1]), *read(sys.argv[2]), 81, 2))
"""


def peer_seconds(reference: Cloud, distorted: Cloud, threads: int) -> float:
    arrays = reference.xyz, reference.rgb, distorted.xyz, distorted.rgb
    return best_of(2, pointpca2.compute_pointpca2, *arrays, 81, threads)


def our_seconds(reference: Cloud, distorted: Cloud, metrics: Any, threads: int = 2) -> float:
    def from_arrays() -> None:
        pair = (Cloud(cloud.xyz, cloud.rgb) for cloud in (reference, distorted))
        pcqa_dist.score(*pair, metrics=metrics, workers=threads)

    return best_of(10 if metrics == PPCA else 3, from_arrays)


def _row(case: str, ours: float, peer: float, **more: Any) -> dict[str, Any]:
    return {
        "case": case,
        "ours, s": ours,
        "pointpca2, s": peer,
        "times faster": peer / ours,
        **more,
    }


def _noisy(cloud: Cloud, seed: int, geometry: float, *, on_grid: bool) -> Cloud:
    random = np.random.default_rng(seed)
    xyz = cloud.xyz + random.normal(0, geometry, cloud.xyz.shape)
    rgb = (cloud.rgb + random.normal(0, 4, cloud.rgb.shape)).round().clip(0, 255)
    return Cloud(xyz.round() if on_grid else xyz, rgb.astype(np.uint8))


class Peer:
    """Everything is on two threads unless it says otherwise."""

    def __init__(self, data: Path, folder: Path) -> None:
        self._clouds, self._folder = data / "clouds", folder
        self._names = "loot_O10", "loot_V_29"
        self._a, self._b = (pcqa_dist.read_cloud(self._clouds / f"{n}.zip") for n in self._names)
        self._files = [folder / f"{name}.ply" for name in self._names]
        for file, cloud in zip(self._files, (self._a, self._b), strict=True):
            pcqa_dist.write_ply(file, cloud)
        self._peer = peer_seconds(self._a, self._b, 2)

    def pointpca_plus(self) -> None:
        a, b, peer = self._a, self._b, self._peer
        ordinary = our_seconds(a, b, PPCA)
        scan = pcqa_dist.read_cloud(self._clouds / "Guanyin.ply")
        scans = scan, _noisy(scan, 0, 0.002, on_grid=False)
        metres = [Cloud(cloud.xyz * 0.0018, cloud.rgb) for cloud in (a, b)]
        rows = [
            _row(
                "arrays to features, one thread", our_seconds(a, b, PPCA, 1), peer_seconds(a, b, 1)
            ),
            _row("arrays to features", ordinary, peer),
            _row("run of 20 versions, per pair", self._database_seconds() / 20, peer),
            _row("Guanyin with noise", our_seconds(*scans, PPCA), peer_seconds(*scans, 2)),
            _row("voxels scaled to metres", our_seconds(*metres, PPCA), peer_seconds(*metres, 2)),
        ]
        show("pointpca_plus", rows)
        lower = b.xyz[:, 1] < np.median(b.xyz[:, 1])
        damaged = {
            "half missing": Cloud(b.xyz[lower], b.rgb[lower]),
            "shifted clear": Cloud(b.xyz + np.ptp(a.xyz, axis=0) * [1.5, 0, 0], b.rgb),
        }
        times = {case: our_seconds(a, cloud, PPCA) for case, cloud in damaged.items()}
        show(
            "Far neighbours",
            [
                {"case": c, "ours, s": t, "times the ordinary": t / ordinary}
                for c, t in times.items()
            ],
        )

    def commands(self) -> None:
        theirs = run_python("-c", _PEER_COMMAND, *self._files)
        ours = run_pcqa("score", *self._files, "-m", PPCA, "--workers", 2, repeats=3)
        memory = {"our peak MB": ours.peak_mb, "their peak MB": theirs.peak_mb}
        show("The whole command", [_row("files to output", ours.seconds, theirs.seconds, **memory)])
        for name in self._names:
            shutil.unpack_archive(self._clouds / f"{name}.zip", self._folder / "ascii")
        texts = [self._folder / "ascii" / f"{name}.ply" for name in self._names]
        with tempfile.TemporaryDirectory() as cache:
            cold = run_pcqa("score", *self._files, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        runs = {
            "score, default set": run_pcqa("score", *self._files, repeats=2),
            "pc-error -c 1, ASCII": run_pcqa(
                "pc-error", "-a", texts[0], "-b", texts[1], "-c", 1, repeats=3
            ),
            "--help": run_pcqa("--help", repeats=5),
            "first score, compiling": cold,
        }
        rows = [_row(c, r.seconds, self._peer, **{"peak MB": r.peak_mb}) for c, r in runs.items()]
        show("Other commands, against the peer's time from arrays", rows)

    def metrics(self) -> None:
        cases = ["mpeg:d2=false", *metric_names()[2:], None, "all"]
        rows = [
            _row(c or "default set", our_seconds(self._a, self._b, c), self._peer) for c in cases
        ]
        show("The other metrics, from arrays", rows)

    def sample(self) -> None:
        import pointpca3

        arrays = self._a.xyz, self._a.rgb, self._b.xyz, self._b.rgb
        theirs = best_of(2, pointpca3.compute_pointpca3, *arrays)
        ours = min(our_seconds(self._a, self._b, f"{PPCA}:sample=20000") for _ in range(3))
        show(
            "sample=20000",
            [{"ours, s": ours, "pointpca3, s": theirs, "times faster": theirs / ours}],
        )

    def sample_accuracy(self, seeds: int = 100) -> None:
        sweep = [f"{PPCA}:sample=20000,seed={seed},as=s{seed}" for seed in range(seeds)]
        result = pcqa_dist.score(self._a, self._b, metrics=[PPCA, *sweep])
        covered = [
            abs(result[f"s{seed}.{name}"] - result[f"{PPCA}.{name}"]).item()
            <= 1.96 * result[f"s{seed}.{name}_se"].item()
            for seed in range(seeds)
            for name in NAMES
        ]
        files = {file.stem: file for file in self._clouds.iterdir()}
        pairs = json.loads(files["expected"].read_text())
        quick, shifts = [f"{name}:sample=20000" for name in metric_names()[:2]], []
        for name, pair in pairs.items():
            clouds = [pcqa_dist.read_cloud(files[each]) for each in (pair["reference"], name)]
            full, sampled = (
                pcqa_dist.score(*clouds, metrics=metrics, model="general").predicted_mos.item()
                for metrics in (None, quick)
            )
            shifts.append(abs(full - sampled))
        row = {
            f"coverage of 95% intervals, {seeds} seeds": float(np.mean(covered)),
            "of the worst feature": float(np.reshape(covered, (seeds, -1)).mean(axis=0).min()),
            f"largest shift of predicted_mos, {len(pairs)} pairs": max(shifts),
        }
        show("Accuracy of sample=20000", [row])

    def _database_seconds(self) -> float:
        lines = ["reference,distorted"]
        for version in range(20):
            file = self._folder / f"version-{version}.ply"
            pcqa_dist.write_ply(file, _noisy(self._b, version, 0.1 + 0.01 * version, on_grid=True))
            lines.append(f"{self._files[0]},{file}")
        (self._folder / "versions.csv").write_text("\n".join(lines))

        def into_a_new_store() -> float:
            with tempfile.TemporaryDirectory() as store:
                options = "--store", store, "-m", PPCA, "--workers", 2
                return run_pcqa("run", self._folder / "versions.csv", *options).seconds

        return min(into_a_new_store() for _ in range(3))
