import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeRegressor

from pcqa_dist import Evaluation, InputError, evaluate, train
from pcqa_dist.cli import main
from pcqa_dist.databases import read_scores
from pcqa_dist.evaluation.opinions import Opinions
from pcqa_dist.evaluation.pairs import label_pairs
from tests.support.studies import synthetic_study

OWN = ["sharp:higher", "blunt:lower"]


@pytest.fixture
def study():
    return synthetic_study()


def with_official_split(table):
    return table.assign(split=np.where(table["content"].str[-1] < "4", "Training", "Test"))


def command(*arguments):
    run = CliRunner().invoke(main, ["evaluate", *map(str, arguments), "--format", "json"])
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)


def srocc(table, column):
    return stats.spearmanr(table[column], table["mos"]).statistic


def test_by_default_ready_made_scores_are_judged_on_all_stimuli(study, tmp_path):
    study.to_csv(tmp_path / "mine.csv", index=False)
    [row] = command(tmp_path / "mine.csv")
    assert (row["database"], row["metric"], row["n"]) == ("mine", "predicted_mos", 90)
    assert row["srocc_low"] < row["srocc"] == pytest.approx(srocc(study, "predicted_mos"))


def test_by_default_features_are_trained_on_content_splits(tmp_path):
    table = synthetic_study(contents=4).drop(columns="predicted_mos")
    table.to_csv(tmp_path / "mine.csv", index=False)
    [row] = command(tmp_path / "mine.csv", "--splits", 2)
    assert (row["metric"], row["splits"], row["n"]) == ("best(toy)", 2, 15)
    assert row["srocc"] > 0.85


def test_directions_are_declared_and_signs_are_kept(study):
    right, wrong = (evaluate(study, columns={"blunt": way}).summary for way in ("lower", "higher"))
    assert right["srocc"][0] == -wrong["srocc"][0] == pytest.approx(-srocc(study, "blunt"))
    known = study.rename(columns={"blunt": "pointpca_plus.g_pB2pA"})
    assert evaluate(known, columns="pointpca_plus").summary["srocc"][0] == right["srocc"][0]


def test_figures_depend_on_neither_row_order_nor_workers(study):
    options = {"recipes": ExtraTreeRegressor(), "columns": OWN, "splits": 3}
    one = evaluate(study, workers=1, **options)
    other = evaluate(study.sample(frac=1, random_state=0), workers=2, **options)
    pd.testing.assert_frame_equal(one.per_split, other.per_split, check_exact=True)


def test_splits_run_on_a_cluster_of_processes(study, cluster):
    options = {"recipes": Ridge(), "splits": 2}
    remote = evaluate(study, client=cluster, **options)
    pd.testing.assert_frame_equal(remote.per_split, evaluate(study, **options).per_split)


def test_metrics_are_compared_on_common_stimuli(study):
    study.loc[:4, "sharp"], study.loc[20:, "bpp"], study.loc[89, "mos"] = np.inf, np.inf, np.nan
    columns = [*OWN, "bpp:higher"]
    summary = evaluate(study, columns=columns, bootstrap=0).summary
    assert [*summary["n"]] == [84, 84, 20]
    assert "own stimuli" in summary["note"][2]
    assert [*evaluate(study, columns=columns, common=False).summary["n"]] == [84, 89, 20]


def test_groups_use_the_mapping_of_all_stimuli_unless_refitted(study):
    result = evaluate(study, by=["distortion", "content"], bootstrap=0)
    assert [*result.summary["group"][:5]] == ["all", "octree", "trisoup", "video", "c0"]
    video = result.predictions.query("distortion == 'video'")
    rmse = np.sqrt(((video["mapped"] - video["mos"]) ** 2).mean())
    assert result.summary["rmse"][3] == pytest.approx(rmse)
    assert result.summary["srocc"][3] == pytest.approx(srocc(video, "score"))
    assert evaluate(study, by="distortion", refit=True, bootstrap=0).summary["rmse"][3] < rmse


def test_within_equals_a_plain_loop_over_its_saved_splits(study, tmp_path):
    options = {"recipes": {"ridge": Ridge()}, "features": "toy", "by": "distortion"}
    result = evaluate(study, splits=4, seed=5, output=tmp_path, **options)
    figures = []
    for split in json.loads((tmp_path / "evaluation.json").read_text())["splits"]:
        train, test = (study[study["content"].isin(split[side])] for side in ("train", "test"))
        assert (len(train), len(test)) == (75, 15)
        fitted = Ridge().fit(train.filter(like="toy"), train["mos"])
        figures.append(srocc(test.assign(x=fitted.predict(test.filter(like="toy"))), "x"))
    row = result.summary.iloc[0]
    assert (row["metric"], row["group"], row["splits"]) == ("ridge(toy)", "all", 4)
    assert [row["srocc"], row["srocc_std"]] == pytest.approx(
        [np.mean(figures), np.std(figures, ddof=1)]
    )
    pd.testing.assert_frame_equal(Evaluation.load(tmp_path).summary, result.summary)
    assert evaluate(study, splits=tmp_path, **options).splits == result.splits
    with pytest.raises(InputError, match="--overwrite"):
        evaluate(study, output=tmp_path)


