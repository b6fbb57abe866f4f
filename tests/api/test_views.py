import json

import numpy as np
from click.testing import CliRunner
from PIL import Image

import pcqa_dist
from pcqa_dist.cli import main


def test_saved_views_are_the_rendered_ones_and_are_not_replaced_unasked(golden, tmp_path):
    pair = [str(golden / "projection" / name) for name in ("ref.ply", "dist.ply")]
    command = ["views", *pair, "-o", str(tmp_path / "views"), "--format", "json"]
    rows = json.loads(CliRunner().invoke(main, command).stdout)
    views = pcqa_dist.render_views(*pair)
    pictures = [np.array(Image.open(row["file"])) for row in rows]
    np.testing.assert_array_equal(pictures, np.vstack([views["reference"], views["distorted"]]))
    assert [row["dropped"] for row in rows[12:]] == views["dropped"].values.tolist()

    refused = CliRunner().invoke(main, command)
    assert refused.exit_code == 2
    assert "already has views" in refused.stderr
    assert CliRunner().invoke(main, [*command, "--overwrite", "--grey"]).exit_code == 0
    assert Image.open(rows[0]["file"]).mode == "L"
    pcqa_dist.save_views(pair[0], None, tmp_path / "views", overwrite=True)
    assert not list((tmp_path / "views").glob("distorted-*"))


def test_grey_views_are_the_luma_of_the_coloured_ones(golden):
    cloud = golden / "projection/ref.ply"
    coloured, grey = (pcqa_dist.render_views(cloud, grey=grey) for grey in (False, True))
    assert list(grey) == ["reference"]
    luma = (coloured["reference"].values @ [298936, 587043, 114021] + 500_000) // 10**6
    np.testing.assert_array_equal(grey["reference"], luma)
