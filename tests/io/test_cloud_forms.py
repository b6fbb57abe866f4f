"""Every form gives the same cloud, whole or in parts, and no cut goes unnoticed."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcqa_dist.errors import InputError
from pcqa_dist.io.clouds import open_cloud, read_cloud
from tests.support.cloud_forms import COUNTED, FORMS, ORDERS, plain_ply, sample


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


def assert_holds(blocks, xyz, rgb):
    for block in blocks:
        assert (block.xyz.dtype, block.rgb.dtype) == (np.float64, np.uint8)
        assert block.xyz.flags.c_contiguous and block.rgb.flags.c_contiguous
        assert block.normals is None
    assert np.array_equal(np.concatenate([block.xyz for block in blocks]), xyz)
    assert np.array_equal(np.concatenate([block.rgb for block in blocks]), rgb)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=4)
@given(count=st.integers(1, 80), seed=st.integers(0, 999), points=st.integers(2, 40))
def test_round_trip_whole_and_in_parts(folder, form, count, seed, points):
    xyz, rgb = sample(count, seed)
    path = folder / form
    path.write_bytes(FORMS[form](xyz, rgb))
    assert_holds([read_cloud(path)], xyz, rgb)

    file = open_cloud(path)
    parts = pickle.loads(pickle.dumps(file.split(points)))
    surveys = [part.survey(1) for part in parts]
    rules = pickle.loads(pickle.dumps(file.settle(surveys)))
    assert rules.count == count
    assert np.array_equal(np.concatenate([survey.sample for survey in surveys]), xyz)
    assert_holds([block for part in parts for block in part.blocks(rules)], xyz, rgb)


@pytest.mark.parametrize("form", COUNTED)
def test_a_cut_is_refused_unless_it_loses_no_point(folder, form):
    xyz, rgb = sample(12)
    data, path = COUNTED[form](xyz, rgb), folder / form
    # A record of the LAS files takes 26 or 34 bytes.
    cuts = {
        *range(0, len(data), 23),
        *range(len(data) - 8, len(data)),
        len(data) - 26,
        len(data) - 34,
    }
    for size in cuts:
        path.write_bytes(data[:size])
        try:
            cloud = read_cloud(path)
        except InputError as error:
            assert str(path) in str(error) and "\n" not in str(error)
        else:
            assert_holds([cloud], xyz, rgb)


@pytest.mark.parametrize("form", FORMS)
def test_corruption_gives_a_valid_cloud_or_an_input_error(folder, form):
    data, path = FORMS[form](*sample(12)), folder / form
    random = np.random.default_rng(1)
    for _ in range(12):
        corrupt = bytearray(data)
        corrupt[random.integers(len(data))] = random.integers(256)
        path.write_bytes(corrupt)
        try:
            assert np.isfinite(read_cloud(path).xyz).all()
        except InputError as error:
            assert str(path) in str(error)


@pytest.mark.parametrize("encoding", list(ORDERS)[1:])
@pytest.mark.parametrize(("body", "declared"), [("double", "float"), ("float", "double")])
def test_a_body_of_another_type_is_refused(tmp_path, encoding, body, declared):
    data = plain_ply(*sample(), encoding, coordinate=body)
    (tmp_path / "a.ply").write_bytes(data.replace(body.encode(), declared.encode()))
    with pytest.raises(InputError, match=r"float over a body of doubles|truncated"):
        open_cloud(tmp_path / "a.ply")