def test_a_search_is_tuned_by_content_inside_each_split(study):
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 1e6]}, cv=GroupKFold(2))
    assert evaluate(study, recipes=search, splits=1).summary["srocc"][0] > 0.85
    assert not hasattr(search, "best_params_")


@pytest.mark.parametrize("protocol", ["overall", "within", "cross", "challenge"])
def test_shuffled_mos_gives_chance_level(protocol):
    """One nearest neighbour recalls any row that it has seen, so a leak would show at once."""
    tables = [synthetic_study(10, 10, seed, prefix) for seed, prefix in enumerate("ab")]
    random = np.random.default_rng(0)
    shuffled = [table.assign(mos=random.permutation(table["mos"])) for table in tables]
    options = {"recipes": KNeighborsRegressor(1), "splits": 10, "bootstrap": 0}
    figures = []
    for given in (tables, shuffled):
        given = [*map(with_official_split, given if protocol == "cross" else given[:1])]
        figures.append(evaluate(given, protocol=protocol, **options).summary["srocc"][: len(given)])
    assert figures[0].min() > 0.85
    assert figures[1].abs().max() < 0.17  # three standard errors, on 300 stimuli


def test_shuffled_mos_leaves_no_feature_important_and_no_recipe_better():
    table = synthetic_study(10, 10)
    table["mos"] = np.random.default_rng(0).permutation(table["mos"])
    options = {"recipes": KNeighborsRegressor(1), "splits": 5}
    ranks = evaluate(table, protocol="importance", **options).summary.query("group == 'all'")
    # A leak would give twice the variance; chance has a standard error of about 0.17 times it.
    assert ranks["importance"].abs().max() < 0.5 * table["mos"].var()
    matrix = evaluate(table, protocol="significance", columns="toy.c:higher", **options).summary
    assert [*matrix["toy.c"]] == ["-", "-"]


def test_cross_keeps_shared_contents_out_of_training(study):
    other = synthetic_study(seed=1, prefix="d").eval("mos = 20 * mos")
    other["content"] = other["content"].replace("d0", "C0_vox10")
    options = {"protocol": "cross", "recipes": Ridge(), "columns": "sharp:higher", "bootstrap": 0}
    result = evaluate({"one": study, "two": other}, **options)
    pairs = result.summary[["trained_on", "database"]].to_numpy().tolist()
    assert pairs == [["", "one"], ["two", "one"], ["", "two"], ["one", "two"]]
    assert result.splits[1]["train"] == ["c1", "c2", "c3", "c4", "c5"]
    assert result.summary["note"][3] == "trained without the shared contents c0"
    overlapping = evaluate({"one": study, "two": other}, allow_overlap=True, **options)
    assert len(overlapping.splits[1]["train"]) == 6


def test_tables_of_the_same_stimuli_are_joined_and_others_stay_apart(study):
    parts = [study.drop(columns="sharp"), study[["stimulus", "sharp"]][::-1]]
    summary = evaluate([*parts, synthetic_study(prefix="d")], columns=OWN, bootstrap=0).summary
    assert [*summary["database"]] == ["table 1", "table 1", "table 3", "table 3"]
    assert summary["srocc"][0] == pytest.approx(srocc(study, "sharp"))
    same_names = evaluate([study, synthetic_study(seed=1)], bootstrap=0).summary
    assert [*same_names["database"]] == ["table 1", "table 2"]


def test_significance_and_importance_find_what_was_planted(study):
    matrix = evaluate(study, protocol="significance", columns=OWN).summary
    assert matrix[["sharp", "blunt"]].to_numpy().tolist() == [["-", "1"], ["0", "-"]]
    ranks = evaluate(study, protocol="importance", recipes=Ridge(), splits=3).summary
    assert [*ranks.query("rank == 1")["feature"]] == ["toy.a"] * 4
    assert ranks.query("feature == 'toy.c'")["importance"].abs().max() < 0.02


