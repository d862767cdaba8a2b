"""What a suite file may say. docs/suite-reference.md is generated from these docstrings."""

from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, field_validator

from riskbench.datasets.spec import DatasetSpec, Label
from riskbench.results.settings import ReportSettings
from riskbench.schema import OneOrMore, Settings

Rebalancer = Literal["none", "smote", "borderline", "adasyn", "oversample", "undersample", "tomek", "enn"]
Rebalancing = Annotated[OneOrMore[Literal[Rebalancer, "race"]], Field(min_length=1)]
Calibration = Literal["auto", "none", "sigmoid", "isotonic"]


class Validation(Settings):
    """How models are trained and tested. A dataset's own `validation` table overrides these."""

    scheme: Literal["cv", "holdout", "bootstrap", "leave-site-out", "fixed"] = "cv"
    """Repeated k-fold cross-validation; repeated random splits; the .632+ bootstrap; each site in turn;
    or, for scores alone, all rows at once."""
    folds: Annotated[int, Field(ge=2, le=1000)] = 10
    """For `cv`."""
    repeats: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Of the cross-validation, the holdout split or the bootstrap sample. Default: 20, or 200 samples."""
    test_fraction: Annotated[float, Field(ge=0.01, le=0.99)] = 0.3
    """For `holdout`."""
    rebalance: Rebalancing = ["none", "smote"]
    """Each learner is fitted once with each. `race` picks one of `racers` on inner folds."""
    racers: Annotated[OneOrMore[Rebalancer], Field(min_length=1)] = list(Rebalancer.__args__)  # type: ignore[attr-defined]
    """The candidates of `race`."""
    impute: Literal["simple", "unknown", "multiple", "complete-case"] = "simple"
    """The mean or the commonest category; the same, with being missing as a predictor of its own; chained
    equations, for scores' inputs too; or excluding rows that lack one of the dataset's predictors."""
    imputations: Annotated[int, Field(ge=1, le=100)] = 5
    """For `multiple`."""
    calibrate: Calibration = "auto"
    """`auto` restores the mean risk after rebalancing. `sigmoid` and `isotonic` learn a curve on inner
    folds, for every learner."""
    permutation: bool = True
    """Permutation importance, in the first repeat."""
    timeout: Annotated[FiniteFloat, Field(gt=0, le=1e6)] = 3600
    """Seconds after which one fit is stopped and counted as failed."""


class Range(Settings):
    """A parameter's range. Whole-number ends give whole numbers."""

    low: int | float
    """The least value."""
    high: int | float
    """The greatest value."""
    log: bool = False
    """Search on a logarithmic scale."""


class Tune(Settings):
    """A seeded Optuna search on three inner folds, in every training fold."""

    trials: Annotated[int, Field(ge=1, le=10_000)] = 30
    """Trials that fall behind the median are stopped early."""
    metric: Literal["log_loss", "auc"] = "log_loss"
    """What is optimised. Log loss rewards calibration as well as discrimination."""
    space: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = {}
    """Replaces the learner's own: `{ max_depth = [2, 4], C = { low = 0.01, high = 10.0, log = true } }`."""


class EstimatorSettings(Settings):
    """One model. The table's name is its label."""

    use: Any = None
    """A name from `riskbench list estimators`, `"package.module:Class"`, or `"file.py:Class"` relative to
    the suite file. Default: the label. In Python, also a class or an unfitted estimator."""
    params: dict[str, Any] = {}
    """Passed to the estimator's constructor."""
    datasets: OneOrMore[str] | None = None
    """The datasets that it runs on. Default: all."""
    predictors: OneOrMore[str] | None = None
    """A learner's own predictors, in place of the dataset's."""
    scores: OneOrMore[str] = []
    """Labels of scores in this suite whose log-odds the learner gets too, to show what it adds to them."""
    splines: OneOrMore[str] = []
    """Numeric predictors that enter as restricted cubic splines with four knots."""
    tune: Tune | None = None
    """`true`, or a table: see below."""
    rebalance: Rebalancing | None = None
    """Overrides the validation table's."""
    calibrate: Calibration | None = None
    """Overrides the validation table's. A score is recalibrated, inside the folds, only if set here."""
    federate: Literal["exact", "average"] | None = None
    """Fit `logistic` or `bayes_net` from each site's sums: added up in every round, or averaged once."""
    columns: dict[str, str] = {}
    """For a score: input → the column that holds it, as `{ size_mm = "size" }`."""
    constants: dict[str, Label] = {}
    """For a score: input → one value for every row."""
    recode: dict[str, dict[str, Label]] = {}
    """For a score: input → the table's values → the score's codes, as `{ chemo = { YES = 2, NO = 0 } }`."""

    @field_validator("tune", mode="before")
    @classmethod
    def _true_means_defaults(cls, tune: Any) -> Any:
        return ({} if tune else None) if isinstance(tune, bool) else tune


class DatasetSettings(DatasetSpec):
    """One table of patients. The table's name is its label."""

    simulate: str | None = None
    """A simulator, as `FAMILY/VARIANT`. It brings its own settings, which yours override."""
    params: dict[str, Any] | None = None
    """The simulator's parameters, such as `{ n = 5000 }`."""
    seed: int | None = None
    """The simulator's seed. Default: the suite's."""
    extends: str | None = None
    """Another dataset, whose settings this one starts from: for another horizon, outcome or selection."""
    validates: str | None = None
    """Makes this an external cohort for the models fitted on all rows of that dataset. It inherits the
    settings, may override them, and never reaches a fit."""
    hold_out: dict[str, str] | None = None
    """External cohorts split off from these rows, as label → condition: `{ later = "year >= 2005" }`.
    A dataset table with that label may add settings."""
    recalibrate: Literal["intercept", "sigmoid"] | None = None
    """For an external cohort: also show each model with its intercept, or its intercept and slope, learned
    there by cross-fitting."""
    validation: Validation | None = None
    """Overrides keys of the suite's `[validation]`."""


class Suite(Settings):
    """The top of the file."""

    name: Annotated[str, Field(max_length=100)]
    """Names the results folder and the MLflow experiment. Default: the file's name."""
    description: str = ""
    """What the study is for."""
    seed: int = 1
    """All randomness derives from it."""
    datasets: Annotated[dict[str, DatasetSettings], Field(min_length=1)]
    """A `[datasets.LABEL]` table for each."""
    estimators: Annotated[dict[str, EstimatorSettings], Field(min_length=1)]
    """An `[estimators.LABEL]` table for each."""
    validation: Validation = Validation()
    """The `[validation]` table."""
    report: ReportSettings = ReportSettings()
    """The `[report]` table."""

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if (
            not name.strip(". ")
            or name != name.strip()
            or name.startswith("mlflow.")
            or set(name) & set('/\\:*?"<>|')
        ):
            raise ValueError(f"{name!r} can't name a folder. Use letters, digits, spaces, - and _.")
        if not name.isprintable():
            raise ValueError(f"{name!r} holds a control character.")
        return name

    @field_validator("estimators", "datasets")
    @classmethod
    def _labels_are_usable(cls, tables: dict[str, Any]) -> dict[str, Any]:
        for label in tables:
            if not label.strip() or not label.isprintable() or len(label) > 200:
                raise ValueError(f"the label {label[:50]!r} must be 1 to 200 printable characters.")
        return tables
