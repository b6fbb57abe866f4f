"""A few given rows as a cloud, so that they can be the anchors of a stage."""

from pcqa_dist.metrics.shared.sampling import sample_cloud
from pcqa_dist.metrics.stages import CloudRef, rebuild
from pcqa_dist.spatial.points import Columns, Points


async def cloud_of(rows: Columns, namesake: CloudRef) -> CloudRef:
    """`rows` are `xyz` and other columns. Messages call the cloud by `namesake`'s name."""
    # A stage over a single position is called exactly once.
    return await rebuild(_given, await sample_cloud(namesake, 1), rows)


def _given(_: Points, rows: Columns) -> Columns:
    return rows
