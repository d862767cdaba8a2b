import numpy as np
import pytest

from riskbench.simulate.variants import simulate


@pytest.fixture(scope="module")
def large():
    return simulate("lung", {"n": 89_400}).frame


def test_hospitals_have_the_published_sizes_and_gaps():
    frame = simulate("lung").frame
    assert frame.hospital.value_counts().to_dict() == {"maastro": 559, "michigan": 139, "christie": 196}
    gaps = frame.isna().groupby(frame.hospital).sum()
    assert gaps.performance.tolist() == [120, 1, 4]
    assert gaps.t_stage.tolist() == [35, 1, 7]
    assert gaps.age.tolist() == [0, 0, 2]
    assert (frame.months[frame.died == 0] > 24).all()


def test_margins_follow_the_published_table(large):
    by_hospital = large.groupby("hospital")
    assert by_hospital.age.mean().tolist() == pytest.approx([68, 66, 66], abs=0.3)
    assert by_hospital.true_risk.mean().tolist() == pytest.approx([339 / 559, 72 / 139, 151 / 196])
    nodes = by_hospital.get_group("maastro").n_stage.value_counts().sort_index() / 100
    assert nodes.tolist() == pytest.approx([150, 32, 214, 136], abs=4)
    stages = by_hospital.get_group("christie").stage_group.value_counts(sort=False) / 100
    assert stages.tolist() == pytest.approx([7, 12, 0, 14, 153], abs=2)


def test_true_risk_is_the_chance_of_death_by_two_years(large):
    dead = (large.died == 1) & (large.months <= 24)
    fifth = large.true_risk.rank() * 5 // (len(large) + 1)
    assert np.abs((dead - large.true_risk).groupby(fifth).mean()).max() < 0.012


@pytest.mark.parametrize("n", [1, 2, 7, 500])
@pytest.mark.parametrize("variant", ["signal", "null", "missing"])
def test_any_size_and_prevalence(n, variant):
    frame = simulate(f"lung/{variant}", {"n": n, "prevalence": 0.1}).frame
    assert len(frame) == n
    assert frame.true_risk.mean() == pytest.approx(0.1)
