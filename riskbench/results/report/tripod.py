"""The TRIPOD+AI checklist, with what the run can answer filled in."""

from dataclasses import dataclass

from riskbench.results.records import Study
from riskbench.results.report import methods
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import count, known, listed, sentences

_NOT_APPLICABLE = "Does not apply."


@dataclass(frozen=True)
class Item:
    number: str
    asks: str
    known: str = ""
    is_open: bool = True
    """Only the author can finish it."""


def _answered(number: str, asks: str, answer: str) -> Item:
    return Item(number, asks, answer, is_open=not answer)


def checklist(study: Study, datasets: list[Dataset]) -> dict[str, list[Item]]:
    develops = any(not data.is_score(key) for data in datasets for key in data.stored)
    scores = dict.fromkeys(
        text
        for data in datasets
        for key in data.stored
        if not data.is_column(key) and (text := data.recipe(key).get("describes"))
    )
    aim = "Models were developed and evaluated." if develops else "Existing models were evaluated."
    return {
        "Title, abstract and introduction": [
            Item("1", "A title that gives the kind of study, the population and the outcome"),
            Item("2", "An abstract"),
            Item(
                "3a",
                "The clinical problem, and the models that exist",
                (scores and f"Run here: {'; '.join(scores)}.") or "",
            ),
            Item("3b", "Who the model is for, who would use it, and at what point in care"),
            Item("3c", "Known inequalities in health between groups"),
            Item("4", "The aims: to develop, to evaluate, or both", aim),
        ],
        "Methods: data": _data(datasets),
        "Methods: analysis": _analysis(study, datasets, develops),
        "Open science and involvement": [
            Item("18a", "Funding, and the funders’ part"),
            Item("18b", "Conflicts of interest"),
            Item("18c", "Where the protocol is"),
            Item("18d", "Registration"),
            Item("18e", "Access to the data"),
            Item(
                "18f",
                "Access to the code",
                "The suite file, with the versions under Methods, repeats the analysis.",
            ),
            Item("19", "How patients and the public took part"),
        ],
        "Results": _results(datasets, develops),
        "Discussion": [
            Item("25", "What the results mean, for fairness too, beside earlier work", "See The answer."),
            Item(
                "26",
                "Limitations, and their effect on bias and generality",
                "See any cautions under The answer.",
            ),
            Item("27a", "What to do in practice when an input is poor or missing"),
            Item("27b", "What users must do and know to apply the model"),
            Item("27c", "What research should come next"),
        ],
    }


def _data(datasets: list[Dataset]) -> list[Item]:
    sources = (
        f"{data.name}: {data.about.get('source') or ('simulated' if data.truth else 'a table')}"
        for data in datasets
    )
    reasons = dict.fromkeys(
        step["reason"] for data in datasets for step in data.about.get("flow", {}).get("steps", ())
    )
    sites = dict.fromkeys(site for data in datasets for site in data.about.get("sites", ()))
    events = dict.fromkeys(data.event for data in datasets)
    sizes = [
        f"{data.name} has {count(row.n, 'patient')}, against Riley’s minimum of {count(row.required)}"
        for data in datasets
        for row in data.rows("sample_size")
        if known(row.required)
    ]
    return [
        Item("5a", "Where the data came from, and why they suit the question", f"{'; '.join(sources)}."),
        Item("5b", "The dates of recruitment and follow-up"),
        Item("6a", "The setting, and the centres", f"Sites: {listed(sites, 12)}." if sites else ""),
        Item("6b", "Who was eligible", f"Excluded here: {listed(reasons, 12)}." if reasons else ""),
        Item("6c", "Treatments given, and how the analysis treats them"),
        Item(
            "7",
            "Cleaning and quality checks, and whether they were alike across groups",
            _see(datasets, "flow", "Patients"),
        ),
        Item("8a", "The outcome, its horizon, and how it was ascertained", f"{'; '.join(events)}."),
        Item("8b", "Who judged the outcome, if that took judgement"),
        Item("8c", "Blinding of those who judged the outcome"),
        Item("9a", "How the candidate predictors were chosen"),
        Item(
            "9b", "Each predictor, and how and when it was measured", _see(datasets, "table_one", "Patients")
        ),
        Item("9c", "Who judged the predictors, if that took judgement"),
        Item("10", "Why the sample is large enough", f"{'; '.join(sizes)}." if sizes else ""),
        _answered("11", "How missing values were handled", methods.missing_values(datasets)),
    ]


