from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import (
    format_option,
    repeatable,
    scores_option,
    unchunked_options,
)
from pcqa_dist.cli.output import print_rows


@click.command("train")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...")
@click.option("--name", required=True, metavar="NAME", help="The name to save the model under.")
@click.option("--recipe", default="best", metavar="RECIPE", help="best (the default) or paper.")
@repeatable(
    "--features",
    "--feature",
    metavar="PATTERN",
    help="A metric or columns to learn from",
    default="all values but PSNRs",
)
@scores_option
@click.option(
    "--split", metavar="NAME", help="A split, or 'all'.  [default: train, if there is one]"
)
@click.option("--eliminate/--no-eliminate", default=True, help="Feature elimination in 'paper'.")
@click.option(
    "--folds", default=5, metavar="N", show_default=True, help="Validation folds; 0 for none."
)
@click.option("--seed", default=0, metavar="N", help="Of the folds and the recipe.")
@click.option("--description", default="", help="A line for `pcqa models`.")
@click.option("--new-version", is_flag=True, help="If the name is taken, add a version to it.")
@unchunked_options
@format_option
def command(tables: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Train a model on stores or tables with a MOS.

    Prints how well it predicts contents that were held out.
    """
    model = pcqa_dist.train(tables, **options)
    saved = {"name": model.name, "version": model.version}
    print_rows([saved | dict(figures) for figures in model.validation] or [saved], output_format)
