import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mmvtext_plugins.core.assignment import max_weight_matching


@pytest.mark.parametrize("ties", [True, False])
def test_total_equals_scipy(ties):
    rng = np.random.default_rng(0)
    for _ in range(400):
        shape = rng.integers(1, 30, 2)
        weights = rng.integers(1, 4, shape) if ties else rng.random(shape) ** 6
        weights = weights * (rng.random(shape) < rng.random())
        rows, columns = weights.nonzero()
        chosen = max_weight_matching(rows, columns, weights[rows, columns])
        assert len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()
        best = weights[linear_sum_assignment(weights, maximize=True)].sum()
        assert weights[rows[chosen], columns[chosen]].sum() == pytest.approx(best, abs=1e-12)
