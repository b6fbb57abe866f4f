"""``pcqa report``"""

from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import compute_options


@click.command()
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE.html", required=True, help="Where to write it.")
@click.option("--title", default="Point cloud quality report", show_default=True)
@click.option(
    "-c",
    "--column",
    "columns",
    multiple=True,
    metavar="NAME[:higher|:lower]",
    help="A further score column or pattern; may be repeated.",
)
@click.option("--scores", multiple=True, metavar="FILE", help="Subjective scores to use.")
@click.option(
    "--evaluation",
    "evaluations",
    multiple=True,
    metavar="DIR",
    help="Include what `pcqa evaluate -o DIR` saved; may be repeated.",
)
@click.option(
    "--mapping",
    type=click.Choice(["logistic4", "logistic5", "none"]),
    default="logistic4",
    show_default=True,
    help="From scores to the MOS scale.",
)
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an earlier report.")
@compute_options
def command(tables: tuple[str, ...], output: str, **options: Any) -> None:
    """Write the results, statistics and plots as one HTML file.

    The file works offline. It has whatever the tables allow: agreement with MOS, outliers,
    rate curves, failed pairs and provenance.
    """
    pcqa_dist.report(tables, output, **options)
