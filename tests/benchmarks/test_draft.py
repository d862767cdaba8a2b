import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbench
from riskbench.benchmarks.draft import draft_suite
from riskbench.benchmarks.drafting import toml
from riskbench.benchmarks.schema import Suite
from riskbench.datasets.audit import audit
from riskbench.datasets.build import build_cohort, load_source
from riskbench.errors import InputError

ROWS = 240


@pytest.fixture
def clinic():
    rng = np.random.default_rng(0)
    status = rng.choice(["dead", "alive"], ROWS)
    return pd.DataFrame(
        {
            "PatientID": rng.permutation(ROWS) + 1000,
            "family_id": np.arange(ROWS) // 3,
            "hospital": rng.choice(["north", "south"], ROWS),
            "age": rng.integers(30, 80, ROWS),
            "size": np.where(rng.random(ROWS) < 0.05, 999, rng.integers(5, 60, ROWS)),
            "family history": rng.integers(0, 2, ROWS),
            "prothrombin time": rng.normal(12, 1, ROWS).round(1),
            "icd": np.where(status == "dead", "C50", ""),
            "followup_months": rng.uniform(0, 140, ROWS).round(1),
            "status": status,
        }
    )


@pytest.fixture
def draft(tmp_path):
    def draft(frame, **options):
        frame.to_csv(tmp_path / "my clinic.csv", index=False)
        text = draft_suite(tmp_path / "my clinic.csv", "status", "dead", **options)
        return text, next(iter(tomllib.loads(text)["datasets"].values()))

    return draft


def audited_cohort(text):
    (spec,) = Suite(**tomllib.loads(text)).datasets.values()
    cohort = build_cohort("draft", spec, load_source(spec))
    audit(cohort, cohort.predictors, [])
    return cohort


def test_roles_codes_and_leaks(clinic, draft):
    text, dataset = draft(clinic)
    roles = [dataset[key] for key in ("id", "group", "site", "time", "time_unit", "horizon")]
    assert roles == ["PatientID", "family_id", "hospital", "followup_months", "months", 60]
    assert dataset["predictors"] == ["age", "size", "family history", "prothrombin time"]
    assert dataset["missing"] == {"size": [999]}
    assert dataset["ignore"] == ["icd"] and "suspected leak: it is missing in 0%" in text
    assert audited_cohort(text).patients.table.series("size").max() < 60


def test_the_draft_runs_as_it_stands(clinic, draft, tmp_path):
    text, dataset = draft(clinic, relative_to=tmp_path)
    suite = tomllib.loads(text)
    assert dataset["file"] == "my clinic.csv" and suite["report"]["reference"] == "logistic"
    assert suite["estimators"]["logistic_splines"]["splines"][0] == "age"
    (tmp_path / "study.toml").write_text(
        text.replace("repeats = 20", "repeats = 1").replace("folds = 10", "folds = 2")
    )
    summary = riskbench.run(tmp_path / "study.toml", out=tmp_path / "results", jobs=1).summary
    estimated = summary[(summary["metric"] == "auc") & summary["value"].notna()]
    assert set(estimated["estimator"]) == {"logistic", "logistic_splines", "cox", "rf", "xgboost", "adaboost"}


def test_a_time_of_unknown_unit_is_pointed_out_and_never_a_predictor(clinic, draft):
    clinic = clinic.rename(columns={"followup_months": "time"})
    text, dataset = draft(clinic)
    assert "time" not in dataset and "time" in dataset["ignore"] and '# time = "time"' in text
    assert draft(clinic, time_unit="weeks", horizon=52)[1]["horizon"] == 52
    with pytest.raises(InputError, match="unit of 'time'"):
        draft(clinic, time="time")


def test_a_time_that_cannot_be_read_is_refused(clinic, draft):
    clinic["followup_months"] = ["<1", *clinic["followup_months"][1:]]
    with pytest.raises(InputError, match="'<1' in data row 1"):
        draft(clinic)


def test_follow_up_from_dates(clinic, draft):
    days = pd.to_timedelta((clinic.pop("followup_months") * 30).round(), "D")
    days[0] = pd.Timedelta(days=-3)
    entry = pd.Timestamp("2005-01-20")
    dates = {
        "diagnosed": entry,
        "last_contact": entry + days,
        "date of death": (entry + days).where(clinic["status"] == "dead"),
    }
    text, dataset = draft(clinic.assign(**dates))
    assert dataset["time"] == {"start": "diagnosed", "end": ["date of death", "last_contact"]}
    assert len(audited_cohort(text)) == ROWS - 1


