import numpy as np
import pytest

from pcqa_dist import Cloud, InputError
from tests.support import clouds
from tests.support.point_metrics import canonical, golden_case, measure, nearest_rows

POOLINGS = {
    "Mean": np.mean,
    "Min": np.min,
    "Max": np.max,
    "MS": lambda s: np.mean(s * s),
    "RMS": lambda s: np.sqrt(np.mean(s * s)),
}


def similarities(own, other):
    """By the definition, with ties going to the first row."""
    n, m = own.normals.astype(float), other.normals[nearest_rows(own.xyz, other.xyz)].astype(float)
    cosine = abs((n * m).sum(axis=1)) / np.sqrt((n * n).sum(axis=1) * (m * m).sum(axis=1))
    return 1 - np.arccos(np.minimum(cosine, 1)) * 2 / np.pi


def plane(slope, normal=None):
    x, y = np.mgrid[:20, :20].reshape(2, -1)
    normals = None if normal is None else np.tile(normal, (400, 1))
    return Cloud(np.column_stack([x, y, slope * x]), None, normals)


def test_the_definition_gives_the_authors_values_in_file_order():
    a, b, expected = golden_case("plane2plane")
    for direction, found in {"AB": similarities(a, b), "BA": similarities(b, a)}.items():
        for name, pooling in POOLINGS.items():
            # The program works in float32: its arc cosine is off by up to 2e-4 for an angle near
            # zero, and squaring doubles the error of a mean.
            tolerance = {"Max": 2e-4, "MS": 4e-7}.get(name, 2e-7)
            assert pooling(found) == pytest.approx(expected[f"{direction}.{name}"], abs=tolerance)


def test_matches_the_definition_in_canonical_order():
    a, b, _ = golden_case("plane2plane")
    ab, ba = similarities(a, canonical(b)), similarities(b, canonical(a))
    for name, pooling in POOLINGS.items():
        found = measure(a, b, f"plane2plane:pooling={name.lower()}")
        assert found["normals"] == "file"
        assert [found["ab"], found["ba"]] == pytest.approx([pooling(ab), pooling(ba)], abs=1e-12)
        assert found["score"] == min(found["ab"], found["ba"])


def test_both_are_estimated_unless_both_have_normals():
    flat, tilted = plane(0, [1.0, 0, 0]), plane(1, [-7.0, 0, 0])
    assert measure(flat, tilted, "plane2plane")["score"] == 1
    for found in (
        measure(flat, plane(1), "plane2plane"),
        measure(plane(0), tilted, "plane2plane"),
        measure(flat, tilted, "plane2plane:normals=estimated"),
    ):
        assert found["normals"] == "estimated"
        assert found["score"] == pytest.approx(0.5)  # 45°


def test_zero_normals_are_skipped():
    partly = plane(0, [0, 1.0, 1.0])
    partly.normals[::2] = 0
    for pooling in "mean", "min", "max":
        found = measure(plane(0, [0, 0, 1.0]), partly, f"plane2plane:pooling={pooling}")
        assert found["score"] == pytest.approx(0.5)


def test_asking_for_missing_normals_names_the_cloud():
    bare = Cloud(clouds.pair()[0].xyz, name="bare")
    with pytest.raises(InputError, match="bare: has no normals"):
        measure(plane(0, [0, 0, 1.0]), bare, "plane2plane:normals=file")
