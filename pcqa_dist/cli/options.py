"""Options that several verbs share."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FORMATS = click.Choice(["table", "csv", "json", "markdown", "latex"])


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


format_option = click.option(
    "--format",
    "output_format",
    type=FORMATS,
    default="table",
    show_default=True,
    help="How to print the rows.",
)

metric_options = _together(
    click.option(
        "-m",
        "--metric",
        "metrics",
        multiple=True,
        metavar="METRIC",
        help="NAME, NAME:OPTION=VALUE,... or 'all'; repeat for more. See `pcqa metrics`.",
    ),
    click.option(
        "--model",
        metavar="NAME",
        help="The model that gives predicted_mos; it adds the metrics that it needs.",
    ),
)

compute_options = _together(
    click.option(
        "--workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cores in all; on a running cluster, how many to expect.  [default: all there are]",
    ),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Memory in all, such as 8GB.  [default: what this job may use]",
    ),
    click.option(
        "--chunk-points",
        type=click.IntRange(min=1),
        metavar="N",
        help="Points per task.  [default: from the cloud and the memory limit]",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS_OR_FILE",
        help="Compute on this Dask cluster; 'processes' starts a local one with a dashboard.",
    ),
    click.option(
        "--scratch",
        metavar="DIR",
        help="Folder for clouds that exceed the memory; all workers must see it.",
    ),
)
