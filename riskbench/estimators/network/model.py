"""The `bayes_net` learner."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from riskbench.arrays import Floats
from riskbench.datasets.table import Table
from riskbench.estimators.constraints import NOT_NEGATIVE, Interval, StrOptions
from riskbench.estimators.federation.raw import RawLearner
from riskbench.estimators.federation.sites import LocalSites
from riskbench.estimators.network.graph import named_parents
from riskbench.estimators.network.learning import learn_network, outcome_name
from riskbench.estimators.traits import declare


@declare(
    inputs="raw",
    missing=True,
    importance="mutual information",
    space=lambda trial: {
        "bins": trial.suggest_int("bins", 2, 5),
        "alpha": trial.suggest_float("alpha", 0.5, 100, log=True),
    },
)
class BayesNet(RawLearner):
    """A discrete Bayesian network, learned by EM and read by exact inference, so nothing is imputed.

    `structure` is "naive", "into_outcome", "pc" (tested at `significance`) or arcs such as
    [["age", "outcome"]]. A numeric column gets at most `bins` states. Each row of a table starts with `alpha`
    imaginary patients, unless `equivalent_sample_size` asks for the BDeu prior.
    """

    _parameter_constraints: ClassVar = {
        "structure": [StrOptions({"naive", "into_outcome", "pc"}), list, tuple],
        "bins": [Interval(Integral, 2, 20, closed="both")],
        "alpha": [Interval(Real, 1e-9, None, closed="left")],
        "equivalent_sample_size": [Interval(Real, 1e-9, None, closed="left"), None],
        "significance": [Interval(Real, 0, 1, closed="neither")],
        "max_iter": [Interval(Integral, 1, 10_000, closed="both")],
        "tol": [NOT_NEGATIVE],
    }

    def __init__(
        self,
        structure: Any = "naive",
        bins: int = 3,
        alpha: float = 5.0,
        equivalent_sample_size: float | None = None,
        significance: float = 0.05,
        max_iter: int = 200,
        tol: float = 1e-4,
    ) -> None:
        self.structure = structure
        self.bins = bins
        self.alpha = alpha
        self.equivalent_sample_size = equivalent_sample_size
        self.significance = significance
        self.max_iter = max_iter
        self.tol = tol

    def check_cohort(self, predictors: Sequence[str], timed: bool) -> None:
        if not isinstance(self.structure, str):
            named_parents(self.structure, [*predictors, outcome_name(predictors)])

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X, y, sample_weight)
        self.network_, self.diagnostics_ = learn_network(LocalSites([rows]), self, rows=rows)
        self.n_iter_ = int(self.diagnostics_["em_rounds"])
        return self

    def _table_risk(self, table: Table) -> Floats:
        return self.network_.risk(table)

    @property
    def feature_importances_(self) -> Floats:
        return self.network_.information()

    @property
    def details_(self) -> dict[str, Any]:
        return self.network_.details()
