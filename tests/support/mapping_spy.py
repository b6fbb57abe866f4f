"""A metric with maps and few columns, for stores in which each object is costly."""

from dataclasses import dataclass

from pcqa_dist.metrics.reducers import Mean
from pcqa_dist.metrics.stages import pool
from tests.support.runs import Spy, _spy


@dataclass(frozen=True)
class MappingSpy(Spy):
    """Its map `position` is each point's x."""

    async def measure(self, reference, distorted):
        args = self.log, distorted.positions
        return await pool(_spy, distorted, *args, reducers={"x": Mean()}, maps={"x": ["position"]})
