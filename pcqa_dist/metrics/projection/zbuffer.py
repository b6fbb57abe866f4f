"""A z-buffer as a reduction: in each pixel the point with the greatest (depth, x, y, z, colour).

That is a maximum under a total order, so the picture does not depend on how the points are divided.
A cell has to keep the whole of that key, which takes 32 bytes. So the canvas is cut into tiles, and
a state holds only those that its points have reached.
"""

import functools
import hashlib
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.projection.cameras import BACKGROUND, Cameras
from pcqa_dist.metrics.reducers import Reducer, State
from pcqa_dist.simd import LANES, convert, floor, maximum, minimum, store, where
from pcqa_dist.spatial.tree import load_points

# A cell is four int64: a mark, then the bits of x, y and z. A mark is the depth above 24 bits of
# colour, and 0 where there is no point.
CELL_BYTES = 32
COLOUR_BITS = 24
DEPTH_STEPS = 65536.0  # to a pixel
_FURTHEST = 2.0**38 - 1
_TILE_BITS = 3
_TILE = 1 << _TILE_BITS
_TILE_CELLS = _TILE * _TILE
_FIRST_TILES = 1024


@dataclass(frozen=True)
class View:
    """A finished picture, and the number of points that missed its canvas.

    It is compressed, because a batch keeps all views of all its clouds.
    """

    shape: tuple[int, ...]
    packed: bytes
    dropped: int

    def pixels(self) -> NDArray[np.uint8]:
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(self.shape)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        """The identity of a stage's argument, which would otherwise be all its bytes as text."""
        return self.shape, hashlib.sha256(self.packed).hexdigest(), self.dropped


class _Parts(NamedTuple):
    """The sections of a state."""

    used: NDArray[np.int64]  # (1,): the number of tiles
    dropped: NDArray[np.int64]  # (views,)
    directory: NDArray[np.int64]  # (views, rows, columns) of tiles: a tile's number from 1, or 0
    cells: NDArray[np.int64]  # (room for tiles × cells of a tile, 4)


