from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import (
    column_option,
    format_option,
    repeatable,
    scores_option,
    unchunked_options,
)
from pcqa_dist.cli.output import print_rows

_PROTOCOLS = ["overall", "within", "cross", "challenge", "significance", "importance"]


@click.command("evaluate")
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option(
    "--protocol",
    type=click.Choice(_PROTOCOLS),
    metavar="PROTOCOL",
    help="One of those above.  [default: within if anything is trained, else overall]",
)
@column_option("A score column or pattern; your own need the direction that is better")
@repeatable("--recipe", "recipes", metavar="RECIPE", help="A recipe to train: best or paper")
@repeatable("--model", "models", metavar="NAME", help="A model that is already trained")
@repeatable("--features", metavar="PATTERN", help="A metric or columns for recipes to learn from")
@click.option("--each-metric", is_flag=True, help="Train on each metric's features apart.")
@click.option("--eliminate/--no-eliminate", default=True, help="Let 'paper' eliminate features.")
@scores_option
@repeatable("--by", metavar="COLUMN", help="Also give the figures per value of this column")
@click.option("--refit", is_flag=True, help="Fit the mapping on each group of --by.")
@click.option("--split", metavar="NAME", help="Use only this split; for challenge, test on it.")
@click.option(
    "--splits",
    metavar="N|all|DIR",
    help="At most N 80/20 splits, all, or those saved in DIR.  [default: 50]",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Of the splits, resamples and recipes.",
)
@click.option(
    "--mapping",
    type=click.Choice(["logistic4", "logistic5", "none"]),
    help="From scores to the MOS scale.  [default: logistic4; none for challenge]",
)
@click.option("--bootstrap", type=int, metavar="N", help="Resamples; 0 for none.  [default: 1000]")
@click.option(
    "--own-stimuli",
    is_flag=True,
    help="Judge each on all that it can score, not on the stimuli that all can.",
)
@click.option("--allow-overlap", is_flag=True, help="Test on training contents too.")
@click.option("--adjust-rmse", is_flag=True, help="Allow for the mapping's parameters (P.1401).")
@click.option(
    "--outlier-bound",
    type=click.Choice(["ci", "2std"]),
    help="How far from the MOS an outlier is.  [default: ci]",
)
@click.option("--tails", type=click.Choice([1, 2]), help="Of the F-test.  [default: 1]")
@click.option(
    "--pair-rule",
    type=click.Choice(["padded-tukey", "tukey", "z"]),
    help="Which stimuli of a content differ.  [default: the first that the data allows]",
)
@click.option("--pair-level", type=float, help="The confidence of that rule.  [default: 0.95]")
@click.option(
    "--high-range",
    type=float,
    metavar="MOS",
    help="Where the challenge's high range starts.  [default: 62.5 % of the scale]",
)
@click.option("-o", "--output", metavar="DIR", help="Save the tables, settings and splits here.")
@click.option("--plots", metavar="DIR", help="Save the protocol's plots here, as PDF and PNG.")
@click.option("--overwrite", is_flag=True, help="Replace what -o and --plots saved before.")
@format_option
@unchunked_options
def command(
    tables: tuple[str, ...],
    own_stimuli: bool,
    plots: str | None,
    output_format: str,
    **options: Any,
) -> None:
    """Measure how well scores agree with people's opinions.

    Each TABLE is a store or a table with a mos column. With no options, ready-made scores are
    judged on all stimuli, and features by training on 80 % of the contents.

    \b
    overall       on all stimuli, with intervals
    within        over 80/20 splits of the contents
    cross         trained on one database and tested on another
    challenge     the full-reference tracks of the ICIP 2023 challenge
    significance  the matrix of F-tests
    importance    features, ranked by permutation importance
    """
    if plots:
        pcqa_dist.plots.check_folder(plots, overwrite=options["overwrite"])
    result = pcqa_dist.evaluate(tables, common=not own_stimuli, **options)
    for_programs = output_format in ("csv", "json")
    print_rows(result.summary if for_programs else result.for_reading(), output_format)
    if plots:
        pcqa_dist.plots.save(pcqa_dist.plots.of_evaluation(result), plots, overwrite=True)
