import numpy as np
import pytest

from rnad_core.sums import running_total, total


@pytest.mark.parametrize("length", [1, 3, 16, 17])
def test_short_and_long_sums_are_numpys(length):
    values = np.random.default_rng(length).normal(size=(2, 5, length)).astype(np.float32)
    np.testing.assert_allclose(total(values), values.sum(-1), atol=1e-5)
    np.testing.assert_allclose(running_total(values), values.cumsum(-1), atol=1e-5)
