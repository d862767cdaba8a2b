"""The bare AUC, for inner loops. `riskbench.metrics.measure` adds checks and an interval."""

import numpy as np

from riskbench.arrays import Bools, Floats, Ints


def auc(case: Bools | Ints, risk: Floats, weight: Floats | None = None) -> float:
    """The chance that a case has a higher risk than a control; ties count half.

    NaN if either class is absent or weighs nothing, or if a risk is NaN.
    """
    case = np.asarray(case, dtype=bool)
    cases, controls = risk[case], risk[~case]
    if not (len(cases) and len(controls)):
        return np.nan
    if weight is None:
        cases.sort()
        controls.sort()
        twice_won = controls.searchsorted(cases, "left").sum() + controls.searchsorted(cases, "right").sum()
        pairs = len(cases) * len(controls)
    else:
        by_case, by_control = cases.argsort(), controls.argsort()
        cases, controls, case_weight = cases[by_case], controls[by_control], weight[case][by_case]
        below = np.zeros(len(controls) + 1)
        np.cumsum(weight[~case][by_control], out=below[1:])
        twice_won = case_weight @ (
            below[controls.searchsorted(cases, "left")] + below[controls.searchsorted(cases, "right")]
        )
        pairs = case_weight.sum() * below[-1]
    if pairs <= 0 or np.isnan(cases[-1]) or np.isnan(controls[-1]):  # NaN sorts last
        return np.nan
    return float(twice_won / (2 * pairs))