def test_a_model_is_not_tested_on_contents_that_it_has_seen(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PCQA_MODELS", str(tmp_path))
    study["predicted_mos"] = train(study[:45], name="mine").predict(study)
    study["predicted_mos.model"] = "mine@1"
    study.loc[0, ["predicted_mos", "predicted_mos.model"]] = None  # a pair that failed
    for options in ({"models": "mine"}, {}):
        row = evaluate(study, bootstrap=0, **options).summary.iloc[0]
        assert (row["n"], row["srocc"]) == (45, pytest.approx(srocc(study[45:], "predicted_mos")))
    with pytest.raises(InputError, match="trained on every content"):
        evaluate(study[:45], models="mine")
    fitted, fair = evaluate(study[:45], splits=1).summary.to_dict("records")
    assert fitted["note"].startswith("NOT HELD OUT")
    assert fair["metric"] == "best(toy)"


def test_the_challenge_trains_on_its_training_split(study):
    result = evaluate(with_official_split(study), protocol="challenge", recipes=Ridge())
    broad, high, intra = result.summary.to_dict("records")
    assert (result.splits[0]["train"][-1], result.splits[0]["test"]) == ("c3", ["c4", "c5"])
    assert (broad["n"], broad["different_pairs"] + broad["similar_pairs"]) == (30, 435)
    assert high["n"] == (study["mos"][60:] >= 3.5).sum()
    assert (intra["rule"], intra["different_pairs"] + intra["similar_pairs"]) == ("tukey", 210)
    assert broad["plcc"] == pytest.approx(result.predictions[["score", "mos"]].corr().iloc[0, 1])


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: t.drop(columns="mos"), {}, "--scores"),
        (lambda t: t[["stimulus", "mos", "sharp"]], {}, "--column 'sharp:higher'"),
        (lambda t: t, {"columns": "blunt"}, "say which way 'blunt' points"),
        (lambda t: t, {"columns": "shrap:higher"}, "did you mean 'sharp'"),
        (lambda t: t, {"features": "mos", "recipes": Ridge()}, "is no feature"),
        (lambda t: t, {"by": "rate"}, "no column is named 'rate'"),
        (lambda t: t, {"protocol": "cross", "recipes": Ridge()}, "needs two databases"),
        (lambda t: t, {"recipes": Ridge}, "not an estimator"),
        (lambda t: t, {"splits": "many"}, "give a number"),
        (lambda t: t.drop(columns="content"), {"recipes": Ridge()}, "'content' column"),
        (lambda t: t[:15], {"recipes": Ridge()}, "at least 2 contents"),
        (lambda t: t.assign(split="train"), {"protocol": "challenge"}, "only in train"),
        (
            lambda t: t.assign(split=["train", "test"] * 45),
            {"protocol": "challenge", "recipes": Ridge()},
            "trained and tested on the contents",
        ),
    ],
)
def test_unusable_requests_say_what_to_do(study, spoil, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(spoil(study), **options)


@pytest.mark.parametrize(
    ("rule", "similar", "unlike", "auc", "cc"),
    [
        ("padded-tukey", 993, 0, 0.805799, 0.951315),
        ("tukey", 1036, 43, 0.808684, 0.952982),
        ("z", 556, 437, 0.769252, 0.923561),
    ],
)
def test_pcqm_on_the_basics_test_set(real_data, rule, similar, unlike, auc, cc):
    folder = real_data / "scores/basics"
    votes = folder / "BASICS_testset_indv_scores.csv"
    broad, high, intra = command(
        *(folder / "basics_pcqm_predictions.csv", "-c", "predictions:lower", "--scores", votes),
        *("--protocol", "challenge", "--bootstrap", 0),
        *(("--mapping", "logistic4", "--pair-rule", rule) if unlike else ()),
    )
    assert (broad["n"], high["n"], intra["rule"]) == (296, 176, rule)
    figures = [broad["srocc"], broad["plcc"], high["srocc"], intra["ds_auc"], intra["bw_cc"]]
    plcc = 0.782803 if unlike else 0.757378
    assert figures == pytest.approx([0.712585, plcc, 0.214329, auc, cc], abs=5e-7)
    assert not unlike or high["plcc"] == pytest.approx(0.23468, abs=5e-6)
    assert intra["similar_pairs"] == similar

    scores = read_scores(votes)
    pairs = label_pairs(Opinions.of(scores), scores["content"].to_numpy(), rule)
    names = scores["stimulus"].to_numpy()
    ours = pd.Series(pairs.labels, [names[pairs.first], names[pairs.second]])
    theirs = pd.read_csv(folder / "intraSRC_signf.csv", index_col=["group1", "group2"])["signf"]
    assert len(ours) == len(theirs) == 2780
    assert (ours[theirs.index].to_numpy() != theirs.to_numpy()).sum() == unlike
