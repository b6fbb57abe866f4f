import csv
import io
import json
import math
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcqa_dist.errors import InputError
from pcqa_dist.io.export import format_rows, write_rows
from pcqa_dist.io.tables import parse_table

AWKWARD = [
    "007",
    "NA",
    "1e3",
    "=1+1",
    "'=1",
    "-x",
    " a ",
    "a,b;=c",
    'say "hi"',
    "true",
    "# 1",
    "3,5",
]
TEXTS = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\n\t"), min_size=1
)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "stimulus": TEXTS,
            "note": st.none() | TEXTS,
            "m.score": st.none() | st.floats(allow_nan=False),
            "m.k": st.integers(-(10**9), 10**9),
            "m.flag": st.booleans(),
        }
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "xlsx"])
@settings(max_examples=40)
@given(rows=ROWS)
def test_exports_read_back_unchanged(tmp_path, suffix, rows):
    write_rows(rows, tmp_path / f"out.{suffix}")
    assert parse_table(tmp_path / f"out.{suffix}").rows() == rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_of_a_csv_is_a_formula(delimiter):
    texts = ["=cmd()", "+1+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "a;=1", "a\t=1"]
    text = format_rows([{"=name": text, "value": -1.5} for text in texts], "csv")
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    cells = {cell for row in rows for cell in row} - {"-1.5"}
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_no_cell_of_a_workbook_is_a_formula(tmp_path):
    write_rows([{"stimulus": "=1+1", "value": 0.1 + 0.2}], tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.data_type for cell in cells] == ["s", "n"]


def test_json_spells_infinity_and_undefined_values():
    rows = [{"a": math.inf, "b": np.float64("nan"), "c": np.int64(3)}, {"a": -math.inf}]
    expected = [{"a": "inf", "b": None, "c": 3}, {"a": "-inf", "b": None, "c": None}]
    assert json.loads(format_rows(rows, "json")) == expected


def test_markup_is_escaped():
    rows = [{"name": "[a]|<b>_c_ & 5% $x$ \\y\nz"}]
    assert r"\[a\]\|\<b\>\_c\_ \& 5% \$x\$ \\y\\nz" in format_rows(rows, "markdown")
    latex = format_rows(rows, "latex")
    assert (
        r"{[}a{]}\textbar{}\textless{}b\textgreater{}\_c\_ \& 5\% \$x\$ \textbackslash{}y" in latex
    )


def test_table_shows_everything_and_obeys_nothing():
    name = "[bold]" + "x" * 200 + "\x1b[2J"
    text = format_rows([{"stimulus": name, "a": 1.23456789e-7, "b": 1234567.8}] * 7)
    assert text.splitlines()[1].split() == [name.replace("\x1b", r"\x1b"), "1.23457e-07", "1234568"]


def test_table_turns_sideways_for_few_wide_rows():
    row = {f"metric.value_{i}": i / 4 for i in range(20)}
    assert format_rows([row, row]).splitlines()[1].split() == ["metric.value_1", "0.25", "0.25"]
    assert len(format_rows([row] * 30).splitlines()) == 31


def test_frames_and_datasets_keep_their_index():
    frame = pd.DataFrame({"stimulus": ["a", "b"], "n": pd.array([1, None])}).set_index("stimulus")
    assert format_rows(frame, "csv") == "stimulus,n\na,1\nb,\n"
    assert format_rows(frame.astype(float).to_xarray(), "csv") == "stimulus,n\na,1.0\nb,\n"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(InputError, match="cannot hold"):
        write_rows([{"stimulus": "\x01"}], path)
    with pytest.raises(InputError, match="end the name with"):
        write_rows([], tmp_path / "out.pdf")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_printing_imports_nothing_heavy():
    code = (
        "import sys; from pcqa_dist.cli.output import print_rows; print_rows([{'a': 1}], 'csv');"
        "sys.exit(bool({'numpy', 'pandas', 'xarray'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"a\n1\n"


def test_a_url_is_not_taken_for_a_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows([{"stimulus": "a"}], url := f"memory://{tmp_path.name}/out.csv")
    assert parse_table(url).rows() == [{"stimulus": "a"}]
    assert not list(tmp_path.iterdir())
