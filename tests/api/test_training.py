import numpy as np

import pcqa_dist
from tests.support.rated_tables import rated_table


def test_an_infinite_psnr_costs_its_column_and_not_the_lossless_stimuli():
    table = rated_table(6, 4)
    table["mpeg.d1_psnr"] = np.where(table.index % 2, np.inf, 60.0)
    model = pcqa_dist.train(table, "with-psnr", "paper", eliminate=False, folds=0, workers=1)
    assert "mpeg.d1_psnr" not in model.features
    assert np.isfinite(pcqa_dist.predict(table, model).predicted_mos).all()
