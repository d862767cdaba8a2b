"""Bayesian logistic regression with a random intercept for each group."""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from riskbench.arrays import Bools, Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.calibration import Sigmoid
from riskbench.estimators.constraints import NOT_NEGATIVE, POSITIVE, Interval
from riskbench.estimators.glmm.approximation import approximate
from riskbench.estimators.glmm.posterior import Problem
from riskbench.estimators.glmm.sampler import MAX_R_HAT, sample
from riskbench.estimators.learners.base import Learner, checked_weights, scaled_weights
from riskbench.estimators.sigmoid import Mixture
from riskbench.estimators.traits import declare

MAX_COLUMNS = 1_000
_LEAST_GROUPED_SHARE = 0.1
_MAX_PREDICTIVE_DRAWS = 800
_OWN_GROUP = "Fitted without random intercepts: a predictor seems to hold outcomes from the row's own group."


def _space(trial: Any) -> dict[str, Any]:
    return {"prior_sd": trial.suggest_float("prior_sd", 0.05, 10.0, log=True)}


@declare(regression=True, space=_space)
class BayesianGLMM(Learner):
    """Risks are posterior means for a member of a new group, whose intercept is integrated out.

    Slopes have the prior N(0, `prior_sd`²), the intercept N(0, `intercept_prior_sd`²), and the groups'
    variance an inverse gamma. Each chain takes `n_draws`, and up to eight times as many until every
    parameter has `min_ess` effective draws.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "prior_sd": [POSITIVE],
        "intercept_prior_sd": [POSITIVE],
        "variance_shape": [POSITIVE],
        "variance_scale": [POSITIVE],
        "n_chains": [Interval(Integral, 1, 64, closed="both")],
        "n_draws": [Interval(Integral, 10, 100_000, closed="both")],
        "min_ess": [NOT_NEGATIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        prior_sd: float = 5.0,
        intercept_prior_sd: float = 5.0,
        variance_shape: float = 1.0,
        variance_scale: float = 1.0,
        n_chains: int = 4,
        n_draws: int = 200,
        min_ess: float = 200,
        random_state: Any = None,
    ):
        self.prior_sd = prior_sd
        self.intercept_prior_sd = intercept_prior_sd
        self.variance_shape = variance_shape
        self.variance_scale = variance_scale
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.min_ess = min_ess
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, labels, weight = self._training_data(X, y, sample_weight)
        if X.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"mcmc_glmm takes up to {MAX_COLUMNS:,} columns, counting each category, and was given "
                f"{X.shape[1]:,}. Give it fewer `predictors`, or use bagged_enet."
            )
        codes = None if groups is None else _group_codes(groups, checked_weights(sample_weight, len(y)) > 0)
        if codes is not None and _reveal_a_variance(codes, labels, X.shape[1] + 1):
            self._sample(X, labels, weight, codes)
            if self._misleads_new_groups(X, labels, weight / weight.mean()):
                warnings.warn(_OWN_GROUP, stacklevel=2)
                self._sample(X, labels, weight, None)
        else:
            self._sample(X, labels, weight, None)
        if (r_hat := self.diagnostics_["r_hat"]) > MAX_R_HAT:
            message = f"The chains disagree (R-hat {r_hat:.2f}). Raise n_draws, or lower prior_sd."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _sample(self, X: Floats, labels: Ints, weight: Floats, codes: Ints | None) -> None:
        if codes is None:
            X, labels, weight = _merge_equal_rows(
                X, labels, np.maximum(weight, scaled_weights(weight, labels))
            )
        else:
            # Heavy rows would pass for a large family in which all agree, and inflate the variance.
            order = np.argsort(codes, kind="stable")
            X, labels, weight, codes = X[order], labels[order], weight[order] / weight.mean(), codes[order]

        centre = weight @ X / weight.sum()
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        problem = self._problem(X, labels, weight, codes, centre)
        chains, r_hat, ess = sample(problem, self.n_chains, self.n_draws, self.min_ess, rng)
        self.diagnostics_ = {
            "r_hat": r_hat,
            "ess": ess,
            "groups": 0.0 if codes is None else float(codes[-1] + 1),
        }
        self._summarise(chains, centre)
        self.offset_ = 0.0
        if codes is not None and np.ptp(weight):
            # A weight inside the integral over a group's intercept does not weight the result alike.
            prevalence = np.average(labels, weights=weight)
            self.offset_ = Sigmoid.with_mean(self.mixture_.log_odds(X), weight, prevalence).intercept
            self.terms_["offset of the risk's log-odds"] = self.offset_

    def _misleads_new_groups(self, X: Floats, y: Ints, weight: Floats) -> bool:
        """A predictor such as the number of affected sisters holds the outcomes of other rows in the group.
        Beside the group's intercept it gives away the row's own, and its slope turns the wrong way. Then
        the risks for a new group fit the training rows clearly worse than the plain model's do."""
        centre = weight @ X / weight.sum()
        plain = approximate(self._problem(X, y, weight, None, centre)).mean

        def loss(score: Floats) -> float:
            score = score + Sigmoid.with_mean(score, weight, np.average(y, weights=weight)).intercept
            return float(weight @ (np.logaddexp(0, score) - y * score))

        least = loss((X - centre) @ plain[1:])
        return loss(self.mixture_.log_odds(X)) - least > max(2 * X.shape[1] + 5, 0.01 * least)

    def _problem(self, X: Floats, y: Ints, weight: Floats, codes: Ints | None, centre: Floats) -> Problem:
        """Centred columns keep single precision exact enough. The prior stays on the uncentred intercept."""
        columns = np.ones((X.shape[1] + 1, len(X)), np.float32)
        np.subtract(X.T, centre[:, None], out=columns[1:])
        to_intercept = np.append(1, -centre)
        precision = np.diag(np.append(0, np.full(len(centre), float(self.prior_sd) ** -2)))
        precision += np.outer(to_intercept, to_intercept) / self.intercept_prior_sd**2
        return Problem(
            columns,
            y.astype(np.float32),
            weight.astype(np.float32),
            np.asarray([] if codes is None else codes, np.uint32),
            precision,
            float(self.variance_shape),
            float(self.variance_scale),
        )

    def _summarise(self, chains: Floats, centre: Floats) -> None:
        end = len(centre) + 1
        grouped = chains.shape[2] > end
        pooled = np.concatenate(chains)
        kept = pooled[:: -(-len(pooled) // _MAX_PREDICTIVE_DRAWS)]
        self.mixture_ = Mixture(centre, kept[:, 0], kept[:, 1:end], np.exp(kept[:, end]) if grouped else None)

        self.draws_ = chains.copy()  # chains × draws × (intercept, slopes, and the variance if any)
        self.draws_[..., 0] -= chains[..., 1:end] @ centre
        self.draws_[..., end:] = np.exp(2 * chains[..., end:])
        mean = self.draws_.mean(axis=(0, 1))
        self.intercept_, self.coef_ = mean[:1], mean[None, 1:end]
        self.terms_ = {"group variance": float(mean[end])} if grouped else {}

    def _risk(self, X: Floats) -> Floats:
        return expit(self.mixture_.log_odds(X) + self.offset_)


def _group_codes(groups: Any, kept: Bools) -> Ints:
    groups = np.asarray(groups)
    if groups.shape != kept.shape:
        raise InputError(f"groups has shape {groups.shape}; give one group for each of the {len(kept)} rows.")
    return np.unique(groups[kept], return_inverse=True)[1]


def _reveal_a_variance(codes: Ints, y: Ints, n_coefficients: int) -> bool:
    """Only cases and controls within one group keep the variance, and with it the coefficients, from
    growing until the prior stops them. With too few, the plain model gives the same risks far sooner."""
    sizes, cases = np.bincount(codes), np.bincount(codes, y)
    discordant_pairs = np.minimum(cases, sizes - cases).sum()
    grouped_share = sizes[sizes > 1].sum() / len(y)
    return len(sizes) > 1 and discordant_pairs > n_coefficients and grouped_share >= _LEAST_GROUPED_SHARE


def _merge_equal_rows(X: Floats, y: Ints, weight: Floats) -> tuple[Floats, Ints, Floats]:
    """Clinical tables repeat themselves, and every gradient costs a pass over the rows."""
    rows = np.column_stack([X, y])
    as_bytes = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    _, first, merged = np.unique(as_bytes, return_index=True, return_inverse=True)
    return X[first], y[first], np.bincount(merged, weight).astype(float)
