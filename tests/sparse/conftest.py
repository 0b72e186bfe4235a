import warnings

import pytest


@pytest.fixture(autouse=True)
def no_notices_of_beta_features():
    warnings.filterwarnings("ignore", "Sparse (.* beta state|invariant checks)")
