"""From a folder to the evaluation's tables, on synthetic clouds that are as bad as their MOS."""

import shutil

import numpy as np
import pytest

import pcqa_dist
from pcqa_dist.databases import load_database
from pcqa_dist.databases.known import BASICS, MPCCD, SJTU, WPC
from pcqa_dist.io.export import write_rows
from pcqa_dist.models.registry import FOLDER_VARIABLE
from pcqa_dist.synthetic.surfaces import textured_surface
from tests.support.databases import lay_out


def fill(root, database):
    """Replace the folder's empty files by clouds whose noise grows as their MOS falls."""
    random, references = np.random.default_rng(0), {}
    low, high = database.scale
    for row in load_database(root):
        if row["reference"] not in references:
            references[row["reference"]] = textured_surface(100, len(references), voxelised=False)
            pcqa_dist.write_ply(row["reference"], references[row["reference"]])
        cloud, harm = references[row["reference"]], (high - row["mos"]) / (high - low)
        xyz = cloud.xyz + random.normal(scale=0.5 * harm, size=cloud.xyz.shape)
        rgb = cloud.rgb + random.normal(scale=40 * harm, size=cloud.rgb.shape)
        pcqa_dist.write_ply(
            row["distorted"], pcqa_dist.Cloud(xyz, rgb.clip(0, 255).astype("uint8"))
        )


@pytest.fixture
def three_commands(tmp_path, cluster, monkeypatch):
    """Run, train and evaluate. Gives the results, and the challenge's table by track."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "models"))

    def three_commands(database):
        fill(tmp_path, database)
        store = tmp_path / "store.zarr"
        results = pcqa_dist.run(tmp_path, store, metrics=["pointpca_plus"], client=cluster)
        assert "error" not in results
        pcqa_dist.train(store, "stand-in", "paper", eliminate=False, folds=0, client=cluster)
        evaluation = pcqa_dist.evaluate(
            store, protocol="challenge", models="stand-in", bootstrap=0, client=cluster
        )
        return results, evaluation.summary.set_index("track")

    return three_commands


def test_all_of_basics_with_its_real_scores(tmp_path, real_data, three_commands):
    lay_out(tmp_path, BASICS)
    shutil.copytree(real_data / "scores/basics", tmp_path / "scores")
    results, tracks = three_commands(BASICS)
    assert results.mos.count() == 1494
    assert tracks.n["broad range"] == 296
    assert tracks.srocc["broad range"] > 0.9  # a clouds-to-scores mix-up would give about 0
    # As in the organisers' list of pairs, which takes the single ratings to reproduce.
    pairs = tracks.loc["intra-reference", ["different_pairs", "similar_pairs"]]
    assert pairs.tolist() == [1787, 993]


@pytest.mark.parametrize("database", [BASICS, WPC, SJTU, MPCCD], ids=lambda known: known.name)
def test_each_layout_in_small(tmp_path, three_commands, database):
    contents = database.contents[:8]
    stimuli = [labels for labels in database.stimuli.values() if labels["content"] in contents]
    stimuli = stimuli[:: len(stimuli) // 40]
    lay_out(tmp_path, database, stimuli)
    scores = np.random.default_rng(0).uniform(*database.scale, len(stimuli))
    rows = [
        {
            "name": f"{labels['stimulus']}.ply",
            "MOS": mos,
            "CI": 0.05 * database.scale[1],
            "Split": labels.get("split", "test" if labels["content"] in contents[:3] else "train"),
        }
        for labels, mos in zip(stimuli, scores, strict=True)
    ]
    write_rows(rows, tmp_path / "scores.xlsx")
    results, tracks = three_commands(database)
    assert results.mos.values.tolist() == scores.tolist()
    assert tracks.n["broad range"] == sum(row["Split"] == "test" for row in rows)
    assert tracks.srocc["broad range"] > 0.7
