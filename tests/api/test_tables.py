import math

import numpy as np
import pandas as pd
import pytest

from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.api.tables import join_tables, load_table
from pcqa_dist.errors import InputError
from pcqa_dist.metrics.registry import metric_class


def frame(names, **columns):
    return pd.DataFrame({"stimulus": names, **columns})


def test_join_is_by_name_whatever_its_spelling():
    ours = frame(["a", "b", "ULB Unicorn_3", "bag_pqs_1_qs_16_rounded"], x=[1, 2, 3, 4])
    names = ["bag_pqs_1_qs_16.ply'", "UBL_unicorn_3.ply", "dist\\B.PLY", "a.ply"]
    joined = join_tables([ours, frame(names, y=[4, 3, 2, 1])])
    pd.testing.assert_frame_equal(joined, ours.assign(y=ours.x))


def test_names_in_other_folders_are_other_stimuli():
    joined = join_tables([frame(["gpcc/r1"], x=[1]), frame(["vpcc/r1"], x=[2])])
    assert joined.stimulus.tolist() == ["gpcc/r1", "vpcc/r1"]


def test_separate_runs_stack():
    joined = join_tables([frame(["a"], x=[1.0]), frame(["b"], x=[np.nan], error=["cut short"])])
    expected = frame(["a", "b"], x=[1.0, np.nan], error=["", "cut short"])
    pd.testing.assert_frame_equal(joined, expected)


def test_disagreement_is_an_error_but_rounding_is_not():
    first = frame(["a"], mos=[8.167091836734695], reference=["/here/r.ply"])
    assert len(join_tables([first, frame(["a"], mos=[8.167091837], reference=["C:\\r.ply"])])) == 1
    with pytest.raises(InputError, match=r"mos of 'a' is 8\.2, but 8\.167"):
        join_tables([first, frame(["a"], mos=[8.2])])
    with pytest.raises(InputError, match="no stimulus column"):
        join_tables([first, pd.DataFrame({"x": [1]})])


def test_dataset_round_trip():
    rows = [
        {"stimulus": "007", "content": "NA", "m.score": math.inf, "m.k": 81, "m.on": True},
        {"stimulus": "1e3", "content": None, "m.score": None, "m.k": 81, "m.on": False},
    ]
    dataset = to_dataset(rows)
    assert dataset.sel(stimulus="007")["m.score"] == math.inf
    assert dataset.stimulus.dtype == dataset.content.dtype == object
    pd.testing.assert_frame_equal(load_table(dataset), pd.DataFrame(rows))


def test_metric_columns_regain_their_case_and_must_hold_numbers():
    table = load_table(frame(["a"], **{"PointPCA_Plus.T_mu_Y": ["0.5"], "Own.Score": ["x"]}))
    assert table.iloc[0].to_dict() == {
        "stimulus": "a",
        "pointpca_plus.t_mu_y": 0.5,
        "Own.Score": "x",
    }
    with pytest.raises(InputError, match=r"row 2: k9\.t_mu_y is '#REF!'"):
        load_table(frame(["a", "b"], **{"k9.t_mu_y": [1, "#REF!"], "k9.metric": "pointpca_plus"}))


@pytest.mark.parametrize("spelling", [str, str.upper, lambda name: name.replace("_", " ").title()])
def test_every_feature_keeps_the_name_that_its_metric_declares(spelling):
    names = [f"pointpca_plus.{value.name}" for value in metric_class("pointpca_plus").values]
    assert "pointpca_plus.g_pB2pA" in names
    table = load_table(frame(["a"], **{spelling(name): [0.5] for name in names}))
    assert list(table) == ["stimulus", *names]


def test_a_folder_that_is_no_store(tmp_path):
    with pytest.raises(InputError, match="not a store"):
        load_table(tmp_path)
