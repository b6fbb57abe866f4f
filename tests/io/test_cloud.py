"""Clouds from arrays and data frames, and the colour rules."""

import numpy as np
import pandas as pd
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from tests.support.cloud_forms import records, sample

XYZ, RGB = sample(50)
EVERY_LEVEL = np.arange(768).reshape(256, 3) % 256


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, np.asfortranarray, np.ma.array, read_only, byte_swapped, pd.DataFrame],
)
def test_any_array_like_gives_plain_contiguous_arrays(form):
    cloud = Cloud(form(XYZ), form(RGB))
    for found, expected in ((cloud.xyz, XYZ), (cloud.rgb, RGB)):
        assert type(found) is np.ndarray and found.flags.c_contiguous
        assert found.dtype == expected.dtype and np.array_equal(found, expected)


def test_arrays_are_shared_if_possible_and_never_changed():
    unit = RGB / 255
    assert Cloud(XYZ, RGB).rgb.base is RGB
    assert Cloud(XYZ, unit).xyz is XYZ and XYZ.flags.writeable
    assert np.array_equal(unit, RGB / 255)


@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, lambda table: pd.DataFrame(table).convert_dtypes()]
)
def test_named_columns_are_found_in_any_order(form):
    cloud = Cloud(form(records(XYZ, RGB)), name="scan")
    assert np.array_equal(cloud.xyz, XYZ) and np.array_equal(cloud.rgb, RGB)
    assert repr(cloud) == "<Cloud 'scan': 50 points with xyz, rgb>"


def test_masked_points_are_left_out():
    xyz = XYZ.copy()
    xyz[3, 1] = np.nan
    cloud = Cloud(np.ma.masked_invalid(xyz), RGB)
    assert np.array_equal(cloud.rgb, np.delete(RGB, 3, axis=0))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (EVERY_LEVEL / 255, EVERY_LEVEL),
        ((EVERY_LEVEL / 255).astype(np.float16), EVERY_LEVEL),
        (np.round(EVERY_LEVEL / 255, 3), EVERY_LEVEL),
        (EVERY_LEVEL.astype(float), EVERY_LEVEL),
        (EVERY_LEVEL * 257, EVERY_LEVEL),
        (EVERY_LEVEL * 256.0, EVERY_LEVEL),
        (EVERY_LEVEL.astype(np.uint16), EVERY_LEVEL),
        ([[40000, 300, 65535]], [[156, 1, 255]]),
        ([[0.0, 0.0, 1.0, 1.0]], [[0, 0, 255]]),
        ([[-1e-7, 0.2, 1.0000001]], [[0, 51, 255]]),
        # Dark clouds stay dark.
        ([[0, 1, 1]], [[0, 1, 1]]),
        ([[0.0, 1.0, 2.0]], [[0, 1, 2]]),
        ([[0, 257, 514]], [[0, 1, 2]]),
        ([[0, 1 / 255, 2 / 255]], [[0, 1, 2]]),
    ],
)
def test_colour_ranges(given, expected):
    assert np.array_equal(Cloud(np.zeros((len(given), 3)), given).rgb, expected)


@pytest.mark.parametrize(
    ("colour", "cause"),
    [
        ([-3, 0, 9], "below zero"),
        ([0.1, 0.5, 1.2], "overshoot"),
        ([10, 270, 280], "none of the ranges"),
        ([900, 1023, 600], "none of the ranges"),
        ([10, 20, 25500], "none of the ranges"),
        ([0, 0, 70000], "none of the ranges"),
        ([0, np.nan, 1], "NaN"),
    ],
)
def test_doubtful_colours_are_refused(colour, cause):
    with pytest.raises(InputError, match=cause):
        Cloud([[0, 0, 0]], [colour])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.empty((0, 3)),), "no points"),
        ((None,), "no points"),
        ((XYZ.T,), r"shape \(3, 50\)"),
        ((XYZ, RGB[1:]), r"rgb has the shape \(49, 3\)"),
        (([[0, 0, np.inf]],), "NaN or infinite"),
        (([[0, 0, 0], [0, 0]],), "differ in length"),
        ((XYZ + 1j,), "real numbers"),
        ((XYZ, np.ma.masked_greater(RGB, 99)), "masked"),
        ((pd.DataFrame(XYZ, columns=list("abc")),), "no x, y and z"),
        ((pd.DataFrame([[0] * 5], columns=["x", "y", "z", "red", "green"]),), "lack blue"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Cloud(*arguments)


def test_only_signed_integer_normals_are_rescaled(caplog):
    points = np.eye(3)
    unit = np.float32([[0.6, 0.8, 0], [0, 0, -1], [0.577, 0.577, 0.577]])
    assert Cloud(points, normals=unit).normals is unit
    assert not caplog.text
    assert np.array_equal(Cloud(points, normals=100 * unit).normals, 100 * unit)
    assert "not of unit length" in caplog.text
    assert Cloud(points, normals=np.uint8(127.5 * (unit + 1))).normals is None


def test_normals_and_reflectance():
    assert Cloud(XYZ, normals=0 * XYZ).normals is None
    assert Cloud(XYZ, normals=XYZ * np.nan).normals is None
    cloud = Cloud(XYZ, normals=-np.abs(XYZ), reflectance=range(50))
    assert (cloud.normals.dtype, cloud.reflectance.dtype) == (np.float32, np.uint16)
    with pytest.raises(InputError, match="reflectance"):
        Cloud(XYZ, reflectance=np.full(50, 0.5))
