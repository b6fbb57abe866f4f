"""Time `pcqa report` on a table of BASICS's size: 1494 stimuli with synthetic scores and MOS.

python benchmarks/report.py [--metrics all] [--keep FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from pcqa_dist.databases.known import BASICS
from pcqa_dist.metrics.registry import parse_metrics


def synthetic_table(metrics: list[str]) -> pd.DataFrame:
    """Every value of each metric, as a made-up quality plus noise."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(BASICS.stimuli.values())
    step = table["stimulus"].str[-1].astype(int)
    bias = random.normal(0, 0.5, 300)[table.groupby(["content", "distortion"]).ngroup()]
    quality = step - 2.8 + bias

    def noisy(deviation: float) -> pd.Series:
        return quality + random.normal(0, deviation, len(table))

    columns = {"bpp": 0.05 * 2.0**step, "std": 0.7, "votes": 60}
    columns |= {name: 1 + 4 / (1 + np.exp(-noisy(0.3))) for name in ("mos", "predicted_mos")}
    for metric in parse_metrics(metrics):
        for value in metric.values:
            scores = noisy(random.uniform(0.3, 1.5))
            scores = np.exp(-scores / 3) if value.direction == "lower" else 40 + 3 * scores
            columns[f"{metric.label}.{value.name}"] = scores
        columns[f"{metric.label}.version"] = metric.version
    return pd.concat([table, pd.DataFrame(columns)], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metrics", nargs="+", default=["pointpca_plus", "mpeg", "pcqm"])
    parser.add_argument("--keep", type=Path, help="leave the table and the report in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        source, page = folder / "synthetic.csv", folder / "report.html"
        table = synthetic_table(arguments.metrics).assign(database="Synthetic scores and MOS")
        table.to_csv(source, index=False)
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "pcqa_dist", "report", source, "-o", page], check=True
        )
        wall, used = time.perf_counter() - start, os.times()
        print(
            f"{len(table)} rows, {table.shape[1]} columns: {wall:.1f} s, "
            f"{used.children_user + used.children_system:.1f} s of CPU, "
            f"{page.stat().st_size / 1e6:.2f} MB"
        )


if __name__ == "__main__":
    main()
