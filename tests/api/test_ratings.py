import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist import InputError
from pcqa_dist.cli import main
from pcqa_dist.databases import read_scores
from pcqa_dist.databases.matching import match_names

ANCHOR = [(0.1, 28.1), (0.25, 31.9), (0.7, 35.2), (1.9, 37.4)]
TEST = [(0.08, 28.6), (0.21, 32.3), (0.55, 35.3), (1.6, 38.0)]


@pytest.fixture
def panel():
    """Sixteen synthetic subjects, of whom the last is erratic."""
    i, u = np.mgrid[:12, :16]
    votes = 20 + 5 * i + (7 * u + 3 * i + u * i) % 11 + u % 4 + (u == 15) * 9 * (-1) ** i
    table = pd.DataFrame(votes.astype(float)).add_prefix("obs")
    return table.assign(stimulus=[f"s{number}" for number in range(12)])


def long_form(panel):
    return panel.melt("stimulus", var_name="subject", value_name="rating")


def curves(content="a", **codecs):
    return [
        {"stimulus": f"{content}{codec}{i}", "content": content, "codec": codec, "bpp": r, "q": q}
        for codec, points in codecs.items()
        for i, (r, q) in enumerate(points)
    ]


def test_check_values_of_ratings(panel):
    result = pcqa_dist.mos(panel)
    expected = [7.029642, 45.848595, 91.849520]
    assert [*result.stimuli["mos"][[0, 5, 11]]] == pytest.approx(expected, abs=5e-7)
    z = pcqa_dist.mos(panel, rescale="none").stimuli["mos"]
    assert [*z[[0, 5, 11]]] == pytest.approx([-1.470203, -0.112813, 1.495711], abs=5e-7)
    assert [*pcqa_dist.mos(panel, rescale="sigma").stimuli["mos"]] == pytest.approx(
        [*100 * (z + 3) / 6]
    )
    rejected = result.subjects.query("status != 'kept'")
    assert rejected[["subject", "above", "below"]].to_numpy().tolist() == [["obs15", 3, 3]]
    first = result.subjects.iloc[0]
    assert [first["plcc"], first["srocc"]] == pytest.approx([0.985602, 0.979021], abs=5e-7)


def test_every_layout_gives_the_same_mos(panel):
    expected = pcqa_dist.mos(panel).stimuli
    turned = panel.set_index("stimulus").T.rename_axis(index="Observer", columns=None)
    named = panel.rename(columns=lambda name: name.replace("obs", "viewer no. "))
    for layout in (long_form(panel), turned, named, panel.assign(bpp=0.5)):
        pd.testing.assert_frame_equal(pcqa_dist.mos(layout).stimuli, expected)


def test_screening_modes_and_plain_means(panel):
    panel.loc[0, "obs0"] = np.nan
    plain = pcqa_dist.mos(panel, z_scores=False, screening="none").stimuli
    votes = panel.drop(columns="stimulus")
    assert [*plain["mos"]] == pytest.approx([*votes.mean(axis=1)])
    assert plain["ci"][1] == pytest.approx(2.131450 * votes.iloc[1].std() / 4)
    assert [*plain["votes"][:2]] == [15, 16]
    result = pcqa_dist.mos(panel, screening="ratings")
    dropped = result.subjects[["above", "below"]].sum(axis=None)
    assert result.stimuli["votes"].sum() == 191 - dropped < 191


def test_a_subject_who_never_varies_is_removed(panel):
    result = pcqa_dist.mos(panel.assign(obs16=0.1))
    assert result.subjects["status"].iloc[-1] == "removed"
    pd.testing.assert_frame_equal(result.stimuli, pcqa_dist.mos(panel).stimuli)


def test_each_sitting_has_its_own_z_scores(panel):
    ratings = long_form(panel)
    ratings["session"] = ratings.index % 2
    harsher = ratings.assign(rating=ratings["rating"] - 10 * ratings["session"])
    pd.testing.assert_frame_equal(pcqa_dist.mos(harsher).stimuli, pcqa_dist.mos(ratings).stimuli)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(obs3=["4o", *t["obs3"][1:]]), "'obs3' holds '4o'"),
        (lambda t: t.assign(obs3=[4500, *t["obs3"][1:]]), "row 1: rating 4500"),
        (lambda t: pd.concat([t, t[:1]]), "obs0 rated 's0' twice"),
        (lambda t: t[["stimulus", "obs1"]], "no single ratings"),
        (lambda t: t.drop(columns="stimulus"), "no column is named 'stimulus'"),
    ],
)
def test_unusable_ratings_are_refused(panel, spoil, message):
    with pytest.raises(InputError, match=message):
        pcqa_dist.mos(spoil(panel))


