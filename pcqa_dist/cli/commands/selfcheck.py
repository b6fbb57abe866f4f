from typing import Any

import click

from pcqa_dist.cli.options import (
    compute_options,
    format_option,
    repeatable,
)
from pcqa_dist.cli.output import print_rows


@click.command("selfcheck")
@repeatable("-m", "--metric", "metrics", metavar="NAME", help="Check only this metric")
@format_option
@compute_options
def command(metrics: tuple[str, ...], output_format: str, **compute: Any) -> None:
    """Check every metric against known values.

    The clouds are generated, so no files are needed. With --scheduler, every worker does the whole
    check. The exit status is 1 if a value differs or a metric fails.
    """
    from pcqa_dist.api.selfcheck import selfcheck_rows

    rows = selfcheck_rows(metrics, **compute)
    print_rows(rows, output_format)
    if failed := sum(not row["passed"] for row in rows):
        click.echo(
            f"{failed} of {len(rows)} checks failed. Do not trust those metrics there; install "
            "pcqa_dist in a fresh environment, and report it if they still fail.",
            err=True,
        )
        raise SystemExit(1)
    click.echo(f"Passed: {len(rows)} of {len(rows)} checks.", err=True)
