import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.table import Column, Table
from riskbench.errors import InputError


def test_a_frame_survives_the_round_trip(rng):
    frame = pd.DataFrame({"x": rng.random(3_000), "c": pd.Categorical(rng.choice(["a", "b", None], 3_000))})
    pd.testing.assert_frame_equal(Table.from_frame(frame).frame(), frame)


def test_conform_recodes_to_other_levels_and_counts_the_unseen():
    table = Table.from_frame(
        pd.DataFrame({"grade": [3.0, 2.0, 4.0, None], "smoker": ["yes ", "ex", "ex", "NO"]})
    )
    wanted = (Column("smoker", ("No", "Yes")), Column("grade", ("1", "2", "3")))
    conformed, unseen = table.conform(wanted)
    assert conformed.columns == wanted
    np.testing.assert_equal(conformed.values, [[1, 2], [np.nan, 1], [np.nan, np.nan], [0, np.nan]])
    assert unseen == {"smoker": 2, "grade": 1}
    assert table.conform(wanted, keep_unseen=True)[0].series("smoker").tolist() == ["Yes", "ex", "ex", "No"]


def test_conform_reads_labels_as_numbers_or_names_the_one_that_is_none():
    table = Table.from_frame(pd.DataFrame({"nodes": ["10", "2", "many"]}))
    assert table.take(np.array([0, 1])).conform([Column("nodes")])[0].values.ravel().tolist() == [10, 2]
    with pytest.raises(InputError, match=r"'nodes'.*'many'"):
        table.conform([Column("nodes")])
