from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import (
    column_option,
    repeatable,
    scores_option,
    unchunked_options,
)


@click.command("report")
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE.html", required=True, help="Where to write it.")
@click.option("--title", default="Point cloud quality report", help="The page's heading.")
@column_option("A further score column or pattern")
@scores_option
@repeatable(
    "--evaluation", "evaluations", metavar="DIR", help="Include what `pcqa evaluate -o DIR` saved"
)
@click.option(
    "--mapping",
    type=click.Choice(["logistic4", "logistic5", "none"]),
    default="logistic4",
    show_default=True,
    help="From scores to the MOS scale.",
)
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an earlier report.")
@unchunked_options
def command(tables: tuple[str, ...], output: str, **options: Any) -> None:
    """Write the results, statistics and plots as one HTML file.

    The file works offline. It has whatever the tables allow: agreement with MOS, outliers,
    rate curves, failed pairs and provenance.
    """
    pcqa_dist.report(tables, output, **options)