@pytest.fixture
def dated(clinic):
    months = clinic.pop("followup_months").round().astype(int) + 1
    start = pd.Series(pd.period_range("1990-01", periods=ROWS, freq="M"))
    return lambda spelt: clinic.assign(
        diagnosis_date=spelt(start.dt.start_time), last_contact_date=spelt((start + months).dt.start_time)
    )


@pytest.mark.parametrize(
    ("spelt", "reading"),
    [
        (lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days, {}),
        (lambda dates: dates.dt.strftime("%Y%m%d"), {}),
        (lambda dates: dates.dt.strftime("%m/%Y"), {}),
        (lambda dates: dates.dt.strftime("%d/%m/%Y"), {"date_order": "dmy"}),
    ],
)
def test_follow_up_however_its_dates_are_spelt(dated, draft, spelt, reading):
    plain = audited_cohort(draft(dated(lambda dates: dates))[0])
    cohort = audited_cohort(draft(dated(spelt), reading=reading)[0])
    assert cohort.predictors == plain.predictors
    np.testing.assert_allclose(cohort.outcome.time, plain.outcome.time)


@pytest.mark.parametrize(
    "spelt",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%Y年%m月"),
        lambda dates: (dates - pd.Timestamp("1960-01-01")).dt.days,
    ],
)
def test_dates_of_follow_up_that_cannot_be_read_are_refused(dated, draft, spelt):
    with pytest.raises(InputError, match=r"'last_contact_date'.*data row 1"):
        draft(dated(spelt))


def test_what_the_draft_is_told_about_reading_stays_in_it(clinic, draft):
    clinic["followup_months"] = ["<1", *clinic["followup_months"][1:]]
    clinic.loc[0, "size"] = 0
    reading = {"recode": {"followup_months": {"<1": 0.5}}, "missing": {"Size": 0}}
    text, dataset = draft(clinic, reading=reading)
    assert dataset["missing"] == {"Size": [0, 999]}
    assert audited_cohort(text).outcome.time[0] == 0.5


def test_stray_words(clinic, draft):
    clinic["age"] = ["unknown", "NA", *clinic["age"][2:]]
    clinic["size"] = ["<5", *clinic["size"][1:]]
    text, dataset = draft(clinic)
    assert dataset["missing"] == {"age": ["unknown", "NA"]} and "size" in dataset["ignore"]
    assert "'unknown' in data row 1" in text and "'<5' in data row 1" in text
    assert audited_cohort(text).patients.table.series("age").isna().sum() == 2


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0, 1, 2, 9], [9]),
        ([*range(9, 18), 98, 99], [98, 99]),
        ([*range(20), -1], [-1]),
        ([*range(20, 100)], None),
        ([*range(10)], None),
        ([-1, 0, 1], None),
        ([*range(-9, 9)], None),
    ],
)
def test_missing_codes_are_those_that_stand_apart(clinic, draft, values, codes):
    found = draft(clinic.assign(x=np.resize(values, ROWS)))[1]["missing"].get("x")
    assert (found and sorted(found)) == codes


def test_unknown_outcomes_are_no_controls_and_other_deaths_compete(clinic, draft):
    clinic.loc[:4, "status"] = ["Unknown", "NA", "died of other causes", "died of other causes", "lost"]
    text, dataset = draft(clinic)
    assert dataset["missing"]["status"] == ["Unknown", "NA"]
    assert dataset["competing"] == ["died of other causes"]
    assert audited_cohort(text).outcome.status[:3].tolist() == [2, 2, 0]


def test_few_events_get_fewer_folds(clinic, draft):
    clinic = clinic[["age", "size"]].assign(status=["dead"] * 4 + ["alive"] * (ROWS - 4))
    assert tomllib.loads(draft(clinic)[0])["validation"]["folds"] == 4
    with pytest.raises(InputError, match="too few"):
        draft(clinic[3:])


