"""Federated fitting: `Federated` in one process, and `learn` for sites wherever they are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_consistent_length

from riskbench.arrays import Floats
from riskbench.datasets.table import Table
from riskbench.errors import InputError, suggest
from riskbench.estimators.constraints import InvalidParameterError, StrOptions
from riskbench.estimators.federation.raw import RawLearner
from riskbench.estimators.federation.regression import Regression, learn_regression
from riskbench.estimators.federation.sites import LocalSites, Sites
from riskbench.estimators.learners.base import checked_weights, scaled_weights
from riskbench.estimators.learners.logistic import Logistic
from riskbench.estimators.network.learning import learn_network
from riskbench.estimators.network.model import BayesNet
from riskbench.estimators.network.network import Network
from riskbench.estimators.traits import declare
from riskbench.metrics.outcome import Outcome

FEDERABLE = {"logistic": Logistic, "bayes_net": BayesNet}
RULES = ("exact", "average")


def federable(learner: str, params: Mapping[str, Any] | None) -> Logistic | BayesNet:
    """The learner's settings, checked. What can't work from sums is refused."""
    if learner not in FEDERABLE:
        raise InputError(
            f"{learner!r} can't learn from sums, so it can't be federated. Use logistic or bayes_net."
        )
    settings = FEDERABLE[learner]()
    for key in params or ():
        if key not in settings.get_params():
            raise InputError(f"{learner} has no parameter {key!r}. {suggest(key, settings.get_params())}")
    try:
        settings.set_params(**params or {})._validate_params()
    except InvalidParameterError as error:
        raise InputError(str(error)) from None
    if isinstance(settings, BayesNet) and settings.structure == "pc":
        raise InputError(
            'structure = "pc" can\'t be federated: the tables of its many tests would add up to the rows. '
            "Learn the arcs at one site, and give them as `structure`."
        )
    return settings


def learn(
    sites: Sites, settings: Logistic | BayesNet, rule: str
) -> tuple[Regression | Network, dict[str, float]]:
    """The model, and its diagnostics."""
    before = sites.rounds
    model: Regression | Network
    if isinstance(settings, BayesNet):
        model, diagnostics = learn_network(sites, settings, average=rule == "average")
    else:
        model, diagnostics = learn_regression(sites, settings, average=rule == "average"), {}
    return model, diagnostics | {"rounds": float(sites.rounds - before)}


@declare(inputs="raw", missing=True, balances=True, regression=True, importance="mutual information")
class Federated(RawLearner):
    """`logistic` or `bayes_net`, fitted from each site's sums.

    `exact` adds the sums in every round, and equals the central fit. `average` takes the mean of the sites'
    own models, weighted by their patients. Without `sites`, all rows are one site.
    Weights are scaled as the harness scales them.
    """

    _parameter_constraints: ClassVar = {
        "learner": [StrOptions(set(FEDERABLE))],
        "rule": [StrOptions(set(RULES))],
        "params": [Mapping, None],
    }

    def __init__(
        self, learner: str = "logistic", rule: str = "exact", params: dict[str, Any] | None = None
    ) -> None:
        self.learner = learner
        self.rule = rule
        self.params = params

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sites: Any = None,
        time: Any = None,
        horizon: Any = None,
    ) -> Self:
        """With `time`, y is the status. Censored rows count in imputing and scaling, as they do centrally."""
        settings = federable(self.learner, self.params)
        if time is not None:
            outcome = Outcome(np.asarray(y), np.asarray(time), horizon, sample_weight)
            y, sample_weight = outcome.case.astype(np.intp), outcome.total_weight
        rows = self._training_rows(X, y, None)
        weight = checked_weights(sample_weight, len(rows))
        rows = replace(rows, weight=scaled_weights(weight, rows.y))
        check_consistent_length(weight, sites)
        parts = (
            [rows] if sites is None else [rows.take(np.asarray(sites) == site) for site in np.unique(sites)]
        )
        self.model_, diagnostics = learn(LocalSites(parts), settings, self.rule)
        self.diagnostics_ = diagnostics | {"sites": float(len(parts))}
        return self

    def _table_risk(self, table: Table) -> Floats:
        return self.model_.risk(table)

    @property
    def terms_(self) -> dict[str, float]:
        return self.model_.coefficients() if isinstance(self.model_, Regression) else {}

    @property
    def feature_importances_(self) -> Floats:
        return self.model_.information() if isinstance(self.model_, Network) else np.empty(0)

    @property
    def details_(self) -> dict[str, Any]:
        return self.model_.details()
