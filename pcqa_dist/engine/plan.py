"""Dividing pairs into batches that fit the memory, and deciding which clouds stay on disk."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pcqa_dist.engine.inputs import CloudInput, digest
from pcqa_dist.engine.resources import INDEXING_BYTES, Resources
from pcqa_dist.metrics.base import Metric
from pcqa_dist.version import __version__

# A larger batch would save little more on the reference, and lose more when it is interrupted.
_MOST_PAIRS = 32
_MOST_POINTS = 32_000_000


@dataclass(frozen=True)
class Pair:
    """Two clouds, and the metrics that are still to be computed for them."""

    reference: CloudInput
    distorted: CloudInput
    metrics: tuple[Metric, ...]

    def key(self, metric: Metric) -> str:
        """Names a result by everything that it depends on."""
        return digest(self.reference.key, self.distorted.key, metric.name, metric.version, metric)


@dataclass(frozen=True)
class Batch:
    """Pairs of one reference, which is read, ordered and searched once for all of them.

    Attributes
    ----------
    points : dict
        The size of each cloud, by key.
    to_tile : frozenset
        The keys of the files that do not fit in memory.
    memory : int
        The bytes that the batch may need.
    whole : bool
        Whether a single worker runs all of it as one task, so that no cloud crosses the network.
    """

    pairs: tuple[Pair, ...]
    points: Mapping[str, int]
    to_tile: frozenset[str]
    memory: int
    whole: bool

    @property
    def inputs(self) -> list[CloudInput]:
        return [self.pairs[0].reference, *(pair.distorted for pair in self.pairs)]

    @property
    def out_of_core(self) -> bool:
        return bool(self.to_tile) or any(cloud.is_tiled for cloud in self.inputs)

    @property
    def key(self) -> str:
        return digest(__version__, [pair.key(m) for pair in self.pairs for m in pair.metrics])

    @property
    def weight(self) -> float:
        """A measure of the work."""
        return sum(
            (self.points[pair.reference.key] + self.points[pair.distorted.key]) * metric.passes
            for pair in self.pairs
            for metric in pair.metrics
        )


def field_bytes(pairs: Sequence[Pair]) -> int:
    """What the metrics add to each point, for the pair that needs the most."""
    return max(sum(metric.bytes_per_point for metric in pair.metrics) for pair in pairs)


def task_bytes(pairs: Sequence[Pair]) -> int:
    """Metrics with such a cost share their pictures, so the largest stands for all."""
    return max((metric.bytes_per_task for pair in pairs for metric in pair.metrics), default=0)


def plan_batches(
    pairs: Sequence[Pair], points: Mapping[str, int], resources: Resources, *, remote: bool
) -> list[Batch]:
    """Batches for all pairs: first those in memory, the heaviest leading; then those on disk."""
    by_reference: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_reference[pair.reference.key].append(pair)
    whole = remote and len(pairs) >= max(2, resources.slots)
    # Whole batches must be many enough to keep every slot busy; others run two at a time.
    most = min(_MOST_PAIRS, math.ceil(len(pairs) / (2 * resources.slots))) if whole else _MOST_PAIRS
    room = resources.slot_memory if whole else resources.process_memory // 2
    batches = [
        make_batch(part, points, resources, whole=whole)
        for group in by_reference.values()
        for part in _divide(group, points, most, room)
    ]
    held = sorted((batch for batch in batches if not batch.out_of_core), key=lambda b: -b.weight)
    return held + [batch for batch in batches if batch.out_of_core]


def make_batch(
    pairs: Sequence[Pair], points: Mapping[str, int], resources: Resources, *, whole: bool = False
) -> Batch:
    clouds = {cloud.key: cloud for pair in pairs for cloud in (pair.reference, pair.distorted)}
    per_point = INDEXING_BYTES + field_bytes(pairs)
    needs = {key: points[key] * per_point for key, cloud in clouds.items() if not cloud.is_tiled}
    files = [key for key in needs if isinstance(clouds[key].origin, str)]
    memory, to_tile = sum(needs.values()), []
    if memory > resources.process_memory or len(needs) < len(clouds):
        # Halos now take most of the memory, so only a small cloud may stay in it.
        to_tile = [key for key in files if needs[key] > resources.slot_memory / 8]
        memory = resources.process_memory
    whole = whole and len(files) == len(clouds) and not to_tile and memory <= resources.slot_memory
    sizes = {key: points[key] for key in clouds}
    return Batch(tuple(pairs), sizes, frozenset(to_tile), memory, whole)


def _divide(pairs: list[Pair], points: Mapping[str, int], most: int, room: int) -> list[list[Pair]]:
    size = math.ceil(len(pairs) / math.ceil(len(pairs) / most))
    reference = pairs[0].reference
    limit = min(_MOST_POINTS, room // (INDEXING_BYTES + field_bytes(pairs))) - points[reference.key]
    parts: list[list[Pair]] = []
    total = math.inf
    for pair in pairs:
        # A tiled cloud keeps a halo in every task, so such a pair runs alone.
        count = (
            math.inf
            if reference.is_tiled or pair.distorted.is_tiled
            else points[pair.distorted.key]
        )
        if total + count > limit or len(parts[-1]) == size:
            parts.append([])
            total = 0
        parts[-1].append(pair)
        total += count
    return parts
