import pickle
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.pedigree.family import NEVER
from riskbench.datasets.pedigree.roles import PedigreeRoles
from riskbench.datasets.pedigree.targets import attach_families
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
from tests.pedigrees import score

# The target's parents are first cousins, so that she is on a loop, and she has an identical twin.
TREE = [
    ("root", "", "", "M", 0, 70),
    ("ancestress", "", "", "F", 1, 35),
    ("grandmother", "root", "ancestress", "F", 1, 62),
    ("grandfather", "root", "ancestress", "M", 0, 75),
    ("her husband", "", "", "M", np.nan, np.nan),
    ("his wife", "", "", "F", 0, 90),
    ("mother", "her husband", "grandmother", "F", 1, 48),
    ("aunt", "her husband", "grandmother", "F", 0, 60),
    ("father", "grandfather", "his wife", "M", 0, 66),
    ("target", "father", "mother", "F", 0, 55),
    ("twin", "father", "mother", "F", 1, 52),
    ("other man", "", "", "M", 0, 50),
    ("half-sister", "other man", "mother", "F", 1, 41),
    ("cousin", "other man", "aunt", "F", 1, 30),
    ("husband", "", "", "M", 0, 60),
    ("daughter", "husband", "target", "F", 0, 18),
]
OPTIONAL = {
    name: name for name in ("age", "second_breast_age", "ovarian_age", "pancreatic_age", "twin", "dead")
}
OPTIONAL |= {"tests": {"BRCA1": "BRCA1"}, "markers": {"ER": "ER"}}


def attach(changes=(), **roles):
    frame = pd.DataFrame(TREE, columns=["id", "father", "mother", "sex", "cancer", "end"]).set_index("id")
    frame = frame.assign(family=1.0, **dict.fromkeys([*list(OPTIONAL)[:6], "BRCA1", "ER", "born"])).astype(
        object
    )
    frame.loc[["target", "twin"], "twin"] = "A"
    for who, cells in dict(changes).items():
        frame.loc[who, list(cells)] = list(cells.values())
    attached = attach_families(
        frame.reset_index(),
        PedigreeRoles(**OPTIONAL, **roles),
        id="id",
        group="family",
        affected=frame["cancer"].to_numpy(float),
        end_age=frame["end"].to_numpy(float),
        is_target=np.ones(len(frame), bool),
    )
    return attached._replace(predictors=attached.predictors.set_axis(frame.index[attached.rows]))


def seen(attached):
    """All that the learners and the score make of each target."""
    risks = score(attached.families, variant="core")
    return attached.predictors.assign(risk=risks.value, **risks.extra)


@pytest.mark.parametrize("who", ["target", "mother", "half-sister"])
@pytest.mark.parametrize(
    "own",
    [
        {"cancer": 0, "end": 99},
        {"cancer": 1, "end": 21, "ER": "negative", "age": 50, "second_breast_age": 30, "dead": 1},
        {"ovarian_age": 40, "pancreatic_age": "AU", "BRCA1": "positive"},
    ],
)
def test_her_own_history_reaches_her_relatives_but_not_her(who, own):
    before, after = seen(attach()), seen(attach({who: own}))
    assert before.loc[who].equals(after.loc[who])
    assert before.loc["twin", "risk"] != after.loc["twin", "risk"]
    assert not attach().predictors.equals(attach({who: own}).predictors)


def test_her_own_test_counts_only_on_request():
    tested = {"target": {"BRCA1": "positive"}}
    assert score(attach(tested).families, variant="core").remarks == {
        "her own gene tests are hidden: see `own_tests`": 1
    }
    shown = seen(attach(tested, own_tests=True)).loc["target"]
    assert (shown["own_test_positive"], shown["p_BRCA1"]) == (1, pytest.approx(1))


def test_family_history():
    history = attach({"aunt": {"ovarian_age": 59}, "mother": {"ER": "N"}}).predictors.loc["target"]
    assert history.to_dict() == {
        "mother_breast": 1,
        "sisters_breast": 1,
        "daughters_breast": 0,
        "second_degree_breast": 2,
        "cousins_breast": 1,
        "relatives_early_breast": 2,
        "relatives_youngest_breast": 41,
        "first_degree_woman_years": 48 + 52 + 18,
        "second_degree_woman_years": 62 + 80 + 60 + 41,
        "relatives_bilateral": 0,
        "relatives_ovarian": 1,
        "relatives_pancreatic": 0,
        "relatives_er_negative": 1,
        "relatives_test_positive": 0,
        "relatives_test_negative": 0,
    }


def test_targets_left_out_are_counted():
    attached = attach({"aunt": {"end": np.nan}}, start_age=35)
    assert attached.left_out == {
        "not a woman": 6,
        "outcome or age unknown": 1,
        "diagnosed before age 35": 1,
        "not followed to age 35": 1,
    }
    assert len(attached.rows) == 7
    assert {"father", "age", "dead", "BRCA1", "ER", "id"} <= {*attached.used_columns}
    assert len({target.family for target in pickle.loads(pickle.dumps(attached.families))}) == 1


def test_a_mans_outcome_needs_a_meaning():
    ill = {"father": {"cancer": 1}}
    with pytest.raises(InputError, match="male_outcome"):
        attach(ill)
    for meaning, onsets in {"breast": (66, NEVER), "prostate": (NEVER, 66), "ignore": (NEVER, NEVER)}.items():
        father = attach(ill, male_outcome=meaning).families[0].family.records[8]
        assert (father["breast_age"], father["prostate_age"]) == onsets


def test_missing_birth_years_come_from_relatives():
    year = attach({"mother": {"born": 1930}}, birth_year="born").families[0].family.records["birth_year"]
    assert (year[2], year[6], year[9]) == (1902, 1930, 1958)


def test_no_target_left():
    with pytest.raises(InputError, match="16 in a family set aside: a parent is not in the family"):
        attach({"target": {"father": "stranger"}})


def test_the_minnesota_example(shared):
    suite = tomllib.loads((Path(__file__).parents[3] / "examples" / "minnesota.toml").read_text())
    spec = DatasetSpec(**suite["datasets"]["minnesota"] | {"file": shared / "cohorts" / "minnbreast.csv.gz"})
    cohort = build_cohort("minnesota", spec, load_source(spec))
    raw = pd.read_csv(spec.file)
    women = raw.query("sex == 'F' and proband == 0 and endage >= 20 and cancer >= 0")
    assert list(cohort.row) == list(women.index)
    assert not {*raw} & {*cohort.predictors}
    mothers = raw.set_index("id")["cancer"].reindex(women["motherid"]).fillna(0)
    assert list(cohort.patients.table.series("mother_breast")) == list(mothers)
    risk = score(cohort.patients.families, cohort.patients.horizon_years, variant="core").value
    assert risk.mean() == pytest.approx(cohort.outcome.prevalence, rel=0.15)
