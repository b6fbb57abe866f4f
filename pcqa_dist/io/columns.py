"""Which of a file's or data frame's columns hold coordinates, colours and normals."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from pcqa_dist.errors import InputError

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
NORMAL = ("nx", "ny", "nz")
REFLECTANCE = ("reflectance",)

# Some points, as one array for each of the roles above that they have.
Columns = dict[str, np.ndarray]

# For each group, its spellings without case or punctuation, the preferred one first.
_SPELLINGS = {
    XYZ: ("x y z", "posx posy posz", "points0 points1 points2", "easting northing elevation"),
    RGB: (
        "red green blue",
        "r g b",
        "diffusered diffusegreen diffuseblue",
        "rf gf bf",
        "colorr colorg colorb",
        "colourr colourg colourb",
        "rgb0 rgb1 rgb2",
    ),
    NORMAL: ("nx ny nz", "normalx normaly normalz", "normals0 normals1 normals2"),
    REFLECTANCE: ("reflectance", "refc"),
}
_UNIT_OR_PUNCTUATION = re.compile(r"\(.*|\[.*|[\W_]")


def plain_name(label: object) -> str:
    """A column's name without its case, punctuation and unit: ``//X (m)`` gives ``x``."""
    return _UNIT_OR_PUNCTUATION.sub("", str(label).lower())


def roles_by_name(labels: Sequence[object], name: str) -> dict[str, int]:
    """Find the position of each role among named columns, in any order and letter case."""
    plain = [plain_name(label) for label in labels]
    roles: dict[str, int] = {}
    for group, spellings in _SPELLINGS.items():
        spelling = next((s.split() for s in spellings if set(s.split()) <= set(plain)), [])
        for role, word in zip(group, spelling, strict=False):
            if plain.count(word) > 1:
                raise InputError(f"{name}: two columns are called {word}. Rename or remove one.")
            roles[role] = plain.index(word)
    if "x" not in roles:
        found = ", ".join(repr(str(label)[:20]) for label in labels[:12]) or "none"
        raise InputError(f"{name} has no x, y and z columns (found: {found}). Name them so.")
    if "red" not in roles:
        if "fdc0" in plain:
            raise InputError(
                f"{name} is a Gaussian-splat model, whose look is not that of its points. "
                "Convert it to a point cloud with red, green and blue."
            )
        if 0 < len(missing := [role for role in RGB if role not in plain]) < 3:
            raise InputError(
                f"{name}: the colours lack {' and '.join(missing)}. Save all three channels."
            )
    return roles


@np.errstate(all="ignore")
def roles_by_position(sample: np.ndarray, name: str, suffix: str = "") -> dict[str, int]:
    """Find the roles of unnamed columns from a sample of rows, or refuse if they are in doubt."""
    width = sample.shape[1]
    if width < 3:
        raise InputError(f"{name} has {width} column(s), but a point needs x, y and z.")
    layouts = _LAYOUTS.get(width, [])
    if (width, suffix) in _CONVENTIONS:
        layouts = [_CONVENTIONS[width, suffix]]
    elif width > 5:
        layouts = [
            layout
            for layout in layouts
            if all(_LOOKS_LIKE[group](sample[:, at : at + 3]) for group, at in layout.items())
        ]
        # Zeros pass for anything, and an opaque alpha for a channel.
        if len(layouts) == 2 and width == 6 and not sample[:, 3:].any():
            layouts = [{RGB: 3}]
        if len(layouts) == 2 and width == 7 and (sample[:, 6] == 255).all():
            layouts = layouts if (sample[:, 3] == sample[0, 3]).all() else [{RGB: 3}]
    numbered = width % 3 and _could_be_row_numbers(sample[:, 0])
    if numbered or len(layouts) != 1:
        raise InputError(
            f"{name}: its {width} columns have no names, and their values do not show which are "
            "coordinates, colours or normals. Name them, in a text file with a first line such as "
            "'x y z red green blue'."
        )
    starts = {XYZ: 0, **layouts[0]}
    return {role: at + i for group, at in starts.items() for i, role in enumerate(group)}


def _could_be_row_numbers(values: np.ndarray) -> bool:
    """Whole numbers that always rise; a filtered table has gaps in them."""
    return len(values) > 4 and bool((values[1:] > values[:-1]).all() and (values % 1 == 0).all())


def _could_be_normals(values: np.ndarray) -> bool:
    lengths = np.linalg.norm(values.astype(np.float64), axis=1)
    return not ((lengths > 0) & (np.abs(lengths - 1) > 0.02)).any()


def _could_be_colours(values: np.ndarray) -> bool:
    if (values < 0).any():
        return False
    if (values == np.rint(values)).all():
        return True
    # Fractions beside channels of whole numbers are an intensity.
    whole = (values == np.rint(values)).all(axis=0) & (values.max(axis=0) > 1)
    return not whole.any() and not _could_be_normals(values)


_Layout = dict[tuple[str, ...], int]
_LOOKS_LIKE: dict[tuple[str, ...], Callable[[np.ndarray], bool]] = {
    RGB: _could_be_colours,
    NORMAL: _could_be_normals,
}
# By number of columns, where colours and normals may start. Other columns are ignored.
_LAYOUTS: dict[int, list[_Layout]] = {
    3: [{}],
    4: [{}],
    5: [{}],
    6: [{RGB: 3}, {NORMAL: 3}],
    7: [{RGB: 3}, {RGB: 4}, {NORMAL: 3}, {NORMAL: 4}],
    9: [{RGB: 3, NORMAL: 6}, {NORMAL: 3, RGB: 6}],
    10: [{RGB: 3, NORMAL: 7}, {RGB: 4, NORMAL: 7}, {NORMAL: 3, RGB: 6}],
}
_CONVENTIONS: dict[tuple[int, str], _Layout] = {
    (6, ".xyzrgb"): {RGB: 3},
    (6, ".xyzn"): {NORMAL: 3},
    (7, ".pts"): {RGB: 4},
}
