import shlex
from pathlib import Path
from typing import Any

import click

from pcqa_dist.cli.options import compute_options, format_option
from pcqa_dist.cli.results import print_results


@click.command("demo")
@click.argument("folder", required=False)
@format_option
@compute_options
def command(folder: str | None, output_format: str, **compute: Any) -> None:
    """Generate a small synthetic database and score it.

    The clouds, their manifest and the store go into FOLDER, by default pcqa-demo. No file is ever
    replaced.
    """
    from pcqa_dist.api.demo import MANIFEST, STORE, demo_rows

    place, rows = demo_rows(folder, **compute)
    print_results(rows, output_format, brief=True)
    reference, distorted = (
        place.joinpath(*Path(rows[0][role]).parts[-2:]) for role in ("reference", "distorted")
    )
    next_steps: list[list[Any]] = [
        ["score", reference, distorted, "-m", "pointpca_plus"],
        ["run", place / MANIFEST, "--store", place / STORE, "-m", "pcqm"],
        ["export", place / STORE, "--format", "csv"],
        ["report", place / STORE, "-o", place / "report.html"],
    ]
    click.echo(
        "\nThese clouds are synthetic, and nobody has rated them: predicted_mos is a model's "
        f"estimate.\nThe clouds, {MANIFEST} and the store {STORE} are in {place.absolute()}\n"
        "Try next:",
        err=True,
    )
    for words in next_steps:
        click.echo(f"  pcqa {shlex.join(map(str, words))}", err=True)
