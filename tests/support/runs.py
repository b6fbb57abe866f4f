"""A small database on disk, and ways to run and watch it."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pcqa_dist
from pcqa_dist.metrics.base import Metric, Value
from pcqa_dist.metrics.reducers import Mean
from pcqa_dist.metrics.stages import pool
from tests.support import clouds

METRIC = "pointpca_plus:k=9"
ROOT = Path(__file__).parents[2]


def write_database(folder, contents=2, versions=3, points=1500):
    """Returns the manifest. Stimulus `c0_v1` is version 1 of content 0."""
    lines = ["reference,distorted,mos,remark"]
    for content in range(contents):
        reference = clouds.surface(points, content)
        pcqa_dist.write_ply(folder / f"c{content}.ply", reference)
        for version in range(versions):
            name = f"c{content}_v{version}.ply"
            pcqa_dist.write_ply(folder / name, clouds.noisy(reference, version, 0.3 + version / 9))
            lines.append(f"c{content}.ply,{name},{4 - version / versions},synthetic")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def start_pcqa(*args, **options):
    command = [sys.executable, "-m", "pcqa_dist", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, cwd=ROOT, **pipes, **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


def assert_same_values(result, expected):
    """Equal up to the rounding of a sum, which chunks may change."""
    assert list(result.stimulus.values) == list(expected.stimulus.values)
    assert set(result) == set(expected)
    for name in expected:
        if expected[name].dtype.kind == "f":
            np.testing.assert_allclose(result[name], expected[name], rtol=1e-15, err_msg=name)


@dataclass(frozen=True)
class Spy(Metric):
    """The mean x of the distorted cloud. It notes each slab in a file, and can be told to fail.

    A file `fatal` beside that log holds a number of positions: a distorted cloud of that size kills
    its worker. A file `stop` holds a number of slabs, after which the run stops as if interrupted.
    """

    name = "spy"
    values = (Value("x", "mean x", "any", "none"),)

    log: str = ""

    async def measure(self, reference, distorted):
        args = self.log, distorted.positions
        return await pool(_spy, distorted, *args, reducers={"x": Mean()})

    def slabs(self):
        return len(Path(self.log).read_text()) if Path(self.log).exists() else 0


def _spy(anchors, log, positions):
    fatal, stop = Path(log).with_name("fatal"), Path(log).with_name("stop")
    if fatal.exists() and int(fatal.read_text()) == positions:
        os.kill(os.getpid(), signal.SIGKILL)
    if stop.exists() and Spy(log=log).slabs() >= int(stop.read_text()):
        raise KeyboardInterrupt
    with Path(log).open("a") as file:
        file.write(".")
    return {"x": anchors.xyz[:, 0]}
