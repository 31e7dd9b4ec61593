import jax
import numpy as np
import pytest

from jaxsim._base.means import Samples
from jaxsim.experiments._results import estimate
from jaxsim.train._keys import evaluation_key, training_key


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
