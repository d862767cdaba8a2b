import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.table import Table
from riskbench.datasets.table_one import table_one
from riskbench.metrics.outcome import Outcome
from riskbench.results.records import Fit
from tests.browser import browser_page
from tests.results.tables.studies import blurred, make_cohort, make_evaluation, make_model, make_study

ODD = '<b>"&amp;</b> =SUM(A1) $x$ {{ 7*7 }}'
LONG = "gradient boosting with a long label, tuned on inner folds"
NETWORK = {
    "outcome": {"states": ["no event", "event"], "parents": [], "table": [0.7, 0.3]},
    ODD: {"states": ["low", ODD], "parents": ["outcome"], "table": [[0.9, 0.1], [0.25, 0.75]]},
}

_MISPLACED_TEXT = """() => [...document.querySelectorAll("svg[role=img]")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")]
        .map(one => [one.textContent, one.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
        && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    return texts.filter(([, box], at) =>
        box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1
        || box.bottom > frame.bottom + 1 || texts.slice(0, at).some(([, other]) => meet(box, other))
    ).map(([text]) => svg.querySelector("title").textContent + ": " + text);
})"""


def described(name, seed):
    """A timed cohort with sites, and odd text wherever a user can put it."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(60, 9, 400), ODD: pd.Categorical(rng.choice(["a", ODD], 400))})
    rows = Table.from_frame(frame)
    halves = table_one([("Event", rows.take(np.arange(100))), (ODD, rows.take(np.arange(100, 400)))])
    gaps = {"predictor": ODD, "missing": 40, "share": 0.1, "share_in_events": 0.2, "share_in_others": None}
    about = {
        "source": ODD,
        "outcome": {"column": ODD, "values": [{"label": "dead", "meaning": "event", "n": 100}]},
        "horizon": 5.0,
        "time_unit": "years",
        "flow": {"rows": 450, "steps": [{"reason": f"{ODD} {LONG} {LONG}", "excluded": 50}]},
        "table_one": halves,
        "table_one_by_cohort": halves,
        "missingness": [gaps],
        "remarks": [ODD],
    } | {"n": 400, "events": 100, "competing": 0, "censored": 90, "complete_rows": 360}
    subgroups = {ODD: pd.Categorical(rng.choice([ODD, LONG], 400))}
    ids = np.array([f"patient-{at}" for at in range(400)], dtype=object)
    return make_cohort(name, seed=seed, timed=True, sites=3, about=about, subgroups=subgroups, id=ids)


def crowd(count):
    def models(cohort, splits):
        def fit():
            counts = dict.fromkeys(["cases_before", "controls_before", "cases_after", "controls_after"], 90)
            importance = {"permutation": {ODD: 0.1, LONG: 0.02}}
            return Fit(importance=importance, chosen={ODD: 3}, diagnostics=counts | {"r_hat": 1.2})

        risk, final = cohort.true_risk, Fit(coefficients={ODD: 0.5}, details={"network": NETWORK})
        return [
            make_model(ODD, blurred(risk, 1)(None), splits, fixed=True, describes=ODD, params={ODD: ODD}),
            make_model("broken", lambda split: None, splits),
            *(
                make_model(
                    f"{LONG} {at // 2}",
                    blurred(risk, 0.2 + at / 10, at),
                    splits,
                    rebalance="smote" if at % 2 else "none",
                    fit=fit,
                    final=None if at else final,
                )
                for at in range(count)
            ),
        ]

    return models


def full_study():
    cohorts = [(described(ODD, 0), 20), (described("a/b", 1), 2), (described("A b", 2), 2)]
    evaluations = [make_evaluation(cohort, models=crowd(count), repeats=1) for cohort, count in cohorts]
    return make_study(*evaluations, title=ODD, thresholds=[0.2])


def test_a_full_study_has_every_part_and_no_patient(report):
    page = report(full_study())
    kinds = "auc differences roc decision calibration rebalancing predictors subgroups sites"
    kinds += " risk-groups network flow"
    assert {f"a-b-{kind}{twin}" for kind in kinds.split() for twin in ("", "-2")} < page.figures.keys()
    assert "across-datasets-ranks" in page.figures
    assert len(page.figures) == page.source.count('role="img"')
    for file in page.figures.values():
        ElementTree.parse(file)
    for part in (
        "Random-effects summary over sites",
        "Friedman’s χ²",
        "Riley’s criteria",
        "Characteristics of the patients, by cohort",
        f"{ODD} 40 10.0% 20.0% not estimable",
        f"{ODD}, given outcome low {ODD} no event 0.900 0.100 event 0.250 0.750",
        f"{ODD} 3 (5 of 5)",
        "R-hat up to 1.20",
        "Acting at a risk of 20%",
    ):
        assert part in page.text
    assert "patient-" not in page.source
    assert not re.search(r"\b(nan|inf|None)\b", page.source)


def test_it_opens_offline_with_users_text_as_text_and_every_label_legible(report):
    written = report(full_study())
    with browser_page() as page:
        page.context.set_offline(True)
        page.goto(written.path.as_uri())
        assert (page.errors, page.requests) == ([], [written.path.as_uri()])
        assert page.title() == page.inner_text("h1") == ODD
        assert page.locator("b", has_text=re.compile('^"&"$')).count() == 0
        assert page.locator("svg text", has_text="=SUM(A1) $x$").count() > 0
        assert page.evaluate(_MISPLACED_TEXT) == []
        links = page.locator("nav a").evaluate_all("links => links.map(link => link.hash.slice(1))")
        assert all(f'id="{link}"' in written.source for link in links)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_sections_with_nothing_to_say_are_absent(report):
    def models(cohort, splits):
        return [make_model("score", cohort.true_risk, splits, fixed=True)]

    page = report(make_study(make_evaluation(make_cohort(subgroups={}), "fixed", models)))
    assert page.sections == [
        "Leaderboard",
        "Discrimination and clinical usefulness",
        "Calibration",
        "Other measures",
    ]
    assert "DeLong" in page.methods
    assert not re.search("Nadeau|Holm|SMOTE|censor|tuned", page.methods)


@pytest.mark.parametrize(
    ("scheme", "design"),
    [
        ("cv", "5-fold cross-validation, repeated 3 times"),
        ("holdout", "3 random 70/30 splits"),
        ("bootstrap", "the .632+ bootstrap with 3 samples"),
        ("leave-site-out", "leaving out each of 4 sites in turn"),
        ("external", "external validation of the models developed on home"),
    ],
)
def test_the_methods_say_what_ran(report, scheme, design):
    cohort = make_cohort(competing=True, sites=4)
    methods = report(make_study(make_evaluation(cohort, scheme, developed_on="home"))).methods
    assert f"estimated by {design}." in methods
    assert "inverse probability of censoring" in methods and "SMOTE" in methods
    assert ("Nadeau" in methods) == (scheme != "external")


def test_the_methods_say_each_thing_once_and_of_the_right_datasets(report):
    evaluations = [make_evaluation(make_cohort(name), repeats=count) for name, count in (("a", 1), ("b", 2))]
    methods = report(make_study(*evaluations)).methods
    assert "In b, performance was estimated by 5-fold cross-validation, repeated twice." in methods
    assert methods.count("stratified") == 1 and "In all datasets, splits were stratified" in methods


def test_the_checklist_leaves_open_what_only_the_author_knows(report):
    rows = report(make_study()).between("<h2>TRIPOD+AI", "</section>")
    assert "17 Ethical approval and consent author" in rows
    assert "21 Patients and events in each analysis clinic: 400 patients, 115 events. 22" in rows


def test_a_subgroup_without_events_is_not_estimable(report):
    case = make_cohort().outcome.case
    arm = pd.Categorical(np.where(~case & (np.arange(400) < 60), "spared", "others"))
    page = report(make_study(make_evaluation(make_cohort(subgroups={"arm": arm}))))
    assert f"spared {(arm == 'spared').sum()} 0 not estimable not estimable" in page.text


def test_models_side_by_side_are_on_the_same_patients(report):
    def models(cohort, splits):
        risk = cohort.true_risk
        narrow = np.where(risk < 0.5, risk, np.nan)
        return [make_model("all", risk, splits, fixed=True), make_model("some", narrow, splits, fixed=True)]

    page = report(make_study(make_evaluation(make_cohort(timed=True), "fixed", models), thresholds=[0.2]))
    for caption in ("Performance at the decision", "Further measures", "Overall performance"):
        wide, narrow = re.search(r" all (.*) some (.*)", page.between(caption, "</table>")).groups()
        assert wide == narrow
    for curves in (page.tables.roc, page.tables.decision):
        wide, narrow = (curves[curves.estimator == name].iloc[:, 3:].to_numpy() for name in ("all", "some"))
        assert len(wide) and np.array_equal(wide, narrow)
    assert page.tables.summary.query("estimator == 'all' and subgroup == ''").n.eq(400).all()
    assert "Difference in AUC" in page.between("Discrimination by subgroup", "</table>")


def test_warnings_are_shown(report):
    def models(cohort, splits):
        return [make_model("svm", cohort.true_risk, splits, fit=lambda: Fit(warnings=["did not converge"]))]

    page = report(make_study(make_evaluation(models=models)))
    assert "Fitting raised warnings for svm." in page.answer
    assert "svm did not converge 15" in page.text


@pytest.mark.parametrize("hospitals", [0, 2])
def test_a_tumours_site_is_no_hospital_and_the_word_missing_is_a_level(report, hospitals):
    organ = pd.Categorical(np.array(["lung", "missing", None])[np.arange(400) % 3])
    page = report(
        make_study(make_evaluation(make_cohort(sites=hospitals, subgroups={"site": organ}), "external"))
    )
    assert ("Sites" in page.sections) == bool(hospitals)
    assert re.search(
        r"lung 134 .* missing 133 .* \(no value\) 133 ",
        page.between("Discrimination by subgroup", "</table>"),
    )


@pytest.mark.parametrize(
    ("scheme", "pooling"), [("fixed", "Rubin"), ("holdout", "averaged over imputations")]
)
def test_the_methods_claim_no_pooling_that_did_not_happen(report, scheme, pooling):
    def models(cohort, splits):
        return [make_model("score", np.tile(cohort.true_risk, (3, 1)), splits, fixed=True, imputations=3)]

    evaluation = make_evaluation(described("clinic", 0), scheme, models, repeats=1)
    evaluation.validation["impute"] = "multiple"
    methods = report(make_study(evaluation)).methods
    assert re.findall("Rubin|averaged over imputations|means over splits", methods) == [pooling]


def test_the_numbers_at_risk_are_exact(report):
    cohort = make_cohort(timed=True)
    risk, time = cohort.true_risk, cohort.outcome.time

    def models(cohort, splits):
        return [make_model("score", risk, splits, fixed=True)]

    figure = report(make_study(make_evaluation(cohort, "fixed", models))).figures["clinic-risk-groups"]
    texts = [each.text for each in ElementTree.parse(figure).iter("{http://www.w3.org/2000/svg}text")]
    ticks = texts[texts.index("100") + 1 : texts.index("Time (years)")]
    groups = risk <= risk.mean(), risk > risk.mean()
    expected = [str(np.sum(group & (time >= float(tick)))) for group in groups for tick in ticks]
    assert len(ticks) > 2 and texts[texts.index("At risk") + 1 : texts.index("Low risk")] == expected


@pytest.mark.parametrize("trouble", ["no events", "every fit failed", "constant risks", "perfect risks"])
def test_a_hopeless_dataset_still_gets_a_page(report, trouble):
    cohort = make_cohort(timed=True, sites=2)
    if trouble == "no events":
        cohort = make_cohort(outcome=Outcome(np.zeros(400, dtype=np.int8)), sites=2)
    risk = {
        "no events": cohort.true_risk,
        "every fit failed": lambda split: None,
        "constant risks": np.zeros(400),
        "perfect risks": cohort.outcome.case.astype(float),
    }[trouble]

    def models(cohort, splits):
        return [make_model("rf", risk, splits, rebalance=method) for method in ("none", "smote")]

    page = report(make_study(make_evaluation(cohort, "external", models), thresholds=[0.2]))
    assert (page.headlines == ["No model could be ranked."]) == (trouble in ("no events", "every fit failed"))
    assert not re.search(r"\b(nan|inf|None)\b", page.source)


def test_the_same_results_give_the_same_bytes_and_stale_figures_go(report):
    report(make_study(make_evaluation(make_cohort("old"))))
    first = report(make_study())
    drawn = {name: file.read_bytes() for name, file in first.figures.items()}
    assert all(name.startswith("clinic-") for name in drawn)
    second = report(make_study())
    assert second.source == first.source
    assert {name: file.read_bytes() for name, file in second.figures.items()} == drawn
