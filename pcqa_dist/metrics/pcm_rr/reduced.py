"""PCM_RR in two halves: summarising the reference, and scoring against that summary alone.

Neither is registered. Each looks at only one cloud of its pair.
"""

from dataclasses import dataclass

from pcqa_dist.errors import InputError
from pcqa_dist.io.reduced_reference import ReducedReference
from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pcm_rr import PcmRr
from pcqa_dist.metrics.pcm_rr.features import Grid, compare, features, grid_of
from pcqa_dist.metrics.shared.requirements import source_of_normals
from pcqa_dist.metrics.stages import CloudRef, together


@dataclass(frozen=True)
class Summarise(PcmRr):
    """Gives a `ReducedReference` as its only value, `summary`."""

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        self.require_features(reference)
        # Unless one source is asked for, the distorted clouds decide later which can be used.
        best = source_of_normals(self.name, self.normals, reference)
        sources = sorted({best, self.normals or "estimated"})
        grid = await grid_of(reference, self.unit, self.origin)
        found = await together(*(features(reference, grid, s, "reference") for s in sources))
        by_source = dict(zip(sources, found, strict=True))
        return {"summary": ReducedReference(self.version, *grid, by_source)}


@dataclass(frozen=True, kw_only=True)
class AgainstSummary(PcmRr):
    """Gives what `PcmRr` would with the reference itself."""

    reduced: ReducedReference

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        self.require_features(distorted)
        saved, grid = self.reduced.features, Grid(self.reduced.corner, self.reduced.unit)
        choice = self.normals if "file" in saved else "estimated"
        source = source_of_normals(self.name, choice, distorted)
        if source not in saved:
            raise InputError(
                f"{distorted.name}: has no normals, but the reference's features were saved only "
                "for those of the files; save them again without choosing the normals."
            )
        own = await features(distorted, grid, source, "distorted")
        return compare(saved[source], own, grid, source)
