import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

from pcqa_dist import Evaluation, InputError, evaluate, plots
from pcqa_dist.cli import main
from tests.support.studies import synthetic_study

OWN = ["sharp:higher", "blunt:lower"]


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_the_scatter_shows_every_stimulus_and_the_fitted_curve():
    table = synthetic_study().replace({"octree": r"$\nonsense$", "video": "_video"})
    result = evaluate(table, columns=OWN, bootstrap=0)
    figure = plots.score_against_mos(result, "blunt")
    [axes] = figure.axes
    *groups, curve = axes.lines
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("blunt", "MOS")
    assert sorted(np.concatenate([g.get_xdata() for g in groups])) == sorted(table["blunt"])
    assert len({(g.get_marker(), g.get_color()) for g in groups}) == 3
    rows = result.predictions.query("metric == 'blunt'")
    assert np.interp(rows["score"], *curve.get_data()) == pytest.approx(rows["mapped"], abs=1e-5)
    assert texts(figure.legends[0].texts)[1:] == ["_video", "trisoup", "fitted curve"]
    assert figure._repr_png_().startswith(b"\x89PNG")  # the dollars are not read as mathematics
    with pytest.raises(InputError, match="choose sharp, blunt"):
        plots.score_against_mos(result, "dull")
    with pytest.raises(InputError, match="needs the protocol 'cross'"):
        plots.cross_database(result)


def test_matrices_put_each_figure_in_its_cell(tmp_path):
    tables = {"A": synthetic_study(), "B": synthetic_study(seed=1, prefix="d")}
    evaluate(tables, protocol="cross", recipes=Ridge(), bootstrap=0, output=tmp_path / "cross")
    result = Evaluation.load(tmp_path / "cross")
    axes = plots.of_evaluation(result)["cross Ridge(toy)"].axes[0]
    from_b, from_a = (f"{value:.3f}" for value in result.summary["srocc"])
    assert (axes.get_ylabel(), texts(axes.texts)) == ("Trained on", ["–", from_a, from_b, "–"])

    evaluate(tables["A"], protocol="significance", columns=OWN, output=tmp_path / "f")
    [figure] = plots.of_evaluation(Evaluation.load(tmp_path / "f")).values()
    assert texts(figure.axes[0].texts) == ["–", "1", "0", "–"]


def test_importances_are_drawn_in_order():
    result = evaluate(synthetic_study(), protocol="importance", recipes=Ridge(), splits=2)
    bars, groups = (figure.axes[0] for figure in plots.of_evaluation(result).values())
    assert texts(bars.get_yticklabels()) == ["a", "b", "c"]
    assert [bar.get_width() for bar in bars.patches] == [*result.summary["importance"][:3]]
    assert texts(groups.get_xticklabels()) == ["octree", "trisoup", "video"]


def test_a_rate_curve_per_codec():
    table = synthetic_study()
    [axes] = plots.rate_quality(table, "sharp:higher", content="c2").axes
    video = table.query("content == 'c2' and distortion == 'video'")
    assert axes.lines[2].get_xydata().tolist() == video[["bpp", "sharp"]].to_numpy().tolist()


def test_commands_save_plots_and_replace_none_unasked(tmp_path):
    synthetic_study().to_csv(table := tmp_path / "study.csv", index=False)
    synthetic_study(contents=1).to_csv(one := tmp_path / "one.csv", index=False)
    into = ["--plots", str(tmp_path / "plots")]
    within = ["evaluate", str(table), "--protocol", "within", "-c", "sharp:higher", *into]
    rates = ["bd-rate", str(one), "-c", "mos", "--trim", *into]
    statuses = [
        CliRunner().invoke(main, a).exit_code for a in (within, rates, [*rates, "--overwrite"])
    ]
    assert statuses == [0, 2, 0]
    names = sorted(path.name for path in (tmp_path / "plots").glob("*.pdf"))
    assert names == ["rate-mos-c0.pdf", "scatter-study-sharp.pdf", "splits-study.pdf"]
