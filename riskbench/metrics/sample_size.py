"""Riley's minimum sample size for developing a model of a binary outcome."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from riskbench.errors import InputError

_MARGIN = 0.05
_DEFAULT_SHARE_EXPLAINED = 0.15


@dataclass(frozen=True)
class SampleSize:
    n: int
    by_criterion: tuple[int, int, int]
    """For little shrinkage, for little optimism in R², and for a precise overall risk."""
    cox_snell_r2: float
    max_r2: float


def minimum_sample_size(
    parameters: int,
    prevalence: float,
    *,
    auc: float | None = None,
    cox_snell_r2: float | None = None,
    shrinkage: float = 0.9,
) -> SampleSize:
    """Given the anticipated AUC or R². With neither, R² is taken as 15% of the most that it can be."""
    if parameters < 1 or not 0 < prevalence < 1:
        raise InputError(
            f"Give one parameter or more and a prevalence between 0 and 1, not {parameters} and {prevalence}."
        )
    if auc is not None and not 0.5 < auc < 1:
        raise InputError(f"The anticipated AUC must lie between 0.5 and 1, not {auc}.")
    max_r2 = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    r2 = cox_snell_r2
    if r2 is None:
        r2 = _DEFAULT_SHARE_EXPLAINED * max_r2 if auc is None else _r2_from_auc(auc, prevalence)
    if not 0 < r2 < min(max_r2, shrinkage) or shrinkage >= 1:
        raise InputError(
            f"R² must lie between 0 and {max_r2:.3f} at this prevalence, and the shrinkage between R² and 1; "
            f"they are {r2} and {shrinkage}."
        )

    def needed(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r2 / factor)))

    by_criterion = (
        needed(shrinkage),
        needed(r2 / (r2 + _MARGIN * max_r2)),
        math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )
    return SampleSize(max(by_criterion), by_criterion, r2, max_r2)


def _r2_from_auc(auc: float, prevalence: float) -> float:
    """For normal scores of equal variance in cases and controls, by quadrature."""
    apart = math.sqrt(2) * float(ndtri(auc))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    information = 0.0
    for share in (prevalence, 1 - prevalence):
        log_ratio = apart * nodes + apart**2 / 2  # of the score's density in her own class to the other
        gain = -np.logaddexp(math.log(share), math.log(1 - share) - log_ratio)
        information += share * float(weights @ gain / weights.sum())
    return 1 - math.exp(-2 * information)
