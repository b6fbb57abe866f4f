"""How the verbs print their results."""

from typing import Any

import click

from pcqa_dist.io.export import format_rows


def print_rows(rows: Any, output_format: str = "table") -> None:
    """Print a list of dicts, a DataFrame or a Dataset to standard output."""
    # As bytes, so that a redirected table is UTF-8 whatever the locale.
    click.echo(format_rows(rows, output_format).encode(errors="backslashreplace"), nl=False)
