"""A model's performance at a held-out site, worked out there."""

import math

import numpy as np

from riskbench.arrays import Floats
from riskbench.datasets.cohort import Cohort
from riskbench.federated.messages import Measure
from riskbench.metrics.measures import GENERAL
from riskbench.metrics.observed import Observed
from riskbench.metrics.sample import Sample

METRICS = ("auc", "brier", "log_loss", "oe_ratio", "calibration_intercept", "calibration_slope")


def measures(cohort: Cohort, risk: Floats) -> list[Measure]:
    rows = cohort.outcome.exit_order[None]
    sample = Sample(Observed.of(cohort.outcome, rows, group=cohort.group), risk[rows])
    found = []
    for name in METRICS:
        with np.errstate(all="ignore"):
            result = GENERAL[name].summarise(GENERAL[name].moments(sample))
        value, lower, upper = (
            x if math.isfinite(x) else None for x in (result.value, result.lower, result.upper)
        )
        found.append(Measure(metric=name, value=value, lower=lower, upper=upper))
    return found
