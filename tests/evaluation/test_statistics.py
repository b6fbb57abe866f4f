import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.agreement import Sample, _resample, agreement, correlations
from pcqa_dist.evaluation.mapping import fit_curve
from pcqa_dist.evaluation.opinions import Opinions
from pcqa_dist.evaluation.pairs import (
    label_pairs,
    pair_statistics,
    possible_rules,
    studentised_range,
)
from pcqa_dist.evaluation.significance import critical_ratio, significance_matrix
from pcqa_dist.evaluation.splits import content_splits, fold_splits, source_key
from tests.support.logistic_oracle import mapped_scores
from tests.support.studies import synthetic_study

X = np.array([52, 61, 58, 70, 74, 74, 81, 86, 84, 91, 95, 98.0])
Y = np.array([1.2, 1.4, 1.6, 2.0, 2.9, 2.5, 3.4, 3.7, 4.1, 4.4, 4.7, 4.7])
STD = [0.4, 0.5, 0.6, 0.7, 0.8, 0.8, 0.8, 0.7, 0.7, 0.6, 0.5, 0.4]
OPINIONS = Opinions.of(pd.DataFrame({"mos": Y, "std": STD, "votes": 20}))
TWELVE = Sample(X, Y, OPINIONS.ci, np.zeros(12))


def six_places(expected):
    return pytest.approx(expected, abs=5e-7)


def pick(row, *names):
    return [row[name] for name in names]


def test_check_values_of_agreement():
    [plain] = agreement(TWELVE, mapping="none")
    assert pick(plain, "plcc", "srocc", "krocc") == six_places([0.979107, 0.982456, 0.923077])
    [mapped] = agreement(TWELVE)
    assert pick(mapped, "plcc", "rmse", "outlier_ratio") == six_places([0.989840, 0.176969, 0])
    [adjusted] = agreement(TWELVE, adjust_rmse=True)
    assert adjusted["rmse"] == pytest.approx(mapped["rmse"] * np.sqrt(12 / 8))


def test_check_values_of_pairs():
    names = ("different_pairs", "similar_pairs", "ds_auc", "bw_cc")
    z = pair_statistics(X, label_pairs(OPINIONS, np.zeros(12), "z"))
    assert pick(z, *names, "bw_auc") == six_places([60, 6, 0.922222, 0.983333, 0.999722])
    tukey = pair_statistics(X, label_pairs(OPINIONS, np.zeros(12), "tukey"))
    assert pick(tukey, *names) == six_places([50, 16, 0.921250, 1])


def test_the_studentised_range():
    assert studentised_range(0.95, 12, 228) == six_places(4.670301)
    for groups, freedom in ((2, 2), (20, 1240), (500, 9000)):
        quantile = studentised_range(0.99, groups, freedom)
        assert stats.studentized_range.cdf(quantile, groups, freedom) == pytest.approx(0.99, 1e-9)