@dataclass(frozen=True)
class ZBuffer(Reducer):
    """Takes (xyz, rgb) and gives a `View` for each camera: grey, or RGB if `colour`."""

    cameras: Cameras
    colour: bool = False

    def partial(self, values: Any) -> State:
        return self.add(None, values)

    def add(self, state: State | None, values: Any) -> State:
        xyz = _read_only(np.ascontiguousarray(values[0], np.float64))
        rgb = _read_only(np.ascontiguousarray(values[1], np.uint8))
        if state is None:
            state = np.zeros(self._length(_FIRST_TILES), np.int64)
        cameras, done = self.cameras, 0
        optics = np.array(cameras.rotations), float(cameras.scale), np.array(cameras.centre)
        while True:
            parts = self._parts(state)
            done = _draw(xyz, rgb, *optics, cameras.half, done, *parts)
            if done == len(cameras.rotations):
                return state
            state = self._copy(state, 2 * parts.used[0])

    def merge(self, state: State, other: State) -> State:
        ours, theirs = self._parts(state), self._parts(_read_only(other))
        merged = self._copy(state, np.count_nonzero(ours.directory | theirs.directory))
        parts = self._parts(merged)
        parts.dropped[:] += theirs.dropped
        _overlay(theirs.directory.ravel(), theirs.cells, parts.used, parts.directory.ravel(),
                 parts.cells)  # fmt: skip
        return merged

    def finish(self, state: State) -> list[View]:
        parts, side = self._parts(_read_only(state)), self.cameras.side
        views = []
        for directory, dropped in zip(parts.directory, parts.dropped.tolist(), strict=True):
            picture = np.full((side, side, 3 if self.colour else 1), BACKGROUND, np.uint8)
            _develop(directory, parts.cells, picture)
            shape = picture.shape if self.colour else (side, side)
            views.append(View(shape, zlib.compress(picture.data, 1), dropped))
        return views

    def marks(self, state: State, view: int = 0) -> NDArray[np.int64]:
        """Each pixel's colour in the low `COLOUR_BITS`. Nearer points are greater; none is 0."""
        parts, side = self._parts(state), self.cameras.side
        tiles = np.vstack([np.zeros((_TILE_CELLS, 1), np.int64), parts.cells[:, :1]])
        canvas = tiles.reshape(-1, _TILE, _TILE)[parts.directory[view]].swapaxes(1, 2)
        return canvas.reshape(len(canvas) * _TILE, -1)[:side, :side]

    @functools.cached_property
    def _directory_shape(self) -> tuple[int, int, int]:
        across = -(-self.cameras.side // _TILE)
        return len(self.cameras.rotations), across, across

    def _length(self, tiles: Any) -> int:
        views, rows, columns = self._directory_shape
        return 1 + views + views * rows * columns + 4 * _TILE_CELLS * tiles

    def _parts(self, state: State) -> _Parts:
        directory, cells = 1 + len(self.cameras.rotations), self._length(0)
        return _Parts(
            state[:1],
            state[1:directory],
            state[directory:cells].reshape(self._directory_shape),
            state[cells:].reshape(-1, 4),
        )

    def _copy(self, state: State, tiles: Any) -> State:
        """The same state with room for so many tiles in all."""
        copy, filled = np.zeros(self._length(tiles), np.int64), self._length(state[0])
        copy[:filled] = state[:filled]
        return copy


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Arrays from another worker are read-only. Making all so spares compiling twice."""
    view = array.view()
    view.flags.writeable = False
    return view


@inline
def _sortable(bits: int) -> int:
    """The bits of a float as an integer that compares as the float does."""
    return bits if bits >= 0 else -(bits & 0x7FFFFFFFFFFFFFFF)


@inline
def _key(mark: int, x: int, y: int, z: int) -> tuple[int, int, int, int]:
    return _sortable(x), _sortable(y), _sortable(z), mark


@inline
def _offer(cells: NDArray[np.int64], cell: Any, mark: int, x: int, y: int, z: int) -> None:
    """Keep the greater of a cell and an offer, by (depth, x, y, z, colour)."""
    lead = (mark >> COLOUR_BITS) - (cells[cell, 0] >> COLOUR_BITS)
    if lead > 0 or (
        lead == 0
        and _key(mark, x, y, z)
        > _key(cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3])
    ):
        cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3] = mark, x, y, z


@kernel
def _draw(
    xyz: NDArray[np.float64],
    rgb: NDArray[np.uint8],
    rotations: NDArray[np.float64],
    scale: float,
    centre: NDArray[np.float64],
    half: int,
    done: int,
    used: NDArray[np.int64],
    dropped: NDArray[np.int64],
    directory: NDArray[np.int64],
    cells: NDArray[np.int64],
) -> int:
    """Draw the points in each view from number `done` on, until all are drawn or tiles run out.

    Returns the number of views done.
    """
    count, bits = len(xyz), xyz.view(np.int64)
    pixels, depths = np.empty(count + LANES, np.int32), np.empty(count + LANES)
    whole, rest = count // LANES * LANES, np.zeros((LANES, 3))
    for point in range(whole, count):  # a last, whole vector without reading beyond `xyz`
        for axis in range(3):
            rest[point - whole, axis] = xyz[point, axis]
    for view in range(done, len(rotations)):
        _project(xyz, rotations[view], scale, centre, half, pixels, depths)
        _project(rest, rotations[view], scale, centre, half, pixels[whole:], depths[whole:])
        # Finding all cells first makes for two short loops, which the processor overlaps better.
        tiles, missed = directory[view], 0
        for point in range(count):
            if pixels[point] < 0:
                missed += 1
                continue
            row, column = pixels[point] >> 16, pixels[point] & 0xFFFF
            entry = np.uint64(row >> _TILE_BITS), column >> _TILE_BITS
            if tiles[entry] == 0:
                if used[0] * _TILE_CELLS == len(cells):
                    return view
                used[0] += 1
                tiles[entry] = used[0]
            pixels[point] = _cell(tiles[entry], row, column)
        dropped[view] += missed
        for point in range(count):
            if pixels[point] >= 0:
                colour = np.int64(rgb[point, 0]) << 16 | rgb[point, 1] << 8 | rgb[point, 2]
                mark, cell = np.int64(depths[point]) << COLOUR_BITS | colour, pixels[point]
                _offer(cells, np.uint64(cell), mark, bits[point, 0], bits[point, 1], bits[point, 2])
    return len(rotations)


@inline
def _project(
    xyz: NDArray[np.float64],
    turn: NDArray[np.float64],
    scale: float,
    centre: NDArray[np.float64],
    half: int,
    pixels: NDArray[np.int32],
    depths: NDArray[np.float64],
) -> None:
    """Each point's row × 2¹⁶ + column, or −1 off the canvas; its depth as a whole number from 1."""
    for at in range(0, len(xyz) - LANES + 1, LANES):
        x, y, z = load_points(xyz, at)
        x, y, z = x - centre[0], y - centre[1], z - centre[2]
        right = _nearest_pixel(scale * (turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * z))
        up = _nearest_pixel(scale * (turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * z))
        near = scale * (turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * z)
        inside = maximum(abs(right), abs(up)) <= half
        pixel = where(inside, (half - up) * 2**16 + (half + right), -1.0)
        store(pixels, at, convert(pixel, np.int32))
        depth = minimum(maximum(floor(DEPTH_STEPS * near + 0.5), -_FURTHEST), _FURTHEST)
        store(depths, at, depth + (_FURTHEST + 1))


@inline
def _nearest_pixel(offset: Any) -> Any:
    """Halves are common on voxel grids. The small term sends them outwards despite rounding."""
    distance = floor(abs(offset) + (0.5 + 1e-9))
    return where(offset < 0, -distance, distance)


@inline
def _cell(tile: int, row: int, column: int) -> int:
    return (tile - 1) * _TILE_CELLS + (row & _TILE - 1) * _TILE + (column & _TILE - 1)


@kernel
def _overlay(
    other_directory: NDArray[np.int64],
    other: NDArray[np.int64],
    used: NDArray[np.int64],
    directory: NDArray[np.int64],
    cells: NDArray[np.int64],
) -> None:
    for entry in range(len(directory)):
        if other_directory[entry] == 0:
            continue
        if directory[entry] == 0:
            used[0] += 1
            directory[entry] = used[0]
        source, target = _cell(other_directory[entry], 0, 0), _cell(directory[entry], 0, 0)
        for at in range(_TILE_CELLS):
            offer = other[np.uint64(source + at)]
            _offer(cells, np.uint64(target + at), offer[0], offer[1], offer[2], offer[3])


@kernel
def _develop(
    directory: NDArray[np.int64], cells: NDArray[np.int64], picture: NDArray[np.uint8]
) -> None:
    """Paint the points on a picture: in RGB, or as full-range BT.601 luma if it has one channel."""
    for row in range(len(picture)):
        for column in range(len(picture)):
            tile = directory[row >> _TILE_BITS, column >> _TILE_BITS]
            mark = cells[_cell(tile, row, column), 0] if tile else 0
            if mark == 0:
                continue
            red, green, blue = mark >> 16 & 255, mark >> 8 & 255, mark & 255
            pixel = picture[row, column]
            if len(pixel) == 1:
                pixel[0] = (298936 * red + 587043 * green + 114021 * blue + 500000) // 1000000
            else:
                pixel[0], pixel[1], pixel[2] = red, green, blue
