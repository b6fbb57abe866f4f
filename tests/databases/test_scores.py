import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.io import savemat

from pcqa_dist.api.tables import load_table
from pcqa_dist.databases import read_scores
from pcqa_dist.errors import InputError


def saved(folder, text, name="scores.csv"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "name,obs1,obs2,obs3\na.ply,1,2,3\nb.ply,4,,5\n",
        "Stimulus;Subject 1;Subject 2;Subject 3\na;1;2;3\nb;4,0;5;\n",
        "observer,stimulus,rating\nx,a,1\nx,b,4\ny,a,2\ny,b,5\nz,a,3\n",
        "subject,stimulus,session,ratings\nx,a,1,1\nx,b,1,4\nx,a,2,2\ny,b,1,5\nz,a,1,3\n",
        "name,obs1,obs2,obs2b\na,1,2,3\nb,4,,5\nMean,2.5,2,4\nSD,2.1,,1.4\n",
        "stimulus,ratings\na,1 2 3\nb,4 5\n",
    ],
)
def test_single_ratings(tmp_path, text):
    first, second = read_scores(saved(tmp_path, text)).to_dict("records")
    ci = pytest.approx(stats.t.ppf(0.975, 2) / 3**0.5)
    assert first == {"stimulus": "a", "mos": 2, "std": 1, "ci": ci, "votes": 3, "ratings": "1 2 3"}
    assert (second["mos"], second["votes"]) == (4.5, 2)


def test_a_published_mos_stands_beside_raw_ratings(tmp_path):
    raw = saved(tmp_path, "name,obs1,obs2\na,1,2\nb,3,4\n", "raw.csv")
    scores = read_scores([raw, saved(tmp_path, "name,mos\nb,3.5\na,1.2\n")])
    assert scores.mos.tolist() == [1.2, 3.5]
    assert scores.ratings.tolist() == ["1 2", "3 4"]
    assert "std" not in scores


def test_choosing_the_column(tmp_path):
    path = saved(tmp_path, "file,Colour,Mesh\na,1,2\n")
    with pytest.raises(InputError, match=r"Colour, Mesh.*:COLUMN"):
        read_scores(path)
    assert read_scores(f"{path}:mesh").mos.tolist() == [2]


def test_a_rating_off_the_scale_names_its_row(tmp_path):
    with pytest.raises(InputError, match="row 3: rating 44"):
        read_scores(saved(tmp_path, "name,s1,s2,s3\na,1,2,3\nb,44,5,4\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,obs1,,obs3\na,1,2,3\n", "column 3 has no heading"),
        ("subject,name,rating\nx,a,1\ny,a,4\nx,a,1\n", "row 4: x rated 'a' in row 2 already"),
    ],
)
def test_doubtful_ratings_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"scores\.csv.*{message}"):
        read_scores(saved(tmp_path, text))


@pytest.mark.parametrize(("levels", "distortion"), [(6, "jpeg"), (42, "octree")])
def test_a_few_names_like_sjtus_are_the_users_own(tmp_path, levels, distortion):
    text = "name,distortion,mos\n" + "".join(f"loot_{level},jpeg,3\n" for level in range(levels))
    assert read_scores(saved(tmp_path, text)).distortion[0] == distortion


def test_sjtu_matrix(tmp_path):
    matrix = np.linspace(1, 10, 378).reshape(42, 9)
    savemat(tmp_path / "Final_MOS.mat", {"Final_MOS": matrix})
    row = load_table(tmp_path / "Final_MOS.mat").set_index("stimulus").loc["loot_13"]
    assert row.to_dict() == {"content": "loot", "distortion": "downsampling", "mos": matrix[13, 2]}
    savemat(tmp_path / "other.mat", {"mos": matrix[:5]})
    with pytest.raises(InputError, match="42 × 9"):
        read_scores(tmp_path / "other.mat")


@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("read", [read_scores, load_table])
def test_basics_deviation_is_the_sample_one(tmp_path, ddof, read):
    votes = np.random.default_rng(0).integers(1, 6, (4, 58))
    std = votes.std(axis=1, ddof=ddof)
    names = [f"p03_vpcc_r0{rate}" for rate in range(4)]
    ci = stats.t.ppf(0.975, 57) * std / 58**0.5
    table = pd.DataFrame({"ppc": names, "mos": votes.mean(axis=1), "std": std, "ci": ci})
    scores = read(saved(tmp_path, table.to_csv(index=False)))
    assert scores["std"].tolist() == pytest.approx(votes.std(axis=1, ddof=1), rel=1e-12)
    assert scores.votes.tolist() == [58] * 4
    assert scores.ci.tolist() == ci.tolist()


def test_basics_has_one_version_of_the_mos_in_each_split(tmp_path):
    later = "ppc,mos,ci\np01_vpcc_r00,1.1,.1\np01_vpcc_r01,2.1,.1\np02_vpcc_r00,3.1,.1\n"
    challenge = "ppc,mos,std\np01_vpcc_r00,1.2,.5\n"
    scores = read_scores([saved(tmp_path, later, "a.csv"), saved(tmp_path, challenge, "b.csv")])
    assert sorted(scores[["split", "mos", "mos_version"]].values.tolist()) == [
        ["test", 1.2, "challenge"],
        ["validation", 3.1, "later"],
    ]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("basics/BASICS_testset_indv_scores.csv", 296),
        ("basics/BASICS_testset_mos_std_ci.csv", 296),
        ("basics/MOS_CI_.csv", 1494),
        ("basics/all_split_mos_ci.csv", 1494),
        ("basics/trainset_mos_std_ci.csv", 898),
        ("irpc/MOS Scores.xlsx:Rcolor", 54),
        ("sjtu/Final_MOS.mat", 378),
        ("sjtu/mmpcqa_total.csv", 378),
        ("sjtu/raw_scores.csv", 378),
        ("wpc/WPC_MOS.xlsx", 740),
        ("wpc/mmpcqa_total.csv", 740),
        ("wpc/raw_scores.csv", 760),
    ],
)
def test_real_score_files(real_data, name, rows):
    scores = read_scores(real_data / "scores" / name)
    assert len(scores) == scores.mos.count() == rows


def test_real_basics_summaries_are_those_of_the_ratings(real_data):
    published, raw = (
        read_scores(real_data / f"scores/basics/BASICS_testset_{name}.csv")
        for name in ("mos_std_ci", "indv_scores")
    )
    columns = ["stimulus", "mos", "std", "votes"]
    pd.testing.assert_frame_equal(published[columns], raw[columns], rtol=1e-12)
