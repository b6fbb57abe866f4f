"""Options that several verbs share."""

from collections.abc import Callable
from functools import partial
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


def repeatable(*names: str, metavar: str, help: str, default: str = "") -> Decorator:
    text = f"{help}; repeat for more." + (f"  [default: {default}]" if default else "")
    return click.option(*names, multiple=True, metavar=metavar, help=text)


def column_option(help: str, default: str = "") -> Decorator:
    names = ("-c", "--column", "columns")
    return repeatable(*names, metavar="NAME[:higher|:lower]", help=help, default=default)


format_option = click.option(
    "--format",
    "output_format",
    type=FORMATS,
    metavar="FORMAT",
    default="table",
    help="table (the default), csv, json, markdown or latex.",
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

maps_option = click.option(
    "--maps", is_flag=True, help="Keep per-point values in the store too, for `pcqa map`."
)

scores_option = repeatable(
    "--scores", metavar="FILE", help="Subjective scores, joined by stimulus name"
)

_cluster_options = _together(
    click.option(
        "--workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cores in all; on a running cluster, how many to expect.  [default: all there are]",
    ),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Memory in all, such as 8GB.  [default: 80 % of what this job may use]",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS_OR_FILE",
        help="Compute on this Dask cluster; 'processes' starts a local one with a dashboard.",
    ),
)

_chunk_option = partial(
    click.option,
    "--chunk-points",
    type=click.IntRange(min=1),
    metavar="N",
    help="Points per task.  [default: from the cloud and the memory limit]",
)

compute_options = _together(
    _cluster_options,
    _chunk_option(),
    click.option(
        "--scratch",
        metavar="DIR",
        help="Folder for clouds that exceed the memory; all workers must see it.",
    ),
)

# For verbs that score no clouds. They accept --chunk-points, so that scripts can pass it to all.
unchunked_options = _together(_cluster_options, _chunk_option(hidden=True))
