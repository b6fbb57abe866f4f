import numpy as np
import pytest

import pcqa_dist
from pcqa_dist import Cloud, InputError, chunk_layout, textured_surface


def coordinates(points):
    return np.column_stack([points[axis] for axis in "xyz"])


@pytest.fixture(scope="module")
def pair():
    reference = textured_surface(2000, voxelised=False)
    kept = reference.xyz[:, 2] < np.median(reference.xyz[:, 2])
    return reference, Cloud(reference.xyz[kept] + 0.1, reference.rgb[kept])


@pytest.mark.parametrize("chunk", [0, 6])
def test_the_halo_is_what_brute_force_finds(pair, chunk):
    layout = chunk_layout(*pair, chunk_points=300, chunk=chunk, k=20)
    anchors = coordinates(layout)[layout.owner == chunk]
    for side in ("reference", "distorted"):
        part = layout.isel(point=layout.side == side)
        distances = np.square(anchors[:, None] - coordinates(part)).sum(axis=2)
        needed = set(distances.argsort(axis=1)[:, :20].ravel())
        assert set(np.flatnonzero(part.halo)) == needed - set(np.flatnonzero(part.owner == chunk))


def test_the_chunks_are_those_of_a_run(pair, tmp_path):
    store = tmp_path / "store"
    pcqa_dist.score(*pair, metrics="pointpca_plus", store=store, maps=True, chunk_points=300)
    maps, layout = pcqa_dist.open_maps(store), chunk_layout(*pair, chunk_points=300)
    owned = layout.isel(point=layout.owner >= 0)
    np.testing.assert_array_equal(coordinates(owned), coordinates(maps))
    assert tuple(np.bincount(owned.owner)) == maps.chunks["point"]


def test_a_chunk_must_exist(pair):
    with pytest.raises(InputError, match="0 to 6"):
        chunk_layout(*pair, chunk_points=300, chunk=7)
