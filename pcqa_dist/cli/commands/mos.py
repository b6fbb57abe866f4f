import logging
from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import format_option
from pcqa_dist.cli.output import print_rows


@click.command("mos")
@click.argument("ratings")
@click.option(
    "--z-scores/--no-z-scores",
    default=True,
    show_default=True,
    help="Standardise each subject's ratings; without, they keep their scale.",
)
@click.option(
    "--screening",
    type=click.Choice(["subjects", "ratings", "none"]),
    default="subjects",
    show_default=True,
    help="What the test of ITU-R BT.500 rejects.",
)
@click.option(
    "--rescale",
    type=click.Choice(["range", "sigma", "none"]),
    default="range",
    show_default=True,
    help="Which z-scores become 0 and 100: the extremes, or -3 and 3.",
)
@click.option(
    "--subject",
    "subjects",
    multiple=True,
    metavar="PATTERN",
    help="The columns that hold ratings, such as 'obs*', if others hold numbers too.",
)
@click.option("--per-subject", is_flag=True, help="Print each subject's verdict and consistency.")
@format_option
def command(ratings: str, per_subject: bool, output_format: str, **options: Any) -> None:
    """Turn single ratings into mean opinion scores.

    RATINGS has a row per stimulus and a column per subject, or the columns subject, stimulus
    and rating. For plain means, pass --no-z-scores --screening none.
    """
    result = pcqa_dist.mos(ratings, **options)
    logging.getLogger(__name__).info(
        "Subjects agree with the MOS at PLCC %(plcc).3f and SROCC %(srocc).3f", result.consistency
    )
    print_rows(result.subjects if per_subject else result.stimuli, output_format)
