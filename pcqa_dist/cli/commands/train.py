"""``pcqa train``"""

from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import compute_options, format_option
from pcqa_dist.cli.output import print_rows


@click.command("train")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...")
@click.option("--name", required=True, metavar="NAME", help="The name to save the model under.")
@click.option("--recipe", default="best", show_default=True, help="best or paper.")
@click.option(
    "--feature",
    "--features",
    "features",
    multiple=True,
    metavar="NAME",
    help="A metric, column or pattern to learn from; repeat for more.  [default: all metrics]",
)
@click.option("--scores", multiple=True, metavar="FILE", help="Subjective scores to learn from.")
@click.option(
    "--split", metavar="NAME", help="A split, or 'all'.  [default: train, if there is one]"
)
@click.option("--eliminate/--no-eliminate", default=True, help="Feature elimination in 'paper'.")
@click.option("--folds", default=5, show_default=True, help="Validation folds; 0 for none.")
@click.option("--seed", default=0, show_default=True)
@click.option("--description", default="", help="A line for `pcqa models`.")
@click.option("--new-version", is_flag=True, help="If the name is taken, add a version to it.")
@compute_options
@format_option
def command(tables: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Train a model on stores or tables with a MOS.

    Prints how well it predicts contents that were held out.
    """
    model = pcqa_dist.train(list(tables), **options)
    saved = {"name": model.name, "version": model.version}
    print_rows([saved | dict(figures) for figures in model.validation] or [saved], output_format)
