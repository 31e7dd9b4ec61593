import jax
import numpy as np
import pytest

from jaxsim.means import Samples, estimate
from jaxsim.train.random_keys import evaluation_key, training_key
from jaxsim.trials.tables import summarize


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # Student's t for 3 degrees of freedom is 3.1824, and the standard error is 0.6455.
        ([1, 2, 3, 4], (2.5, 0.4457, 4.5543)),
        ([True] * 8 + [False] * 2, (0.8, 0.4902, 0.9433)),
        ([False] * 10, (0, 0, 0.2775)),
        ([True] * 10, (1, 0.7225, 1)),
        ([3.0], (3, None, None)),
    ],
)
def test_intervals(values, expected):
    assert tuple(estimate(Samples(np.array(values)))) == pytest.approx(expected, abs=1e-4)


def test_training_and_evaluation_share_no_key():
    def keys(derive):
        pairs = [(seed, index) for seed in range(4) for index in range(4)]
        return {jax.random.key_data(derive(*pair)).tobytes() for pair in pairs}

    assert len(keys(training_key) | keys(evaluation_key)) == 32


def test_a_ratio_counts_each_thing_alike_and_a_mean_of_nothing_is_empty():
    orders = Samples(np.array([10, np.nan, 2, 4]), np.array([1, 0, 3, 4]))
    mean, low, high = estimate(orders)
    errors = np.array([6, -6, 0]) / (8 / 3)
    assert (mean, high - mean) == pytest.approx((4, 4.3027 * errors.std(ddof=1) / 3**0.5), 1e-4)
    assert mean - low == pytest.approx(high - mean)
    nothing = Samples(np.full(2, np.nan))
    assert estimate(nothing) == summarize([{"x": orders}, {"x": nothing}])["x"] == (None,) * 3
