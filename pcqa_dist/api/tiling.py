"""`tile`: ordering a cloud once, for later runs."""

from typing import Any

from pcqa_dist.engine import folders, tiled
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.inputs import CloudInput, require_unchanged
from pcqa_dist.engine.progress import progress_bar
from pcqa_dist.engine.scratch import TILING_DISK_BYTES, require_room
from pcqa_dist.engine.tiling import Tiler
from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import PathLike, absolute


def tile(cloud: PathLike, output: PathLike, **compute: Any) -> str:
    """Order a cloud of any size into a Zarr folder, which then serves wherever its file does.

    That spares later runs the tiling. Run again, it finishes an interrupted tiling of the file.
    `compute` is as for `score`. Returns the folder's path.
    """
    source, path = CloudInput.of(cloud, "cloud", True), absolute(output)
    if source.is_tiled:
        raise InputError(f"{source.name}: is tiled already; use it as it is.")
    if folders.group_attributes(path).get("source") != source.key:
        folders.require_vacant(path, f"a tiling of {source.name} as it is now")
    require_room(path, TILING_DISK_BYTES * source.count())
    with open_executor(**compute) as executor, progress_bar("Tiling", 1) as advance:
        folders.make_group(path, tiled.FORMAT | {"source": source.key})
        executor.check_access([source.name], [path])
        tiler = Tiler(path, source.name, executor, advance)
        if not tiler.is_done():
            tiler.tile_file(source.name)
    require_unchanged(source.name, source.key)
    return path
