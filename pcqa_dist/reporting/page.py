"""Sections of text, tables and figures as one HTML page that needs nothing else."""

import base64
import datetime
import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from pcqa_dist.evaluation.result import ROUNDED
from pcqa_dist.version import __version__

GENERATOR = "pcqa_dist report"
_PIXELS_PER_INCH = 108  # on the page; the pictures have twice as many


class Grid(NamedTuple):
    """Headings and cells as they are shown, each with whether its column holds text."""

    headings: list[tuple[str, bool]]
    rows: list[tuple[tuple[str, bool], ...]]


class Picture(NamedTuple):
    name: str
    width: int
    data: str


@dataclass
class Section:
    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    figures: Mapping[str, Figure] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.grid = None if self.table is None else _grid(self.table)
        self.pictures = [_picture(name, figure) for name, figure in self.figures.items()]


class Chapter(NamedTuple):
    title: str
    text: str
    sections: list[Section]


def render(title: str, chapters: Sequence[Chapter]) -> str:
    """The page. Its policy lets the browser run our one script, and fetch nothing."""
    loader = jinja2.PackageLoader("pcqa_dist.reporting")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    assets: dict[str, str] = {}
    for name, file in (("style", "report.css"), ("script", "report.js")):
        source = loader.get_source(environment, file)[0].replace("\r\n", "\n")
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        assets |= {name: Markup(source), f"{name}_hash": f"sha256-{digest}"}
    return environment.get_template("report.html").render(
        title=title,
        chapters=chapters,
        generator=GENERATOR,
        version=__version__,
        date=datetime.date.today().isoformat(),
        **assets,
    )


def _grid(table: pd.DataFrame) -> Grid:
    headings = [
        (str(name), name not in ROUNDED and not pd.api.types.is_any_real_numeric_dtype(column))
        for name, column in table.items()
    ]
    columns = [
        [(_shown(cell), is_text) for cell in column.tolist()]
        for (_, is_text), (_, column) in zip(headings, table.items(), strict=True)
    ]
    return Grid(headings, list(zip(*columns, strict=True)))


def _shown(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e15 else f"{cell:.5g}"
    return str(cell)


def _picture(name: str, figure: Figure) -> Picture:
    """A bitmap's size does not grow with the points drawn, and a palette shrinks it threefold."""
    figure.set_dpi(2 * _PIXELS_PER_INCH)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # savefig would draw it twice
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image = image.quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(packed := io.BytesIO(), format="png")
    return Picture(name, image.width // 2, base64.b64encode(packed.getvalue()).decode())
