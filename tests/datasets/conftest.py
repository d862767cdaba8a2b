import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.spec import DatasetSpec


@pytest.fixture
def build():
    """A cohort from columns and dataset keys. The outcome is `y` unless the keys say otherwise."""

    def build(columns=None, *, also_needed=(), complete=(), **keys):
        if columns is not None:
            keys = {"data": pd.DataFrame(columns), "outcome": "y", **keys}
        spec = DatasetSpec(**keys)
        return build_cohort("test", spec, load_source(spec), also_needed=also_needed, complete=complete)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(0)
