"""Each verb as a whole command, on the demo's kind of data."""

import tempfile
from pathlib import Path

import numpy as np

import pcqa_dist
from benchmarks.measure import run_pcqa, show
from benchmarks.terrain import write_pair
from pcqa_dist.io.export import write_rows


def run(folder: Path, points: int) -> None:
    reference, distorted = write_pair(folder, points)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        out = Path(name)
        table, store = _write_tables(out), out / "store.zarr"
        commands = [
            ["metrics"],
            ["models"],
            ["databases"],
            ["selfcheck"],
            ["score", reference, distorted, "--store", store, "--maps"],
            ["export", store],
            ["map", store, "pointpca_plus.t_var_y", "-o", out / "map.png"],
            ["pc-error", "-a", reference, "-b", distorted, "-c", 1],
            ["tile", reference, out / "tiled.zarr"],
            ["distort", reference, "-o", out / "study"],
            ["predict", table, "--model", "general"],
            ["evaluate", table],
            ["report", table, "-o", out / "report.html"],
            ["mos", out / "ratings.csv"],
            ["bd-rate", out / "rates.csv"],
        ]
        runs = {str(command[0]): run_pcqa(*command) for command in commands}
    rows = [{"verb": v, "seconds": run.seconds, "peak MB": run.peak_mb} for v, run in runs.items()]
    show(f"Verbs, on {points:,} points or 120 rows", rows)


def _write_tables(folder: Path) -> Path:
    """Synthetic features, opinions and rates: fit for timing, and for nothing else."""
    random, rows = np.random.default_rng(0), []
    for content in range(10):
        cloud = pcqa_dist.textured_surface(3000, content)
        noisy = [
            pcqa_dist.Cloud(
                cloud.xyz + random.normal(0, 1.3 - step / 10, cloud.xyz.shape), cloud.rgb
            )
            for step in range(12)
        ]
        scored = pcqa_dist.score(cloud, noisy).to_dataframe().to_dict("records")
        for step, row in enumerate(scored):
            labels = {"stimulus": f"c{content}_{step}", "content": f"c{content}"}
            rows.append(labels | {"mos": 1.3 + 0.3 * step + random.uniform(-0.2, 0.2)} | row)
    write_rows(rows, folder / "table.csv")
    votes = [
        {"stimulus": row["stimulus"]} | {f"s{n}": row["mos"] + random.normal() for n in range(20)}
        for row in rows
    ]
    write_rows(votes, folder / "ratings.csv")
    rates = [
        {name: row[name] for name in ("stimulus", "content", "mpeg.d1_psnr")}
        | {"codec": "ab"[place % 2], "rate": 1.5 ** (place % 12)}
        for place, row in enumerate(rows)
    ]
    write_rows(rates, folder / "rates.csv")
    return folder / "table.csv"