def test_any_header_survives(clinic, draft):
    names = ['say "when"', "back\\slash", "größe [mm] # 1", "a.b = 'c'", "=SUM(A1)", "<b>", "😀\x7f"]
    text, _ = draft(clinic[["status"]].assign(**dict.fromkeys(names, clinic["size"])))
    assert audited_cohort(text).predictors == tuple(names)


@given(st.text())
def test_any_text_survives_quoting(text):
    assert tomllib.loads(toml.setting(text, [text], comment=text)) == {text: [text]}


HEART = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
METABRIC = ["Age at Diagnosis", "Tumor Size", "Neoplasm Histologic Grade", "Lymph nodes examined positive"]
METABRIC += ["ER Status", "HER2 Status", "Chemotherapy", "Hormone Therapy"]
# File, what `init` is told, the keys of the reference analysis, its AUC, and the leaks to leave out.
# The reference AUCs are of scikit-learn's logistic regression, without those censored before the horizon.
PUBLIC = {
    "metabric": (
        "brca_metabric_clinical_data.tsv",
        {"outcome": "Overall Survival Status", "event": "1:DECEASED"},
        {"horizon": 60, "predictors": METABRIC},
        0.747,
        {"Patient's Vital Status", "Relapse Free Status", "Relapse Free Status (Months)"},
    ),
    "maastro": (
        "Stage3_anonymized.csv",
        {"outcome": "deadstat"},
        {"horizon": 2, "predictors": ["age", "who3g", "tstage", "nstage", "eqd2"]},
        0.626,
        {"survmonth", "survyear", "yearrt", "study_id"},
    ),
    "lung1": (
        "NSCLC-Radiomics-Lung1.clinical-version3-Oct-2019.csv",
        {"outcome": "deadstatus.event"},
        {"horizon": 730.5},
        0.571,
        {"Survival.time", "PatientID"},
    ),
    "gusto": (
        "gusto.rda",
        {"outcome": "day30"},
        {
            "predictors": [
                "age",
                "sex",
                "Killip",
                "sysbp",
                "pulse",
                "miloc",
                "pmi",
                "dia",
                "smk",
                "height",
                "weight",
            ]
        },
        0.818,
        {"regl"},
    ),
    "coimbra": ("dataR2.csv", {"outcome": "Classification", "event": "2"}, {}, 0.797, set()),
    "heart": (
        "uci_heart/processed.va.data",
        {"outcome": "num", "event": [1, 2, 3, 4], "header": HEART.split()},
        {"predictors": HEART.split()[:-1], "missing": {"chol": [0]}},
        0.876,
        set(),
    ),
    "minnesota": (
        "minnbreast.csv.gz",
        {"outcome": "cancer"},
        {"predictors": ["parity", "mother_breast", "sisters_breast"]},
        0.571,
        {"nbreast", "proband", "endage", "fatherid", "motherid"},
    ),
}


@pytest.fixture(scope="module")
def public_drafts(shared):
    return {name: draft_suite(shared / "cohorts" / file, **told) for name, (file, told, *_) in PUBLIC.items()}


@pytest.fixture(scope="module")
def public_aucs(shared, public_drafts, tmp_path_factory):
    datasets = {}
    for name, text in public_drafts.items():
        (dataset,) = tomllib.loads(text)["datasets"].values()
        datasets[name] = dataset | PUBLIC[name][2]
    hospitals = sorted((shared / "cohorts" / "uci_heart").iterdir())
    datasets["heart"]["files"] = {path.stem: str(path) for path in hospitals}
    del datasets["heart"]["file"]
    suite = {
        "name": "public",
        "datasets": datasets,
        "validation": {"repeats": 1, "rebalance": "none", "permutation": False},
        "estimators": {"logistic": {}},
    }
    summary = riskbench.run(suite, out=tmp_path_factory.mktemp("results"), jobs=1).summary
    overall = summary[(summary["metric"] == "auc") & (summary["subgroup"].fillna("") == "")]
    return overall.set_index("dataset")["value"]


@pytest.mark.parametrize("name", PUBLIC)
def test_drafts_of_public_cohorts_leave_the_leaks_out(public_drafts, name):
    assert not PUBLIC[name][4] & set(audited_cohort(public_drafts[name]).predictors)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_cohorts_land_near_their_reference(public_aucs, name):
    assert public_aucs[name] == pytest.approx(PUBLIC[name][3], abs=0.03)
