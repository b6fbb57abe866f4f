"""The look of every plot: one column of a paper wide, and legible without colour vision."""

import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLUMN_INCHES = 3.5
TEXT, SMALL = 8, 7
# Okabe and Ito's palette, without the yellow that vanishes on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#555555")
_MARKERS = "os^vDPX<>*ph"
MOST_SERIES = len(_MARKERS)


class Plot(Figure):
    """A figure that belongs to no pyplot state, and still shows in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=170)
        return picture.getvalue()


def new_plot(height: float, width: float = COLUMN_INCHES, title: str = "") -> tuple[Plot, Axes]:
    figure = Plot(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=SMALL, length=2.5)
    axes.xaxis.label.set_fontsize(TEXT)
    axes.yaxis.label.set_fontsize(TEXT)
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set_fontsize(SMALL)
    if title:
        figure.suptitle(literal(title, round(16 * width)), fontsize=TEXT)
    return figure, axes


def series_styles() -> Iterator[dict[str, Any]]:
    """Each series differs in shape as well as in colour."""
    for colour, marker in zip(itertools.cycle(COLOURS), itertools.cycle(_MARKERS)):
        yield {"color": colour, "marker": marker}


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """A legend below the axes, where it hides no data. The figure grows to hold it."""
    labels = [literal(name, 28) for name in names]
    columns = max(1, min(len(labels), 66 // (max(map(len, labels)) + 5)))
    figure.set_figheight(figure.get_figheight() + 0.16 * -(-len(labels) // columns))
    spacing = {"handletextpad": 0.3, "columnspacing": 0.9, "handlelength": 1.4, "borderpad": 0}
    options: dict[str, Any] = {"ncols": columns, "frameon": False, "fontsize": SMALL, **spacing}
    legend = figure.legend(handles, labels, loc="outside lower center", **options)
    for line in legend.get_lines():
        line.set(markersize=4.5, alpha=1)


def literal(text: object, most: int = 34) -> str:
    """A user's text as a label: short enough to leave room, and never read as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[-(most - most // 2 - 1) :]}"
    return shown.replace("$", r"\$")
