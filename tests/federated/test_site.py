import numpy as np
import pytest

from riskbench.datasets.table import Column
from riskbench.errors import InputError
from riskbench.estimators.federation.learner import federable, learn
from riskbench.estimators.federation.margins import Totals
from riskbench.estimators.federation.regression import Coding, Regression
from riskbench.federated import messages
from riskbench.federated.policy import Policy, Withheld
from riskbench.federated.remote import RemoteSites, agree_columns
from riskbench.federated.site import Hospital
from riskbench.federated.study import read_cohort


@pytest.fixture
def hospital(patients, write_site):
    def hospital(change=lambda frame: frame, **settings):
        frame = change(patients[patients.hospital == "maastro"].astype({"chemotherapy": object}))
        return Hospital(read_cohort(write_site("site", frame, **settings)), Policy(20, 3))

    return hospital


def describe(site, levels=True):
    return site.respond(messages.Describe(levels=levels))


def first(frame, n):
    return np.arange(len(frame)) < n


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda frame: frame[:19], "fewer than 20 patients"),
        (lambda frame: frame.assign(died=1, months=np.where(first(frame, 2), 1, 99)), "cases or controls"),
        (
            lambda frame: frame.assign(chemotherapy=frame.chemotherapy.mask(first(frame, 1), "Smith")),
            "'chemotherapy'",
        ),
        (lambda frame: frame.assign(dose=frame.dose.where(first(frame, 2))), "'dose'"),
        (lambda frame: frame.assign(dose=np.where(first(frame, 1), 70, 60)), "'dose'"),
    ],
)
def test_a_site_refuses_whatever_sets_a_few_patients_apart(hospital, change, reason):
    with pytest.raises(Withheld) as refusal:
        describe(hospital(change))
    assert reason in refusal.value.reason
    assert "Smith" not in refusal.value.reason


def in_process(site):
    class Direct:
        def ask(self, request, _):
            return {"site": site.respond(request)}

    return RemoteSites(Direct(), describe(site).columns, 1.0)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(dose=frame.dose.mask(first(frame, 1), 99_999)),
        lambda frame: frame.assign(dose=frame.age + first(frame, 1)),
    ],
)
def test_a_regression_that_isolates_one_patient_is_refused(hospital, change):
    with pytest.raises(Withheld, match="one patient's row"):
        learn(in_process(hospital(change)), federable("logistic", {}), "exact")


@pytest.mark.parametrize(("censored", "counted"), [(2, 557), (3, 559)])
def test_one_or_two_censored_patients_stay_out_of_the_means(hospital, censored, counted):
    site = hospital(
        lambda frame: frame.assign(
            died=1 - first(frame, censored), months=frame.months.mask(first(frame, censored), 1)
        )
    )
    assert in_process(site).total(Totals(weighted=False))["all"] == [counted]


def test_a_table_as_detailed_as_the_rows_is_refused(hospital):
    sites = in_process(hospital())
    assert learn(sites, federable("bayes_net", {}), "exact")[1]["em_converged"]
    for rule in ("exact", "average"):
        with pytest.raises(Withheld, match="too detailed"):
            learn(sites, federable("bayes_net", {"structure": "into_outcome"}), rule)


@pytest.mark.parametrize("name", ["fev1", "months", "name"])
def test_only_the_named_predictors_can_be_asked_about(hospital, name):
    ask = messages.Ask(
        question="Totals", settings={"weighted": True}, columns=[Column(name)], weight_scale=1, at=[]
    )
    with pytest.raises(InputError, match="no column"):
        hospital().respond(ask)
    with pytest.raises(InputError, match="has no `predictors`"):
        hospital(predictors=None)


def test_a_held_out_site_names_no_level_and_reports_unseen_ones(hospital):
    site = hospital()
    assert not any(column.levels for column in describe(site, levels=False).columns)
    levels = ("None", "concurrent")
    model = Regression((Coding("chemotherapy", 0.0, levels=levels),), (0.0, 1.0))
    judged = site.respond(messages.Validate(columns=[Column("chemotherapy", levels)], model=model))
    assert (judged.n, judged.unseen) == (559, ["chemotherapy"])


def test_sites_agree_on_levels_whatever_their_spelling_or_absence(hospital):
    def having(*labels):
        return describe(hospital(lambda frame: frame.assign(chemotherapy=np.resize(labels, len(frame)))))

    described = {"a": having("T10", "t2"), "b": having("T2", "T1"), "c": having("")}
    assert agree_columns(described)["chemotherapy"].levels == ("T1", "t2", "T10")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 12}, "2.0 at a, but 1.0 at b"),
        ({"predictors": ["age"]}, "Only one of a and b has the predictor"),
        ({"categorical": None}, "'n_stage' holds numbers at b, but categories at a"),
    ],
)
def test_sites_that_describe_different_studies_are_refused(hospital, settings, message):
    with pytest.raises(InputError, match=message):
        agree_columns({"a": describe(hospital()), "b": describe(hospital(**settings))})


def test_a_predictor_that_gives_the_outcome_away_is_refused(hospital):
    with pytest.raises(InputError, match="'dose' gives the outcome away"):
        hospital(lambda frame: frame.assign(dose=frame.died))