def _analysis(study: Study, datasets: list[Dataset], develops: bool) -> list[Item]:
    thresholds = [f"{100 * cut:g}%" for cut in study.report.get("thresholds") or ()]
    subgroups = dict.fromkeys(column for data in datasets for column in data.subgroups)
    pooled = any(data.rows("sites") for data in datasets)
    external = _has_external(datasets)
    rebalanced = methods.imbalance(datasets)
    fitted = sentences("See the table of models under Methods.", methods.tuning(datasets))
    return [
        _answered("12a", "How the data were divided", methods.validation(datasets)),
        _answered("12b", "How predictors were transformed", methods.preparation(datasets) or _NOT_APPLICABLE),
        Item("12c", "The kinds of model and why, their tuning, and internal validation", fitted),
        _answered(
            "12d",
            "How differences between clusters were handled",
            "Results are given for each site, with a random-effects summary."
            if pooled
            else "No sites were compared.",
        ),
        _answered(
            "12e", "The measures and plots used to judge and compare models", methods.measures(datasets)
        ),
        _answered(
            "12f", "Any updating of a model", methods.recalibration(datasets) or "No model was updated."
        ),
        _answered(
            "12g",
            "How the evaluated risks were calculated",
            "By the models under Methods. The file predictions.parquet has each held-out risk.",
        ),
        Item(
            "13",
            "Any correction for class imbalance: why, how, and recalibration after it",
            rebalanced or ("Training sets were not rebalanced." if develops else _NOT_APPLICABLE),
            is_open=bool(rebalanced),
        ),
        Item(
            "14",
            "What was done about fairness",
            f"Results are given by {listed(subgroups)}." if subgroups else "",
        ),
        Item(
            "15",
            "What a model puts out, and the reasons for any threshold",
            sentences("A probability of the event.", thresholds and f"Thresholds: {listed(thresholds, 12)}."),
            is_open=bool(thresholds),
        ),
        Item(
            "16",
            "How the evaluation data differ from the development data",
            _see(datasets, "table_one_by_cohort", "Patients")
            or ("" if external else "Both come from one cohort."),
            is_open=external,
        ),
        Item("17", "Ethical approval and consent"),
    ]


def _results(datasets: list[Dataset], develops: bool) -> list[Item]:
    sizes = (
        f"{data.name}: {count(len(data.outcome), 'patient')}, {count(data.outcome.case.sum(), 'event')}"
        for data in datasets
    )
    coefficients = any(data.rows("coefficients") for data in datasets)
    external = _has_external(datasets)
    subgroups = any(not data.is_site(column) for data in datasets for column in data.subgroups)
    return [
        Item(
            "20a",
            "The flow of patients, with and without the outcome, and the length of any follow-up",
            _see(datasets, "flow", "Patients"),
            is_open=any(data.outcome.time is not None for data in datasets),
        ),
        Item(
            "20b",
            "The patients’ characteristics, dates, treatments and missing values",
            _see(datasets, "table_one", "Patients"),
        ),
        _answered(
            "20c",
            "Predictors and outcome in the evaluation data, beside the development data",
            _see(datasets, "table_one_by_cohort", "Patients") if external else _NOT_APPLICABLE,
        ),
        _answered("21", "Patients and events in each analysis", f"{'; '.join(sizes)}."),
        Item(
            "22",
            "The model in full, so that others can apply it",
            sentences(
                coefficients and "See coefficients.csv.", "The command riskbench export saves a fitted model."
            )
            if develops
            else _NOT_APPLICABLE,
            is_open=develops,
        ),
        _answered(
            "23a",
            "Performance with intervals, in key subgroups too",
            f"See {listed(['Leaderboard', 'Calibration', *(['Subgroups'] if subgroups else [])])}.",
        ),
        _answered(
            "23b",
            "How performance varies between clusters",
            "See Sites." if any(data.rows("sites") for data in datasets) else _NOT_APPLICABLE,
        ),
        _answered(
            "24",
            "The results of any updating",
            "Recalibrated models are on the leaderboard."
            if methods.recalibration(datasets)
            else _NOT_APPLICABLE,
        ),
    ]


def _has_external(datasets: list[Dataset]) -> bool:
    """Whether any model was evaluated away from the data that it was developed on."""
    return any(
        data.evaluation.scheme == "external" or any(map(data.is_score, data.stored)) for data in datasets
    )


def _see(datasets: list[Dataset], key: str, section: str) -> str:
    return f"See {section}." if any(key in data.about for data in datasets) else ""
