"""How far the order of tied neighbours moves the MOS that `frsvr-basics` predicts.

Ties go to the lowest (x, y, z). Swapping and mirroring the axes of both clouds changes that order,
and leaves every distance as it is.
"""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pcqa_dist
from benchmarks.bench import Bench
from benchmarks.measure import Row, show

# Each order of the axes, with two of them also mirrored.
ORDERS = [(axes, 1) for axes in itertools.permutations(range(3))] + [
    ((0, 1, 2), -1),
    ((2, 1, 0), -1),
]
_NAMES = ["predicted_mos", *(f"frsvr.s{number}" for number in range(1, 5))]


def run(bench: Bench) -> None:
    show(f"The largest shifts over {len(ORDERS)} orders", _rows(bench.real_data / "clouds"))


def _rows(folder: Path) -> Iterator[Row]:
    files = {file.stem: file for file in folder.iterdir()}
    for name, pair in json.loads(files["expected"].read_text()).items():
        clouds = [pcqa_dist.read_cloud(files[each]) for each in (pair["reference"], name)]
        values = np.array([_values(clouds, axes, sign) for axes, sign in ORDERS])
        shifts = np.abs(values - values[0]).max(axis=0)
        yield {"distorted": name} | dict(zip(_NAMES, shifts, strict=True))


def _values(clouds: list[pcqa_dist.Cloud], axes: tuple[int, ...], sign: int) -> list[float]:
    turned = (pcqa_dist.Cloud(sign * cloud.xyz[:, axes], cloud.rgb) for cloud in clouds)
    result = pcqa_dist.score(*turned, model="frsvr-basics")
    return [result[name].item() for name in _NAMES]
