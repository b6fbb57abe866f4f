"""Printing the rows of a run: all of them for programs, and a choice of columns for people."""

from collections.abc import Sequence
from typing import Any

import click

from pcqa_dist.cli.output import print_rows

# Up to this many rows, a table can turn sideways and show every column.
_FEW_ROWS = 6
_NOTE = "predicted_mos.note"


def print_results(rows: Sequence[dict[str, Any]], output_format: str, *, brief: bool) -> None:
    """Print rows, then the failures; exit with status 1 if there are any."""
    if output_format == "table" and rows:
        shown = [name for name in rows[0] if name not in ("reference", "distorted", "error", _NOTE)]
        if brief or len(rows) > _FEW_ROWS:
            shown = _headline_columns(shown, rows[0])
        print_rows([{name: row[name] for name in shown} for row in rows], output_format)
        if any("." in name and name not in shown for name in rows[0]):
            click.echo(f"--format csv or json gives all {len(rows[0])} columns.", err=True)
    else:
        print_rows(rows, output_format)
    for row in rows:
        if row.get(_NOTE) and output_format == "table":
            click.echo(f"{row['stimulus']}: {row[_NOTE]}", err=True)
        if row.get("error"):
            click.echo(f"Failed: {row['stimulus']}: {row['error']}", err=True)
    if any(row.get("error") for row in rows):
        raise SystemExit(1)


def _headline_columns(columns: list[str], row: dict[str, Any]) -> list[str]:
    from pcqa_dist.metrics.columns import column_value

    values = {name: value for name in columns if (value := column_value(name, row))}
    chosen = [name for name, value in values.items() if value.headline]
    if not chosen and "predicted_mos" not in columns:
        chosen = list(values)[:4]
    peaks = [name for name in columns if name.endswith(".peak")]  # a PSNR means little without it
    return (
        [name for name in ("stimulus", "mos", "predicted_mos") if name in columns] + chosen + peaks
    )
