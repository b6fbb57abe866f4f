"""Tables of BASICS's size, with synthetic scores and MOS: fit for timing, and for nothing else."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.measure import run_pcqa, show
from pcqa_dist.databases.known import BASICS
from pcqa_dist.metrics.registry import parse_metrics

STIMULI = len(BASICS.stimuli)


def report(bench: Bench) -> None:
    table = _synthetic_table(["pointpca_plus", "mpeg", "pcqm"])
    with tempfile.TemporaryDirectory(dir=bench.folder) as out:
        source, page = Path(out, "synthetic.csv"), Path(out, "report.html")
        table.to_csv(source, index=False)
        run = run_pcqa("report", source, "-o", page)
        row = {
            "seconds": run.seconds,
            "peak MB": run.peak_mb,
            "page, MB": page.stat().st_size / 1e6,
        }
    show(f"pcqa report on {STIMULI} rows of {table.shape[1]} columns", [row])


def write_tables(folder: Path) -> tuple[Path, Path]:
    """A table of what the default model needs, and twenty subjects' ratings of its stimuli."""
    table = _synthetic_table(["pointpca_plus", "pointpca_plus_reverse", "mpeg"])
    table["psnr"] = 40 + 3 * np.log2(table["bpp"])  # rises with the rate, as `bd-rate` demands
    random = np.random.default_rng(0)
    votes = {f"s{n}": table["mos"] + random.normal(size=STIMULI) for n in range(20)}
    files = folder / "table.csv", folder / "ratings.csv"
    table.to_csv(files[0], index=False)
    table[["stimulus"]].assign(**votes).to_csv(files[1], index=False)
    return files


def _synthetic_table(metrics: list[str]) -> pd.DataFrame:
    """Every value of each metric, as a made-up quality plus noise."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(BASICS.stimuli.values()).assign(database="Synthetic scores and MOS")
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
