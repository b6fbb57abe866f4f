"""Numbers, dialects and unnamed columns in text clouds."""

from decimal import Decimal

import numpy as np
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.io.clouds import read_cloud


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="a.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return read_cloud(tmp_path / name)

    return read_text


def test_numbers_are_rounded_as_python_rounds_them(read):
    random = np.random.default_rng(0)
    values = random.normal(size=3000) * 10.0 ** random.integers(-70, 70, 3000)
    cells = [
        format(value, form) for form in ("", ".18e", ".6f", ".25g") for value in values.tolist()
    ]
    # Halfway between two floats, and as near to that as 17 to 21 digits come.
    ties = [(Decimal(value) + Decimal(np.nextafter(value, 0))) / 2 for value in values]
    cells += [f"{tie:.{digits}e}" for digits in (16, 18, 20) for tie in ties]
    cells += [
        "9007199254740993",
        "1e23",
        "5e-324",
        "+.5",
        "5.",
        "-0",
        "1E+0005",
        "0." + "0" * 90 + "1",
    ]
    cloud = read("".join(f"{cell} 0 0\n" for cell in cells))
    assert cloud.xyz[:, 0].tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3 10 20 30",
        "1,5 2 3 10 20 30\r\n",
        "1,5;2;3;10;20;30;\n;;;;;;\n",
        "Site 4, 12 May 2020\n\n# note\n1.5,2,3,10,20,30\n# end\n",
        ',label,B,G,R,Z,Y,X\n0,"a, ""big"" tree",30,20,10,3,2,1.5\n',
        "x\ty\tz\tnote\tr\tg\tb\n1.5\t2\t3\t\t10\t20\t30\n",
        "x,y,z,r,g,b,note\n1.5,2,3,10,20,30,\n",
        "# x y z r g b\n1.5, 2 ,3,10,20,30\n",
        "# columns: z y x b g r\n3 2 1.5 30 20 10\n",
        "FIELDS x y z r g b\n1.5 2 3 10 20 30\n",
        "# made from our six best scans\n1.5 2 3 10 20 30\n",
        "1.5 2 3 0.25 10 20 30\n",
        "1.5 2 3 10 20 30 -7\n",
        "1.5 2 3 0.6 0.8 0 10 20 30\n",
        "1.5 2 3 10 20 30 0 0 1\n",
    ],
)
def test_ways_to_write_one_point(read, text):
    cloud = read(text)
    assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == ([[1.5, 2, 3]], [[10, 20, 30]])


def test_unit_vectors_are_normals_and_suffixes_settle_doubt(read):
    assert read("1 2 3 0.6 0.8 0\n").rgb is None
    assert read("1 2 3 0 0 1\n", "a.xyzn").normals.tolist() == [[0, 0, 1]]
    assert read("1 2 3 0.0 0.0 1.0\n", "a.xyzrgb").rgb.tolist() == [[0, 0, 255]]
    assert read("1 2 3 0 0 1\n", "a.xyzrgb").rgb.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z\n", "no points"),
        ("1 2\n3 4\n", "2 column"),
        ("1 2 3 0 0 1\n", "no names"),
        ("1 2 3 40 50 60 70\n", "no names"),
        ("".join(f"{row},7,8,9\n" for row in range(9)), "no names"),
        ("".join(f"{row**2},7,8,9\n" for row in range(9)), "no names"),
        ("0,1,2\n1.5,2.5,3.5\n", "column numbers that pandas writes"),
        ("# time px py pz\n5 2 3 9\n", "no x, y and z"),
        ("# columns: x y z\n1 2 3 7\n", "line 2: expected 3 values"),
        ("id,lon,lat,height\n1,2,3,4\n", "no x, y and z"),
        ("x,y,z\n1,5,2,5,3,5\n", "line 2: expected 3 values"),
        ("x,y,z\n1,2,3\n1,,3\n", "line 3: a value is missing"),
        ("x,y,z,t\n#N/A,2,3,4\n1,2,3,4\n", "line 2: '#N/A' is not a number"),
        ("x,y,z\n#N/A,2,3\n1,2,3\n", "line 2: '#N/A' is not a number"),
        ("1,2,3\n#REF!,2,3\n", "line 2: '#REF!' is not a number"),
        ("x,y,z\nn/a,2,3\n1,2,3\n", "first point"),
        ("1;2;3\n1,234;5;6\n", "thousands separator"),
        ("1.234,5;2;3\n", "decimal mark"),
        ("1 2 3\n1_0 2 3\n", "line 2: '1_0' is not a number"),
        ("1 2 3\n-1.#IND00 2 3\n", "NaN"),
        ("3\n1.0 2.0 3.0\n4.0 5.0 6.0\n", "holds 2 points"),
        ("1.500 2.500 3.500\n" * 12 + "1.500 2.500 3.5", "truncated inside its last number"),
    ],
)
def test_doubtful_text_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
