import pickle

import numpy as np
import pytest

from pcqa_dist.spatial.points import Points, take_rows


def test_points_that_arrive_in_unaligned_buffers_are_aligned():
    random = np.random.default_rng(0)
    xyz, normals = random.normal(size=(2, 500, 3))
    sent = Points.from_rows(xyz, {"normals": normals}).with_fields({"height": xyz[:, 2].copy()})
    buffers = []
    header = pickle.dumps(sent, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(b"?" + bytes(buffer)))[1:] for buffer in buffers]

    received = pickle.loads(header, buffers=shifted)

    def arrays(points):
        tables = *points.members.values(), *points.fields.values()
        return [points.padded, points.leaves, points.first, *tables]

    for before, after in zip(arrays(sent), arrays(received), strict=True):
        assert after.flags.aligned
        np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(700,), (700, 3), (700, 2, 2)])
@pytest.mark.parametrize("count", [0, 1000])
def test_take_rows_is_indexing(dtype, shape, count):
    random = np.random.default_rng(0)
    column, rows = random.uniform(0, 255, shape).astype(dtype), random.integers(0, 700, count)
    np.testing.assert_array_equal(take_rows(column, rows), column[rows], strict=True)