def test_basics_votes_give_the_published_mos(real_data):
    folder = real_data / "scores/basics"
    votes = str(folder / "BASICS_testset_indv_scores.csv")
    run = CliRunner().invoke(
        main, ["mos", votes, "--no-z-scores", "--screening", "none", "--format", "json"]
    )
    published = pd.read_csv(folder / "BASICS_testset_mos_std_ci.csv").set_index("ppc")["mos"]
    ours = {row["stimulus"]: row["mos"] for row in json.loads(run.stdout)}
    assert ours == pytest.approx(published.to_dict(), abs=1e-12)


def test_wpc_votes_come_close_to_the_published_mos(real_data):
    folder = real_data / "scores/wpc"
    ours = pcqa_dist.mos(folder / "raw_scores.csv").stimuli
    published = read_scores(folder / "WPC_MOS.xlsx")
    rows = match_names([*published["stimulus"]], [*ours["stimulus"]])
    assert np.corrcoef(ours["mos"][rows], published["mos"])[0, 1] == pytest.approx(0.994, abs=5e-4)


@pytest.mark.parametrize(
    ("method", "expected"), [("pchip", [-26.122271, 0.949997]), ("cubic", [-26.394365, 0.948790])]
)
def test_check_values_of_bjontegaard(method, expected):
    table = pd.DataFrame(curves(old=ANCHOR, new=TEST[::-1])).eval("loss = -q")
    rows = pcqa_dist.bd_rate(table, columns=["q:higher", "loss:lower"], method=method)
    assert rows[["bd_rate", "bd_quality"]].to_numpy() == pytest.approx(
        np.array([expected] * 2), abs=5e-7
    )


def test_a_saturating_curve_fails_alone(tmp_path):
    saturated = [*TEST, (3.0, 38.0), (6.0, np.inf)]
    rows = curves("a", old=ANCHOR, new=TEST) + curves("b", old=ANCHOR, new=saturated)
    pd.DataFrame(rows).to_csv(tmp_path / "rd.csv", index=False)
    command = ["bd-rate", str(tmp_path / "rd.csv"), "-c", "q:higher", "--format", "json"]
    run = CliRunner().invoke(main, command)
    good, bad, mean = json.loads(run.stdout)
    assert run.exit_code == 1
    assert good["bd_rate"] == mean["bd_rate"] == pytest.approx(-26.122271)
    assert bad["bd_rate"] is None
    assert bad["error"].startswith("new: quality does not improve at rate 3")
    assert mean["note"] == "of 1 of the 2 contents"

    run = CliRunner().invoke(main, [*command, "--trim"])
    trimmed = json.loads(run.stdout)[1]
    assert run.exit_code == 0
    assert (trimmed["bd_rate"], trimmed["note"]) == (good["bd_rate"], "points trimmed: 2")


def test_curves_are_never_extrapolated():
    far, near = ([(rate, q + shift) for rate, q in ANCHOR] for shift in (20, 5))
    rows = pcqa_dist.bd_rate(curves(old=ANCHOR, far=far, near=near), columns={"q": "higher"})
    assert np.isnan(rows["bd_rate"][0])
    assert rows["bd_quality"][0] == pytest.approx(20)
    assert [*rows["note"]] == [
        "the quality ranges do not overlap",
        "the quality ranges overlap by only 30%",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "q"}, "say which way 'q' points"),
        ({"columns": "q:higher", "anchor": "gpcc"}, "the codecs are old, new"),
        ({"columns": "q:higher", "rate": "bps"}, "did you mean 'bpp'"),
        ({}, "--column psnr:higher"),
    ],
)
def test_bd_rate_says_what_it_lacks(options, message):
    with pytest.raises(InputError, match=message):
        pcqa_dist.bd_rate(pd.DataFrame(curves(old=ANCHOR, new=TEST)), **options)
