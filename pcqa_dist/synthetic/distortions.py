"""Seeded distortions. Each takes a cloud from `grid.prepare`, whose rows are in a fixed order."""

import zlib
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from pcqa_dist.io.cloud import Cloud
from pcqa_dist.synthetic.grid import bounds, groups, is_whole, merged

# With the bounding cube enlarged so, WPC's own bag_level_7 has exactly one point in each cell.
_CUBE_SCALE = 1.01


def _between(least: float, most: float) -> Any:
    return field(metadata={"range": (least, most)})


@dataclass(frozen=True)
class Distortion(ABC):
    """One kind of damage at one strength. `ladder` lists the usual values of the fields."""

    name: ClassVar[str]
    ladder: ClassVar[tuple[tuple[float, ...], ...]]

    @property
    def needs_colour(self) -> bool:
        return False

    @property
    def options(self) -> dict[str, str]:
        return {name: f"{value:.12g}" for name, value in asdict(self).items()}

    @property
    def label(self) -> str:
        """The end of a file's name, such as ``gaussian-noise_2_16``."""
        return "_".join([self.name, *self.options.values()])

    def apply(self, cloud: Cloud, seed: int) -> Cloud:
        """The distorted cloud, which does not depend on what else is generated."""
        entropy = [seed, zlib.crc32(self.label.encode()), len(cloud)]
        # RandomState, because NumPy keeps its distributions the same in every release.
        return self._apply(cloud, np.random.RandomState(np.random.PCG64(entropy)))

    @abstractmethod
    def _apply(self, cloud: Cloud, random: np.random.RandomState) -> Cloud: ...


@dataclass(frozen=True)
class Octree(Distortion):
    """Of each of the bounding cube's 8^level cells, keep the point nearest to the centre."""

    name = "octree"
    ladder = ((9,), (8,), (7,))

    level: int = _between(1, 20)

    def _apply(self, cloud: Cloud, random: np.random.RandomState) -> Cloud:
        low, high = bounds(cloud.xyz)
        side = _CUBE_SCALE * (high - low).max()
        places = ((cloud.xyz - (low + high) / 2) / side + 0.5) * 2**self.level
        cells = np.floor(places)
        x, y, z = (places - cells - 0.5).T
        order, starts = groups(cells)
        distances = (x * x + y * y + z * z)[order]
        least = np.repeat(np.minimum.reduceat(distances, starts), np.diff(starts, append=len(x)))
        nearest = np.where(distances == least, order, len(order))
        return _subset(cloud, np.minimum.reduceat(nearest, starts))


@dataclass(frozen=True)
class GaussianNoise(Distortion):
    """Independent noise with these deviations on each coordinate and each colour channel."""

    name = "gaussian-noise"
    ladder = tuple((geometry, colour) for geometry in (0, 2, 4) for colour in (8, 16, 32))

    geometry: float = _between(0, 1e9)
    colour: float = _between(0, 1000)

    @property
    def needs_colour(self) -> bool:
        return self.colour > 0

    def _apply(self, cloud: Cloud, random: np.random.RandomState) -> Cloud:
        xyz, rgb = cloud.xyz, cloud.rgb
        if self.colour and rgb is not None:
            rgb = _to_colours(rgb + random.normal(0, self.colour, xyz.shape))
        if not self.geometry:
            return Cloud.unchecked(xyz, rgb)
        moved = xyz + random.normal(0, self.geometry, xyz.shape)
        return merged(np.rint(moved) if is_whole(xyz) else moved, rgb)


@dataclass(frozen=True)
class ColourNoise(Distortion):
    """Brighten or darken `percent` of the points, each by a uniform amount up to `amplitude`."""

    name = "colour-noise"
    ladder = tuple((strength, strength) for strength in (10, 30, 40, 50, 60, 70))

    percent: float = _between(0, 100)
    amplitude: int = _between(0, 255)

    @property
    def needs_colour(self) -> bool:
        return True

    def _apply(self, cloud: Cloud, random: np.random.RandomState) -> Cloud:
        assert cloud.rgb is not None
        chosen = random.permutation(len(cloud))[: round(len(cloud) * self.percent / 100)]
        offsets = np.zeros((len(cloud), 1), np.int16)
        offsets[chosen, 0] = random.randint(
            -self.amplitude, self.amplitude + 1, len(chosen), np.int16
        )
        return Cloud.unchecked(cloud.xyz, _to_colours(cloud.rgb + offsets))


@dataclass(frozen=True)
class RandomDownsampling(Distortion):
    """Remove `percent` of the points."""

    name = "random-downsampling"
    ladder = ((15,), (30,), (45,), (60,), (75,), (90,))

    percent: float = _between(0, 99.999)

    def _apply(self, cloud: Cloud, random: np.random.RandomState) -> Cloud:
        kept = max(1, len(cloud) - round(len(cloud) * self.percent / 100))
        return _subset(cloud, random.permutation(len(cloud))[:kept])


def _subset(cloud: Cloud, rows: np.ndarray) -> Cloud:
    rows = np.sort(rows)
    rgb = None if cloud.rgb is None else cloud.rgb.take(rows, axis=0)
    return Cloud.unchecked(cloud.xyz.take(rows, axis=0), rgb)


def _to_colours(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)