def test_check_values_of_the_f_test():
    assert [critical_ratio(740), critical_ratio(740, tails=2)] == six_places([1.128728, 1.155240])
    residuals = np.sqrt([[1.0], [1.14], [2.0]]) * np.random.default_rng(0).normal(size=740)
    assert [*map("".join, significance_matrix(residuals))] == ["-11", "0-1", "00-"]
    assert [*map("".join, significance_matrix(residuals, tails=2))] == ["--1", "--1", "00-"]


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 3)), max_size=30))
def test_weighted_rank_correlations_equal_scipys_on_repeated_rows(rows):
    x, y, weights = np.array([(0, 1, 1), (1, 0, 2), *rows]).T
    repeated = np.repeat(x, weights), np.repeat(y, weights)
    expected = [stats.spearmanr(*repeated).statistic, stats.kendalltau(*repeated).statistic]
    assert correlations(x, y, weights[None] * 1.0)[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("parameters", [4, 5])
@pytest.mark.parametrize("column", ["sharp", "blunt"])
def test_the_fit_is_as_good_as_scipys_in_any_unit(column, parameters):
    table = synthetic_study()
    x, y = table[column].to_numpy(), table["mos"].to_numpy()
    error = np.std(y - mapped_scores(x, y, parameters))
    for scores in (x, 1e6 - 1e3 * x, 1e-9 * x):
        mapped = fit_curve(scores, y, f"logistic{parameters}")(scores)
        assert np.std(y - mapped) == pytest.approx(error, rel=1e-5)


def test_degenerate_fits_say_what_they_did():
    line = fit_curve(X[:4], Y[:4])
    assert line(X[:4]) == pytest.approx(np.polyval(np.polyfit(X[:4], Y[:4], 1), X[:4]))
    assert "line" in line.note
    assert fit_curve(X * 0, Y)(X) == pytest.approx(Y.mean())
    assert "not monotonic" in fit_curve(X, np.sin(X / 8), "logistic5").note
    two_valued = (X > 75) * 1.0
    assert fit_curve(two_valued, Y, "logistic5")(two_valued)[0] == pytest.approx(Y[:6].mean())


def test_an_undefined_statistic_is_nan_with_a_reason():
    [flat] = agreement(Sample(X * 0 + 0.1, Y, Y * np.nan, np.zeros(12)))
    assert np.isnan(pick(flat, "plcc", "srocc", "krocc", "outlier_ratio")).all()
    assert flat["note"] == "the scores do not vary; the outlier ratio needs ci, or std and votes"
    few, none = agreement(TWELVE, [np.arange(2), np.arange(0)], resamples=10)
    assert np.isnan([few["srocc"], none["rmse"]]).all()
    assert few["note"] == "correlations need 3 stimuli"
    assert "3 contents" in agreement(TWELVE, resamples=10)[0]["note"]


def test_intervals_equal_those_from_fitting_each_resample_afresh():
    table = synthetic_study(contents=10)
    x, y, contents = (table[name].to_numpy() for name in ("toy.a", "mos", "content"))
    sample = Sample(x, y, np.full(len(x), 0.3), contents)
    [fast] = agreement(sample, resamples=60, seed=3)
    [weights] = _resample(contents, 60, 3)
    assert (weights.reshape(60, 10, -1).std(axis=2) == 0).all()  # contents are drawn whole
    drawn = [np.repeat(np.arange(len(x)), row.astype(int)) for row in weights]
    slow = pd.DataFrame([agreement(sample[rows])[0] for rows in drawn])
    for name in ("plcc", "srocc", "krocc", "rmse"):
        expected = np.percentile(slow[name], [2.5, 97.5])
        assert pick(fast, f"{name}_low", f"{name}_high") == pytest.approx(expected, abs=1e-4)


def test_spreads_are_derived_from_one_another():
    from_ci = Opinions.of(pd.DataFrame({"mos": Y, "ci": OPINIONS.ci, "votes": 20}))
    assert from_ci.std == pytest.approx(STD)
    assert possible_rules(from_ci) == ["tukey", "z"]
    only_ci = Opinions.of(pd.DataFrame({"mos": Y, "ci": 0.392}))
    assert only_ci.error == pytest.approx(0.2)
    assert possible_rules(only_ci) == ["z"]
    padded = Opinions.of(pd.DataFrame({"mos": [3, 2], "ratings": ["1 2 3 4 5", "1 1 4"]}))
    assert padded.padded_mos == pytest.approx([3, 8 / 5])
    rescaled = Opinions.of(pd.DataFrame({"mos": [50, 25], "ratings": ["1 2 3 4 5", "1 1 4"]}))
    assert possible_rules(rescaled) == []


@pytest.mark.parametrize(("contents", "count", "tested"), [(8, 28, 2), (9, 36, 2), (20, 4845, 4)])
def test_all_splits_are_the_papers(contents, count, tested):
    splits = content_splits(map(str, range(contents)), None, seed=0)
    assert len(set(splits)) == count
    assert {(len(s.test), len({*s.train, *s.test})) for s in splits} == {(tested, contents)}


def test_sampled_splits_are_distinct_and_seeded():
    names = [f"c{number}" for number in range(45)]
    splits = content_splits(names, 200, seed=1)
    assert len(set(splits)) == 200
    assert splits == content_splits(reversed(names), 200, seed=1) != content_splits(names, 200, 2)
    assert sorted(name for fold in fold_splits(names, 0) for name in fold.test) == sorted(names)
    with pytest.raises(InputError, match="--splits 200"):
        content_splits(names, None, seed=0)


def test_a_content_is_recognised_across_databases():
    assert source_key("Romanoillamp") == source_key("romanoillamp_vox10") != source_key("loot")
