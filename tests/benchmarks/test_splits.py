import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.errors import InputError
from riskbench.estimators.folds import assign_folds, most_folds
from tests.cohorts import clinic, plan_for, suite_for


def design_for(frame, dataset=None, **validation):
    return plan_for(suite_for(frame, dataset=dataset, **validation)).datasets[0].design


def families(n=300, size=5):
    return clinic(n).assign(family=np.arange(n) // size)


@given(st.integers(0, 10_000), st.integers(2, 10), st.integers(1, 8))
def test_folds_keep_groups_whole_and_each_holds_a_case(seed, k, size):
    rng = np.random.default_rng(seed)
    strata, group = rng.choice(3, 400, p=[0.7, 0.2, 0.1]), rng.integers(0, 400 // size, 400)
    assert most_folds(strata, group) >= k
    fold = assign_folds(strata, group, k, rng)
    assert len(set(zip(group, fold, strict=True))) == len(set(group))
    for stratum in (0, 1):
        assert np.bincount(fold[strata == stratum], minlength=k).min() > 0


@given(st.integers(0, 10_000), st.integers(2, 10))
def test_ungrouped_folds_differ_by_one_row_at_most_in_each_stratum(seed, k):
    rng = np.random.default_rng(seed)
    strata = rng.choice(3, 150)
    fold = assign_folds(strata, None, k, rng)
    assert all(np.ptp(np.bincount(fold[strata == stratum], minlength=k)) <= 1 for stratum in range(3))


def test_mixed_families_are_grouped_and_stratified_and_the_repeats_differ():
    frame = families()
    design = design_for(frame, {"group": "family"}, folds=5, repeats=2)
    first, second = design.membership
    assert (frame.assign(fold=first).groupby("family").fold.nunique() == 1).all()
    assert np.ptp(np.bincount(first, frame.dead)) <= 2
    assert len(set(zip(first, second, strict=True))) > 15


@pytest.mark.parametrize("scheme", ["holdout", "bootstrap"])
def test_no_family_is_on_both_sides(scheme):
    frame = families()
    design = design_for(frame, {"group": "family"}, scheme=scheme, repeats=5)
    for split in design.splits:
        trained, held = (
            set(frame.family[rows(split)]) for rows in (design.training_rows, design.held_out_rows)
        )
        assert held
        assert not trained & held


def test_holdout_divides_a_rare_class_in_proportion():
    frame = clinic(1000).assign(dead=np.arange(1000) < 20)
    design = design_for(frame, scheme="holdout")
    held = design.held_out_rows(design.splits[0])
    assert (len(held), frame.dead[held].sum()) == (300, 6)


def test_more_repeats_keep_the_earlier_ones():
    few, many = (design_for(clinic(), repeats=repeats).membership for repeats in (2, 5))
    assert (many[:2] == few).all()


def test_too_many_folds_are_refused_with_a_number_that_works():
    frame = clinic(12).assign(dead=[0, 0, 1] * 4)
    with pytest.raises(InputError, match="folds = 4"):
        design_for(frame, folds=10)
    assert len(design_for(frame, folds=4).splits) == 4
    with pytest.raises(InputError, match="folds = 6"):
        design_for(families(120, 20), {"group": "family"}, folds=10)


def test_training_sets_that_cannot_be_split_again_are_refused():
    few = clinic(100).assign(dead=np.arange(100) < 5)
    assert design_for(few).splits
    with pytest.raises(InputError, match="only 3 cases or controls; logistic needs 4"):
        design_for(few, rebalance="smote")
    clustered = clinic(100).assign(dead=np.arange(100) < 20, family=np.arange(100) // 10)
    with pytest.raises(InputError, match="in one group; logistic needs two"):
        design_for(clustered, {"group": "family"}, folds=2, rebalance="smote")


def test_leaving_sites_out_needs_sites_that_hold_whole_groups():
    frame = families().assign(hospital=np.arange(300) // 100)
    design = design_for(frame, {"group": "family", "site": "hospital"}, scheme="leave-site-out")
    assert [set(frame.hospital[design.held_out_rows(split)]) for split in design.splits] == [{0}, {1}, {2}]
    with pytest.raises(InputError, match="more than one site"):
        design_for(
            frame.assign(hospital=np.arange(300) % 3),
            {"group": "family", "site": "hospital"},
            scheme="leave-site-out",
        )
    with pytest.raises(InputError, match="needs a `site`"):
        design_for(clinic(), scheme="leave-site-out")
