import numpy as np
import pytest

from pcqa_dist.metrics.shared.grouping import distinct


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("count", [0, 1, 5000])
def test_equal_labels_and_no_others_share_a_group(count, dtype):
    labels = np.random.default_rng(0).integers(-999, 999, count).astype(dtype).view(np.int64)
    firsts, groups = distinct(labels)
    np.testing.assert_array_equal(firsts, np.sort(np.unique(labels, return_index=True)[1]))
    np.testing.assert_array_equal(labels[firsts][groups], labels)
