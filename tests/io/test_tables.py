import contextlib

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcqa_dist.api.tables import load_table
from pcqa_dist.errors import InputError
from pcqa_dist.io import grids
from pcqa_dist.io.tables import parse_table

CLEAN = "stimulus,content,mos,rate\n007,NA,1.25,1250.5\n1e3,café,3.125,\nb,007,4.5,2\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [
    {"stimulus": "007", "content": "NA", "mos": 1.25, "rate": 1250.5},
    {"stimulus": "1e3", "content": "café", "mos": 3.125, "rate": None},
    {"stimulus": "b", "content": "007", "mos": 4.5, "rate": 2},
]
FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": SEMICOLONS,
    "declared delimiter": "sep=;\n" + SEMICOLONS,
    "grouped thousands": SEMICOLONS.replace("1250", "1.250"),
    "a score with the other mark": CLEAN.replace("3.125", '"3,125"'),
    "quoted thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "spaces as delimiters": CLEAN.replace(",\n", ",NA\n").replace(",", "  "),
    "titles": "Scores, second session\nSource:,our lab\n\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,,\n"),
    "trimmed rows": CLEAN.replace(",\n", "\n"),
    "synonyms": CLEAN.replace("stimulus,content,mos", "PPC,Src,MOS (1-5)"),
    "missing as a word": CLEAN.replace(",\n", ",#N/A\n"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "names as the index": CLEAN.removeprefix("stimulus"),
    "header repeated": CLEAN.replace("b,", "stimulus,content,mos,rate\nb,"),
    "comments": "# made by a script\n" + CLEAN + "# end\n",
    "summary": CLEAN + "Average,,2.958,626\n",
    "units": CLEAN.replace("rate\n", "rate\n,-,(1-5),[kbit/s]\n"),
    "summaries": CLEAN + "Mean,,2.958,626\nStd. dev.,,1.6,882\nN,,3,2\n",
}


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(tmp_path, form):
    assert parse_table(saved(tmp_path, FORMS[form])).rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,mos\na,1\nb,2\nA.ply,3\n", "row 4: stimulus 'A.ply' is already in row 2"),
        ("name,mos\na,8.1\nb,8525\nc,3\n", "row 3: mos 8525 is far outside"),
        ("name,mos\na,7100\nb,8525\nc,3\n", "row 2: mos 7100 is far outside"),
        ("name,mos\na,1\nb,45\nc,3\nd,4\ne,2\n", "row 3: mos 45 is far outside"),
        ("name,mos\na,1\nb,-999\n", "row 3: mos -999 is far outside"),
        ("name;x\na;8,1\nb;8.525\nc;3.5\n", "row 3: x is '8.525', which may mean"),
        ("name,mos\na,#DIV/0!\n", "row 2: mos is '#DIV/0!', not a number"),
        ('name,rate\na,"1,234"\n', "row 2: rate is '1,234', which may mean 1.234 or 1234"),
        ("name,mos\na,3,5\nb,4,5\n", "row 2: 3 cells under a header of 2"),
        ('name,qp,psnr\na,"28,37",35.123\n', "row 2: psnr is '35.123', which may mean"),
        ("name qp mos\na 1 3\nb   4 \nc 2 5\n", "row 3: 2 cells under a header of 3"),
        ("name,mos\nbox,1.5\ngauss,2.5\nmedian,4.2\n", "row 4: 'median' is not the median"),
        ("name;mos\nbox;1,5\nmean;2,5\nmedian;4,2\n", "row 3: 'mean' is not the mean"),
        ("name,mos\n,3\n", "row 2: the stimulus has no name"),
        ("name,Mos,MOS\na,1,2\n", "two columns named"),
        ("a.ply,3.5\nb.ply,4\n", "no header"),
        ('name,mos\n"a,1\nb,2\n', "unclosed quotation mark"),
        ("name,mos,std\na,1,2\nb,1,2\nc,1", "row 4 ends early"),
        ("name,mos\ncafé,1\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("\n\n", "is empty"),
        (b"PK\x03\x04 cut", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", "an .xls"),
        ("ply\nformat ascii 1.0\n", "is a point cloud"),
        ('[{"stimulus": "a"', "not valid JSON"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        load_table(saved(tmp_path, content))


@pytest.mark.parametrize("scores", [[1] * 19 + [5], [2, 95], [3, 9, 30, 100], [90, 400, 950]])
def test_wide_scales_are_not_mistaken_for_faults(tmp_path, scores):
    text = "name,mos\n" + "".join(f"s{i},{mos}\n" for i, mos in enumerate(scores))
    assert load_table(saved(tmp_path, text)).mos.tolist() == scores


def test_a_synonym_does_not_displace_our_own_column(tmp_path):
    table = load_table(saved(tmp_path, "name,stimulus,ref,frsvr.std\nx,a,r,1\n"))
    assert list(table) == ["name", "stimulus", "reference", "frsvr.std"]


def test_a_first_row_of_familiar_words_is_not_the_header(tmp_path):
    table = parse_table(saved(tmp_path, "cloud,kind,q\nref,original,5\nb,noise,3\n"))
    assert table.columns["q"] == [5, 3]


def test_whole_numbers_without_a_heading_are_kept(tmp_path):
    table = parse_table(saved(tmp_path, ",name,,Unnamed: 0\n0,a,4,0\n1,b,5,1\n"))
    assert table.columns == {"stimulus": ["a", "b"], "column_3": [4, 5]}


@pytest.mark.parametrize("name", ["NA", "none", "(a)"])
def test_an_unrated_first_stimulus_is_no_row_of_units(tmp_path, name):
    table = parse_table(saved(tmp_path, f"name,mos\n{name},\nb,2\n"))
    assert table.columns["stimulus"] == [name, "b"]


def test_a_stimulus_may_be_called_max(tmp_path):
    table = parse_table(saved(tmp_path, "name,mos\nmin,1\nmax,5\nMean,3\nMax,5\n"))
    assert table.columns["stimulus"] == ["min", "max"]


def test_workbook_with_notes_an_offset_and_merged_cells(tmp_path):
    rows = [[], [None, "Results"], [None, "Source", "Name", "MOS"], [None, 7, "a", 1.5]]
    path = workbook(tmp_path, notes=[["Read me"]], data=[*rows, [None, None, "b", "2,5"]])
    book = openpyxl.load_workbook(path)
    book["data"].merge_cells("B4:B5")
    book["data"]["XFD1048576"].number_format = "0.0"
    book.save(path)
    expected = {"content": ["7", "7"], "stimulus": ["a", "b"], "mos": [1.5, 2.5]}
    assert parse_table(path).columns == expected


def test_workbook_refusals(tmp_path):
    header = ["name", "mos"]
    with pytest.raises(InputError, match="sheets 'train' and 'test'"):
        load_table(workbook(tmp_path, train=[header, ["a", 1]], test=[header, ["b", 2]]))
    with pytest.raises(InputError, match="B2 has no saved result"):
        load_table(workbook(tmp_path, data=[header, ["a", "=1+2"]]))
    with pytest.raises(InputError, match="row 2: mos is '2024-05-03"):
        load_table(workbook(tmp_path, data=[header, ["a", pd.Timestamp("2024-05-03")]]))


def test_a_workbook_that_merges_everything_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.merged_cells.add("A1:XFD1048576")
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="merges more than"):
        load_table(tmp_path / "table.xlsx")


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        load_table(saved(tmp_path, CLEAN))
    path = workbook(tmp_path, data=[["name"], ["a" * 30_000]])
    monkeypatch.setattr(grids, "MAX_TABLE_BYTES", 20_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load_table(path)
    with pytest.raises(InputError, match="the limit for a table"):
        load_table(saved(tmp_path, CLEAN * 1000))


@given(st.data())
def test_damaged_text_is_read_or_refused(tmp_path, data):
    text = data.draw(st.sampled_from([form for form in FORMS.values() if isinstance(form, str)]))
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    damaged = text[:start] + data.draw(st.text(",;\t\"'\n\r .e-19a[{", max_size=6)) + text[end:]
    with contextlib.suppress(InputError):
        assert load_table(saved(tmp_path, damaged)).columns.is_unique


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("scores/basics/basics_pcqm_predictions.csv", 1500),
        ("scores/irpc/MOS Scores.xlsx", 54),
        ("features/m-pccd.pointpca_plus_reverse.csv", 232),
    ],
)
def test_real_tables(real_data, name, rows):
    table = load_table(real_data / name)
    assert table.stimulus.nunique() == rows
    assert table.dtypes.iloc[-1] == "float64"
