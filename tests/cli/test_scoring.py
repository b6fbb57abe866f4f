import io
import json
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist.cli import main
from tests.support import clouds, runs


def pcqa(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    runs.write_database(tmp_path, 1, 2)
    monkeypatch.chdir(tmp_path)


def test_the_default_set_is_a_short_table():
    result = pcqa("score", "c0.ply", "c0_v0.ply", "c0_v1.ply")
    assert result.exit_code == 0
    for name in ("predicted_mos", "d1_psnr", "d2_psnr", "y_psnr", "yuv_psnr", "peak", "c0_v1"):
        assert name in result.stdout
    assert len(result.stdout.splitlines()) < 12


def test_json_is_a_list_of_flat_objects():
    (row,) = json.loads(pcqa("score", "c0.ply", "c0.ply", "--format", "json").stdout)
    assert (row["stimulus"], row["reference"], row["distorted"]) == ("c0", "c0.ply", "c0.ply")
    assert (row["mpeg.d1_psnr"], row["pointpca_plus.k"]) == ("inf", 81)
    assert row["predicted_mos"] >= 4.8


def test_metrics_alone_and_a_sweep():
    args = "-m", "pointpca_plus:k=9", "-m", "pointpca_plus:k=25,as=wide", "--format", "json"
    (row,) = json.loads(pcqa("score", "c0.ply", "c0_v0.ply", *args).stdout)
    assert {name.partition(".")[0] for name in row if "." in name} == {"pointpca_plus", "wide"}
    assert (row["wide.k"], row["wide.metric"]) == (25, "pointpca_plus")
    assert row["wide.t_var_y"] != row["pointpca_plus.t_var_y"]


def test_without_colour_the_default_set_gives_geometry_and_says_why():
    pcqa_dist.write_ply("grey.ply", pcqa_dist.Cloud(clouds.noisy(clouds.surface(1500)).xyz))
    result = pcqa("score", "c0.ply", "grey.ply")
    assert result.exit_code == 0
    assert "d1_psnr" in result.stdout
    assert "predicted_mos" not in result.stdout
    assert "no colour" in result.stderr


def ascii_ply(*rows):
    names = [f"float {axis}" for axis in "xyz"] + [f"uchar {c}" for c in ("red", "green", "blue")]
    header = ["ply", "format ascii 1.0", f"element vertex {len(rows)}"]
    return "\n".join([*header, *(f"property {name}" for name in names), "end_header", *rows, ""])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "empty"),
        (ascii_ply(*["1 2 3 4 5 6"] * 9)[:-24], "9"),
        (ascii_ply("1 nan 3 4 5 6"), "NaN"),
        (ascii_ply("1 inf 3 4 5 6"), "infinite"),
        (ascii_ply("1 1e300 3 4 5 6"), "beyond"),
        (ascii_ply(*["1 2 3 4 5 6"] * 99), "1 distinct points"),
        (ascii_ply("1 2 3").replace("property uchar", "comment"), "no colour"),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.ply").write_text(content)
    result = pcqa("score", "c0.ply", "bad.ply", "-m", "pointpca_plus")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "bad.ply" in line
    assert cause in line


def test_too_few_points_for_the_default_set_is_bad_input_too():
    pcqa_dist.write_ply("few.ply", clouds.rows(clouds.surface(1500), slice(40)))
    result = pcqa("score", "c0.ply", "few.ply")
    assert result.exit_code == 2
    assert "at least 81" in result.stderr


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        ("-m pointpca_plsu", "did you mean pointpca_plus"),
        ("-m pointpca_plus:q=1", "options k"),
        ("-m pointpca_plus:k=many", "pcqa metrics"),
        ("-m pointpca_plus:k=99999", "from 2 to 1024"),
        ("-m pointpca_plus -m pointpca_plus:k=9", "as=other"),
        ("-m pointpca_plus:k=9 --model general", "81"),
        ("--maps", "--store"),
        ("--memory-limit 2", "such as 8GB"),
        ("--scheduler nowhere.json", "no such scheduler file"),
    ],
)
def test_bad_usage(args, remedy):
    result = pcqa("score", "c0.ply", "c0_v0.ply", *args.split())
    assert result.exit_code == 2
    assert remedy in result.stderr


def test_run_goes_on_past_a_failure_and_export_has_it_all(tmp_path):
    (tmp_path / "c0_v0.ply").write_text("")
    result = pcqa("run", "manifest.csv", "--store", "s", "-m", runs.METRIC)
    assert result.exit_code == 1
    assert "c0_v0.ply is empty" in result.stderr
    table = pandas.read_csv(io.StringIO(pcqa("export", "s").stdout))
    assert table["error"].notna().tolist() == [True, False]
    assert np.isfinite(table["pointpca_plus.t_mu_y"][1])


def test_metrics_lists_meaning_range_and_direction():
    rows = json.loads(pcqa("metrics", "--format", "json").stdout)
    assert len({row["metric"] for row in rows}) == 16
    assert all(row["meaning"] and row["range"] and row["direction"] for row in rows)


def test_help_imports_nothing_heavy():
    script = (
        "import sys, pcqa_dist.cli as c; c.main(['-h'], None, None, False); print(*sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "score" in output
    assert not {"numpy", "numba", "dask", "pandas"} & set(output.split())


def test_a_misspelt_verb_gets_a_suggestion():
    assert "'score'" in pcqa("scor").stderr


def test_an_interruption_is_not_the_status_of_a_finished_run(monkeypatch):
    monkeypatch.setattr("pcqa_dist.api.scoring.score_rows", Mock(side_effect=KeyboardInterrupt))
    assert pcqa("score", "c0.ply", "c0_v0.ply").exit_code == 130


def test_export_replaces_a_file_only_when_asked(tmp_path):
    pcqa("run", "manifest.csv", "--store", "s", "-m", runs.METRIC)
    before = (tmp_path / "manifest.csv").read_text()
    assert "--overwrite" in pcqa("export", "s", "-o", "manifest.csv").stderr
    assert (tmp_path / "manifest.csv").read_text() == before
    assert pcqa("export", "s", "-o", "manifest.csv", "--overwrite").exit_code == 0
    assert "pointpca_plus.k" in (tmp_path / "manifest.csv").read_text()
