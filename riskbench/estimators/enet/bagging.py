"""The ensemble penalised logistic regression (EPLR) of Liu et al. 2024."""

from importlib.util import find_spec
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from riskbench.arrays import Bools, Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.constraints import POSITIVE, SHARE, Interval, StrOptions
from riskbench.estimators.enet.path import Bag, Judges, best_on_path, glmnet_path, largest_penalty, make_bag
from riskbench.estimators.enet.risk_scale import fit_risk_scale
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.sigmoid import Mixture
from riskbench.estimators.traits import declare

_PATH = np.geomspace(1, 1e-3, 21)
"""Penalties to try, as shares of the largest."""
_MAX_JUDGES = 1_000
"""Rows of each class that choose the penalties."""
_MAX_SCALE_ROWS = 10_000
"""Rows of each class that set the scale of risk."""


def _space(trial: Any) -> dict[str, Any]:
    return {"l1_ratio": trial.suggest_float("l1_ratio", 0.05, 1.0)}


@declare(inputs="encoded", balances=True, importance="selection frequency", space=_space)
class BaggedElasticNet(Learner):
    """Elastic-net logistic regressions on balanced bootstrap samples, averaged and put on the risk scale.

    A bag draws as many cases, and as many controls, as the rarer class has rows, up to `max_samples` in
    all. Sample weights are the chances of being drawn. `alpha` is the penalty (glmnet's lambda); None lets
    each bag take the one with the least balanced deviance on rows outside it. `l1_ratio` is glmnet's alpha.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 10_000, closed="both")],
        "l1_ratio": [SHARE],
        "alpha": [POSITIVE, None],
        "max_samples": [Interval(Integral, 2, None, closed="left")],
        "solver": [StrOptions({"descent", "glmnet"})],
        "tol": [POSITIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        l1_ratio: float = 0.5,
        alpha: float | None = None,
        max_samples: int = 4_000,
        solver: str = "descent",
        tol: float = 1e-6,
        random_state: Any = None,
    ):
        self.n_estimators = n_estimators
        self.l1_ratio = l1_ratio
        self.alpha = alpha
        self.max_samples = max_samples
        self.solver = solver
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        if self.solver == "glmnet" and not find_spec("glmnet"):
            raise InputError(
                'solver = "glmnet" needs the package python-glmnet. Install it, or drop `solver`.'
            )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        classes: list[Ints] = [np.flatnonzero(y == label) for label in (0, 1)]
        size = min(*map(len, classes), self.max_samples // 2)
        bags = np.hstack([_draw(rows, weight, (self.n_estimators, size), rng) for rows in classes])

        judges, judge_weight = _stand_ins(classes, weight, _MAX_JUDGES, rng)
        centre = X[judges].mean(axis=0)
        columns = np.ascontiguousarray((X[judges] - centre).T, dtype=np.float32)
        labels = y[judges].astype(np.float32)
        say = _balanced(_outside(bags, judges, len(y)) * judge_weight, labels)
        fits = []
        for drawn, bag_say in zip(bags, say, strict=True):
            bag = make_bag(X, y, *np.unique(drawn, return_counts=True), centre)
            fits.append(self._fit_bag(bag, Judges(columns, labels, bag_say)))
        models, self.alphas_ = map(np.array, zip(*fits, strict=True))
        self.coefs_ = models[:, :-1]
        self.intercepts_ = models[:, -1] - self.coefs_ @ centre
        self.mixture_ = Mixture(centre, models[:, -1], self.coefs_)

        rows, row_weight = _stand_ins(classes, weight, _MAX_SCALE_ROWS, rng)
        voters = np.ascontiguousarray(_outside(bags, rows, len(y)).T)
        voters[~voters.any(axis=1)] = True  # a row that is in every bag
        self.scale_ = fit_risk_scale(self.mixture_.log_odds(X[rows], voters), y[rows], row_weight)
        self.diagnostics_ = {
            "median_alpha": float(np.median(self.alphas_)),
            "mean_selected": np.count_nonzero(self.coefs_) / self.n_estimators,
            "out_of_bag_slope": self.scale_.slope,
        }
        return self

    def _fit_bag(self, bag: Bag, judges: Judges) -> tuple[Floats, float]:
        l1_ratio, tol = float(self.l1_ratio), float(self.tol)
        penalties = largest_penalty(bag, l1_ratio) * _PATH
        if self.alpha is not None:
            penalties = np.append(penalties[penalties > self.alpha], self.alpha)
            judges = Judges(*(np.ascontiguousarray(part[..., :0]) for part in judges))
        solved = glmnet_path(bag, penalties, l1_ratio, tol) if self.solver == "glmnet" else np.empty((0, 0))
        return best_on_path(bag, judges, penalties, l1_ratio, tol, solved)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the risk."""
        X = self._scoring_data(X)
        return self.scale_.intercept + self.scale_.slope * self.mixture_.log_odds(X)

    def _risk(self, X: Floats) -> Floats:
        return self.scale_(self.mixture_.log_odds(X))

    @property
    def feature_importances_(self) -> Floats:
        """The share of bags that select each column."""
        return (self.coefs_ != 0).mean(axis=0)

    def predictor_importances(self, owners: Ints) -> Floats:
        """The share of bags that select any of a predictor's columns."""
        selected = np.zeros((np.max(owners) + 1, len(self.coefs_)), bool)
        np.logical_or.at(selected, owners, self.coefs_.T != 0)
        return selected.mean(axis=1)


def _draw(rows: Ints, weight: Floats, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
    chance = weight[rows]
    return rng.choice(rows, shape, p=None if np.ptp(chance) == 0 else chance / chance.sum())


def _stand_ins(
    classes: list[Ints], weight: Floats, most: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """At most so many rows of each class, with weights that make them stand for the whole class."""
    chosen, weights = [], []
    for rows in classes:
        share = weight[rows]
        if len(rows) > most:  # evenly spaced along the shuffled rows' cumulative weight
            rows = rng.permutation(rows)
            ends = np.cumsum(weight[rows])
            marks = (np.arange(most) + 0.5) * (ends[-1] / most)
            rows, counts = np.unique(rows[np.searchsorted(ends, marks)], return_counts=True)
            share = counts * (ends[-1] / most)
        chosen.append(rows)
        weights.append(share)
    return np.concatenate(chosen), np.concatenate(weights)


def _outside(bags: Ints, rows: Ints, n_rows: int) -> Bools:
    """Bags × rows: whether the bag lacks the row."""
    position = np.full(n_rows, len(rows))
    position[rows] = np.arange(len(rows))
    outside = np.ones((len(bags), len(rows) + 1), bool)
    np.put_along_axis(outside, position[bags], False, axis=1)
    return outside[:, :-1]


def _balanced(weights: Floats, y: Floats) -> Floats:
    """Each bag's weights, scaled so that cases and controls have an equal say."""
    totals = np.column_stack([weights @ (1 - y), weights @ y])
    return (weights / np.where(totals > 0, totals, 1)[:, y.astype(int)]).astype(np.float32, order="C")
