import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist.cli import main
from pcqa_dist.databases.known import count_stimuli
from pcqa_dist.errors import InputError
from pcqa_dist.metrics.registry import parse_metrics
from pcqa_dist.models import registry
from tests.support.rated_tables import rated_table

LABEL = "pointpca_plus_reverse"
QUICK = {"folds": 0, "workers": 1}


def pcqa(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments])


def rows_of(*arguments):
    result = pcqa(*arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def with_settings(table, **settings):
    return table.assign(**{f"{LABEL}.{name}": value for name, value in settings.items()})


def as_published(name, **table):
    """A synthetic table under the names of a published database's stimuli."""
    database = count_stimuli([name])[0][1]
    labels = list(database.stimuli.values())[::20]
    rows = rated_table(len(labels), 1, **table).drop(columns=["stimulus", "content"])
    low, high = database.scale
    rows["mos"] = low + (high - low) * (rows["mos"] - 1) / 4
    return rows.assign(stimulus=[each["stimulus"] for each in labels])


def test_train_predict_export_and_import(tmp_path, monkeypatch):
    table, path, file = rated_table(), tmp_path / "table.csv", tmp_path / "mine.npz"
    table.loc[3, f"{LABEL}.g_var_x"] = np.nan
    table.to_csv(path, index=False)
    (figures,) = rows_of("train", path, "--name", "mine", "--folds", 2, "--workers", 1)
    assert figures["stimuli"] == 59
    assert figures["srocc"] > 0.9

    scores = [row["predicted_mos"] for row in rows_of("predict", path, "--model", "mine")]
    assert [number for number, score in enumerate(scores) if score is None] == [3]
    assert np.nanmax(np.abs(np.array(scores, dtype=float) - table["mos"])) < 0.3
    assert "1 of 60 rows" in pcqa("predict", path, "--model", "mine").stderr
    (record,) = rows_of("models", "show", "mine")
    assert (record["training.left_out"], record[f"{LABEL}.k"]) == (1, 81)

    assert pcqa("models", "export", "mine", file).exit_code == 0
    assert "already exists" in pcqa("models", "export", "general", file).stderr
    monkeypatch.setenv(registry.FOLDER_VARIABLE, str(tmp_path / "elsewhere"))
    assert "no model 'mine'" in pcqa("predict", path, "--model", "mine").stderr
    assert pcqa("models", "import", file).stdout == "mine@1\n"
    assert pcqa("models", "import", file).exit_code == 2
    assert [row["predicted_mos"] for row in rows_of("predict", path, "--model", "mine")] == scores
    assert rows_of("models")[-1]["name"] == rows_of("models", "list")[-1]["name"] == "mine"


def test_a_name_is_never_overwritten(model_folder):
    model = dataclasses.replace(pcqa_dist.load_model("frsvr-basics"), name="mine")
    registry.register(model)
    for name in ("mine", "MINE", "general"):
        with pytest.raises(InputError, match=r"already exists|shipped"):
            pcqa_dist.train(rated_table(), name, **QUICK)
    pcqa_dist.train(rated_table(), "mine", new_version=True, **QUICK)
    assert pcqa_dist.load_model("mine").metrics == [LABEL]
    assert pcqa_dist.load_model("mine@1").metrics == ["frsvr"]
    assert sorted(path.name for path in model_folder.iterdir()) == ["mine@1.npz", "mine@2.npz"]


@pytest.mark.parametrize("name", ["../up", "/root", "a/b", "a\\b", "", ".", "a@2", "a\n", "a.npz"])
def test_a_name_cannot_be_a_path(name, tmp_path):
    with pytest.raises(InputError, match="cannot name a model"):
        pcqa_dist.train(rated_table(), name)
    with pytest.raises(InputError, match="cannot name a model"):
        pcqa_dist.import_model(registry.SHIPPED / "frsvr-basics@1.npz", name)
    assert not list(tmp_path.iterdir())


def test_a_damaged_model_does_not_hide_the_others(model_folder):
    model_folder.mkdir()
    (model_folder / "broken@1.npz").write_text("no zip")
    errors = pcqa_dist.list_models().set_index("name")["error"]
    assert errors.dropna().index.tolist() == ["broken"]


@pytest.mark.parametrize(
    "settings", [{"k": 25}, {"version": 2}, {"metric": "pointpca_plus"}, {"k": [81] * 59 + [25]}]
)
def test_features_computed_otherwise_are_refused(settings):
    with pytest.raises(InputError, match=f"needs {LABEL}.{next(iter(settings))} = "):
        pcqa_dist.predict(with_settings(rated_table(), **settings), "general")


def test_defaults_and_sampling_are_accepted():
    stated = with_settings(rated_table(), k=[81.0, np.nan] * 30, version=1, sample=5000)
    scores = (pcqa_dist.predict(table)["predicted_mos"] for table in (stated, rated_table()))
    np.testing.assert_array_equal(*scores)


def test_a_model_keeps_the_options_of_its_features():
    table = rated_table(label="near").assign(**{"near.metric": "pointpca_plus", "near.k": 25})
    model = pcqa_dist.train(table, "near", **QUICK)
    assert model.metrics == ["pointpca_plus:k=25,as=near"]
    model.check_metrics(parse_metrics(model.metrics))
    with pytest.raises(InputError, match="= 25, not 81"):
        model.check_metrics(parse_metrics(["pointpca_plus:as=near"]))
    with pytest.raises(InputError, match="= 25, not 81"):
        model.predict(table.drop(columns="near.k"))
    with pytest.raises(InputError, match=r"rows differ in near\.k"):
        pcqa_dist.train(table.assign(**{"near.k": [25, 49] * 30}), "mixed", **QUICK)


def test_options_that_follow_the_cloud_are_not_binding():
    table = rated_table()[["stimulus", "content", "mos"]]
    settings = {"mpeg.peak": [511, 1023] * 30, "mpeg.normals": ["file", "estimated"] * 30}
    table = table.assign(**{"mpeg.d1_psnr": 15 * table["mos"]}, **settings)
    model = pcqa_dist.train(table, "psnr", **QUICK)
    assert (model.features, model.metrics) == (["mpeg.d1_psnr"], ["mpeg"])
    np.testing.assert_array_equal(model.predict(table), model.predict(table[model.features]))


def test_only_a_table_without_any_forward_feature_goes_unguarded(caplog):
    reverse = rated_table()
    with caplog.at_level("INFO", "pcqa_dist"):
        assert not pcqa_dist.predict(reverse)["predicted_mos.guarded"].any()
    assert "cannot see missing surface" in caplog.text
    forward = rated_table(label="pointpca_plus")
    assert pcqa_dist.predict([reverse, forward])["predicted_mos.guarded"].all()
    with pytest.raises(InputError, match=r"missing \(pointpca_plus\.t_mu_y\)"):
        pcqa_dist.predict([reverse, forward.drop(columns="pointpca_plus.t_mu_y")])
    with pytest.raises(InputError, match=f"-m {LABEL}"):
        pcqa_dist.predict(forward)
    with pytest.raises(InputError, match="NaN"):
        pcqa_dist.load_model("general").predict(reverse.assign(**{f"{LABEL}.t_mu_y": np.nan}))


def test_metrics_are_joined_by_name_and_only_the_training_split_is_used():
    table = as_published("p01_vpcc_r01")
    own = pd.DataFrame({"stimulus": table["stimulus"], "own.score": table["mos"] ** 2})
    model = pcqa_dist.train([table, own[::-1]], "joined", **QUICK)
    assert "own.score" in model.features
    assert "p03" in model.contents
    assert not {"p01", "p02"} & set(model.contents)
    assert model.scale == (1, 5)


def test_published_scales_are_mapped_and_unknown_ones_are_not_mixed():
    tables = [as_published("bag_level_7"), as_published("loot_0", seed=1)]
    model = pcqa_dist.train(tables, "pooled", **QUICK)
    assert model.scale == (1, 5)
    assert np.abs(model.predict(tables[0]) - (1 + tables[0]["mos"] / 25)).max() < 0.3
    with pytest.raises(InputError, match="scales seem to differ"):
        pcqa_dist.train([tables[0], rated_table()], "mixed", **QUICK)


def test_validation_holds_out_whole_contents():
    # Within a content the features give the MOS away; across contents they say nothing.
    random = np.random.default_rng(0)
    features, mos = random.normal(size=(2, 30)).repeat(4, axis=1)
    contents = [f"c{number // 4}" for number in range(120)]
    table = pd.DataFrame({"content": contents, "mos": mos, "own.x": features})
    model = pcqa_dist.train(table, "leak", "paper", folds=2, workers=1)
    assert model.validation[0]["srocc"] < 0.4
