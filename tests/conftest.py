import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("RISKBENCH_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """Public data that may not be redistributed, in a folder beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the folder of public cohorts is absent")
    return SHARED


@pytest.fixture(scope="session")
def reference():
    """Synthetic inputs, and the answers of R packages."""
    return Path(__file__).parent / "data" / "reference"
