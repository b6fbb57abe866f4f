"""Maps beside their clouds, as a figure for a paper."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pcqa_dist.io.cloud import Cloud
from pcqa_dist.reporting.maps.drawing import Drawing, aim
from pcqa_dist.reporting.maps.values import (
    PALETTE,
    ColourScale,
    Limits,
    Sample,
    blocks,
    value_label,
)
from pcqa_dist.reporting.style import SMALL, TEXT, Plot, literal

# In inches. Three panels are about as wide as a page's text at most, and at least as a column.
_PANEL, _NARROWEST, _GAP = 2.3, 1.25, 0.1
_TITLE, _BAR, _BELOW_BAR = 0.22, 0.08, 0.44
_MOST_COLUMNS = 4
_MAP_TITLES = {"reference": "Map on reference", "distorted": "Map on distorted"}


@dataclass(frozen=True)
class Streamed:
    """A cloud of any size: the coordinates of some points, and a way to read all in blocks."""

    sample: NDArray[Any]
    blocks: Callable[[], Iterable[Cloud]]


@dataclass(frozen=True)
class _Panel:
    title: str
    picture: NDArray[np.uint8]
    scale: ColourScale | None = None
    label: str = ""


def draw_maps(
    maps: Any,
    names: Sequence[str],
    clouds: Mapping[str, Streamed],
    rotation: NDArray[np.float64],
    limits: Limits | None,
) -> Plot:
    """A panel for each of `clouds`, under its key, and one with a colour bar for each value."""
    sample = Sample.of(maps, names)
    scales = [sample.scale(place, limits) for place in range(len(names))]
    camera = aim([sample.xyz, *(cloud.sample for cloud in clouds.values())], rotation)
    panels = []
    for title, cloud in clouds.items():
        drawing = Drawing(camera)
        for block in cloud.blocks():
            drawing.add(block.xyz, block.rgb)
        panels.append(_Panel(title, drawing.picture()))
    drawings = [Drawing(camera) for _ in names]
    for xyz, values in blocks(maps, names):
        for drawing, scale, row in zip(drawings, scales, values, strict=True):
            drawing.add(xyz, scale.colours(row))
    title = _MAP_TITLES.get(maps.attrs.get("side"), "Map")
    for drawing, scale, name in zip(drawings, scales, names, strict=True):
        panels.append(_Panel(title, drawing.picture(), scale, value_label(maps, name)))
    return _lay_out(panels)


def _lay_out(panels: list[_Panel]) -> Plot:
    shown = np.any([panel.picture[..., 3] for panel in panels], axis=0)
    down, across = (np.flatnonzero(shown.any(axis=axis)) for axis in (1, 0))
    crop = slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1)
    tall, wide = shown[crop].shape
    rows = -(-len(panels) // _MOST_COLUMNS)
    columns = -(-len(panels) // rows)
    longest = _PANEL * min(1, 3 / columns * max(1, tall / wide))
    width, height = (longest * side / max(tall, wide) for side in (wide, tall))
    width = max(width, _NARROWEST)
    cell = np.array([width + _GAP, _TITLE + height + _GAP + _BAR + _BELOW_BAR])
    size = cell * (columns, rows)
    figure = Plot(figsize=tuple(size))

    def add_axes(corner: Any, *extent: float) -> Any:
        return figure.add_axes((*(corner / size), *(extent / size)))

    for number, panel in enumerate(panels):
        corner = cell * (number % columns, rows - 1 - number // columns) + (_GAP / 2, _BELOW_BAR)
        axes = add_axes(np.add(corner, (0, _BAR + _GAP)), width, height)
        axes.imshow(panel.picture[crop], interpolation="antialiased")
        axes.set_axis_off()
        axes.set_title(panel.title, fontsize=TEXT, pad=4)
        if panel.scale:
            bar = add_axes(np.add(corner, (0.08 * width, 0)), 0.84 * width, _BAR)
            letters = round(19 * width)
            lines = panel.label.split(".", 1) if len(panel.label) > letters else [panel.label]
            _add_colour_bar(bar, panel.scale, "\n".join(literal(line, letters) for line in lines))
    return figure


def _add_colour_bar(axes: Any, scale: ColourScale, label: str) -> None:
    colours = ScalarMappable(Normalize(scale.low, scale.high), PALETTE)
    bar = axes.figure.colorbar(
        colours, axes, orientation="horizontal", extend=scale.extend, ticks=MaxNLocator(3)
    )
    # In full, since a common factor or offset would be written over the label.
    axes.xaxis.set_major_formatter("{x:.6g}")
    axes.tick_params(labelsize=SMALL, length=2.5, pad=1.5)
    bar.set_label(label, fontsize=SMALL, labelpad=2)
    bar.outline.set_linewidth(0.5)
