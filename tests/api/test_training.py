import numpy as np

import pcqa_dist
from tests.support.rated_tables import rated_table


def test_a_model_learns_from_lossless_stimuli_and_scores_them():
    table = rated_table(6, 4)
    table["mpeg.d1_psnr"] = np.where(table.index % 2, np.inf, 60.0)
    table["mpeg.y_psnr"] = 10 * table["mos"]
    model = pcqa_dist.train(table, "with-psnr", "paper", eliminate=False, folds=0, workers=1)
    table["mpeg.y_psnr"] = np.inf
    assert np.isfinite(pcqa_dist.predict(table, model).predicted_mos).all()
