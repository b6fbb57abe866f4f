"""Ratings and labels as people type them."""

import pandas as pd
import pytest

import pcqa_dist
from pcqa_dist.evaluation.splits import source_key
from pcqa_dist.evaluation.study import Database

PANEL = pd.DataFrame({"name": ["a", "b"], "Anna": [1, 4], "Ben": [2, 5], "Max": [6, 3]})


def plain_mos(table):
    return pcqa_dist.mos(table, z_scores=False, screening="none").stimuli["mos"].tolist()


def test_statistics_beside_the_ratings_are_no_subjects():
    assert plain_mos(PANEL) == [3, 4]
    assert plain_mos(PANEL.assign(Mean=[3, 4], Variance=[7, 1])) == [3, 4]
    assert plain_mos(PANEL.assign(Min=[1, 3])) == [3, 4]
    assert plain_mos(PANEL.assign(SD=[2.6, 1])) == [3, 4]
    assert plain_mos(PANEL.assign(Max=[2, 5], Min=[1, 4])) == [1.5, 4.5]


@pytest.mark.parametrize("heading", ["SD", "N", "median"])
def test_ratings_under_the_heading_of_a_statistic_are_not_dropped(heading):
    with pytest.raises(pcqa_dist.InputError, match="rename it if it holds ratings"):
        plain_mos(PANEL.assign(**{heading: [5, 1]}))


def test_numbers_without_a_heading_are_refused():
    with pytest.raises(pcqa_dist.InputError, match="column 5 has no heading"):
        plain_mos(PANEL.assign(column_5=[3, 4]))


def test_the_spellings_of_a_content_stay_on_one_side_of_a_split():
    table = pd.DataFrame({"content": ["Loot", "loot", "loot.ply", "bag"], "mos": [1, 2, 3, 4]})
    assert Database("typed", table, []).among(["Loot"]).tolist() == [True, True, True, False]


def test_a_folders_name_does_not_merge_contents():
    assert source_key("set_vox10/loot") != source_key("set_vox10/soldier")
