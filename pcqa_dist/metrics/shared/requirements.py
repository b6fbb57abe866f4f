"""Refusing a cloud that lacks what a metric needs."""

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.stages import CloudRef


def require_points(metric: str, count: int, *clouds: CloudRef) -> None:
    """For metrics in which coincident points count singly."""
    for cloud in clouds:
        if cloud.points < count:
            raise InputError(
                f"{cloud.name}: has {cloud.points} points, but {metric} needs at least {count}; "
                "give a larger cloud."
            )


def source_of_normals(metric: str, choice: str | None, *clouds: CloudRef) -> str:
    """`file` or `estimated`, as chosen; or else `file` if all clouds have normals."""
    bare = [cloud for cloud in clouds if "normals" not in cloud.columns]
    if bare and choice == "file":
        raise InputError(
            f"{bare[0].name}: has no normals, which {metric}:normals=file needs; "
            "leave that option out to have them estimated."
        )
    return "estimated" if bare or choice == "estimated" else "file"
