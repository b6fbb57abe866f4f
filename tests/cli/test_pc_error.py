import numpy as np
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist import Cloud
from pcqa_dist.cli import main


@pytest.fixture
def run(golden, monkeypatch):
    monkeypatch.chdir(golden / "point-metrics")

    def run(*flags, a="ref.ply", b="dist.ply", status=0):
        arguments = ["pc-error", "-a", a, "-b", b, "--nbThreads=1", *flags]
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == status, result.output
        return result

    return run


def lines(text):
    """From the peak on, what precedes each line's colon, and the numbers after it."""
    shown = text[text.index("Peak distance") : text.index("Job done!")].splitlines()
    parts = (line.partition(": ") for line in shown if ": " in line or line[:1].isdigit())
    return {label: [float(n) for n in numbers.split(",") if n] for label, _, numbers in parts}


def test_prints_the_lines_of_pc_error(run, golden):
    expected = lines((golden / "point-metrics" / "pc_error_stdout.txt").read_text())
    text = run("--inputNorm=ref.ply", "-d", "1", "--color=1", "-r", "127").stdout
    assert list(lines(text)) == list(expected)
    for label, numbers in lines(text).items():
        assert numbers == pytest.approx(expected[label], 1e-6), label
    assert "   mseF,PSNR (p2point): 50.5204496\n" in text
    assert text.splitlines()[-1].startswith("Job done!")


def test_by_default_gives_mean_geometric_errors_at_the_peak_of_the_spacing(run):
    found = lines(run().stdout)
    assert found["Peak distance for PSNR"] == [1]
    assert [label[:6] for label in found if label[0] == " "] == ["   mse"] * 12


def test_a_single_pass_has_one_block(run):
    whole, single = lines(run("-c", "1").stdout), lines(run("-c", "1", "-s", "1").stdout)
    assert list(single.items()) == list(whole.items())[:13]


def test_numbered_flags_choose_the_metrics_options(run):
    flags = "--dropdups=0", "--neighborsProc=3", "--averageNormals=0", "--mseSpace=8", "--color"
    found = lines(run(*flags).stdout)
    metric = "mpeg:duplicates=keep,tied_colour=closest,average_normals=0,colour_space=ycgco"
    row = pcqa_dist.score("ref.ply", "dist.ply", metrics=metric, workers=1)
    assert found["   c[1],PSNR2         "] == pytest.approx(row["mpeg.ycgco_co_psnr_ba"], 1e-8)
    assert found["   mse1      (p2plane)"] == pytest.approx(row["mpeg.d2_mse_ab"], 1e-8)
    assert next(n for label, n in found.items() if "sizes" in label)[:2] == [14673, 11821]


def test_normals_may_come_from_another_file_in_any_order(run, tmp_path):
    cloud = pcqa_dist.read_cloud("ref.ply")
    bare, normals = tmp_path / "bare.ply", tmp_path / "normals.ply"
    pcqa_dist.write_ply(bare, Cloud(cloud.xyz))
    assert "p2plane" not in run(a=bare).stdout
    for rows in (slice(None), slice(None, None, -1)):
        pcqa_dist.write_ply(normals, Cloud(cloud.xyz[rows], normals=cloud.normals[rows]))
        assert lines(run("-n", normals, a=bare).stdout) == lines(run().stdout)
    assert "not have the positions of" in run("-n", "dist.ply", a=bare, status=2).stderr
    assert "no usable normals" in run("-n", bare, status=2).stderr


def test_reflectance_and_missing_colour(run, tmp_path):
    files = {"a": tmp_path / "a.ply", "b": tmp_path / "b.ply"}
    for file, levels in zip(files.values(), ([0, 5, 9], [0, 5, 12]), strict=True):
        pcqa_dist.write_ply(file, Cloud(np.eye(3), reflectance=levels))
    result = run("-l", "1", "-c", "1", "-d", "1", **files)
    assert "no colour" in result.stderr
    assert "c[0]" not in result.stdout
    assert "   mseF,PSNR (p2point): inf\n" in result.stdout
    assert result.stdout.splitlines()[-5:-1] == [
        "   r,       F         : 3",
        f"   r,PSNR   F         : {10 * np.log10(65535**2 / 3):.9g}",
        " h.r,       F         : 9",
        f" h.r,PSNR   F         : {10 * np.log10(65535**2 / 9):.9g}",
    ]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--dropdups=3", "dropdups=3"),
        ("--mseSpace=2", "mseSpace=2"),
        ("--resolution=-1", "resolution=-1"),
        ("--resolution=nan", "resolution=nan"),
        ("--fileB=missing.ply", "missing.ply"),
    ],
)
def test_refuses_bad_input(run, flag, cause):
    result = run(flag, status=2)
    assert cause in result.stderr
    assert not result.stdout
