import numpy as np
import pytest
from dp_accounting.pld.privacy_loss_distribution import from_gaussian_mechanism

from fairgain.privacy.fair import Budget
from fairgain.privacy.histograms import CommonKeys


@pytest.mark.parametrize("rows", [1, 3])
def test_the_noise_and_the_threshold_each_spend_half_of_delta(rows):
    common, rng = CommonKeys(Budget(1, 0.02), 5, rows), np.random.default_rng(0)
    each = from_gaussian_mechanism(common.deviation, rows, value_discretization_interval=1e-3)
    assert each.self_compose(5).get_delta_for_epsilon(1) == pytest.approx(0.01, rel=0.01)
    passed = len(common.of(dict.fromkeys(range(500_000), rows), rng)) / 500_000
    assert passed * 5 * rows == pytest.approx(0.01, rel=0.15)
