"""Cohorts whose true risk is known. `variants` has the entry point, and the contract of a family."""

from riskbench.plugins import Catalog

_FAMILIES = {
    "bcrat": "Women with BCRAT's inputs, and breast cancer",
    "pedigree": "Index women in families that pass down BRCA1, BRCA2 and a polygene",
    "screening": "A screening questionnaire in four provinces, with very few cases",
    "registry": "A breast cancer registry, with deaths drawn from PREDICT",
    "lung": "Lung cancer patients of three hospitals, and two-year survival",
}

SIMULATORS = Catalog(
    "simulator",
    "riskbench.simulators",
    {name: (f"{__name__}.{name}:{name}", summary) for name, summary in _FAMILIES.items()},
)

VARIANTS = {
    "null": "The outcome is independent of the predictors",
    "signal": "The outcome follows the family's risk model",
    "missing": "signal, with cells masked",
    "imputed": "missing, with multiple imputation in each training fold",
}
