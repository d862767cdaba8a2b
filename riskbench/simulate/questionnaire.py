"""The 72 factors of the `screening` simulator, and how they are drawn.

The twenty with an effect are those of Table 1 in Liu et al. 2024, with the margins of its development
controls. An effect is the crude log odds ratio for one unit, averaged over the table's two cohorts by their
cases (94 and 120), and raised to 0.15 per standard deviation where it is less, so that all twenty matter.
Hyperplasia and age at first birth average to nothing, and take their established direction. The other
factors, the correlations and the choice of the 21 that later recruits lack are ours.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from riskbench.arrays import Floats, Ints


class Levels(NamedTuple):
    """Codes from 0, with these shares. Labels make them categories."""

    shares: tuple[float, ...]
    labels: tuple[str, ...] = ()

    def of(self, normal: Floats) -> Floats:
        cuts = ndtri(np.cumsum(self.shares[:-1]) / sum(self.shares))
        return np.searchsorted(cuts, normal).astype(float)


class Amount(NamedTuple):
    """A normal variable, cut at `low` and `high` and rounded to a whole number."""

    mean: float
    sd: float
    low: float = 0
    high: float = np.inf

    def of(self, normal: Floats) -> Floats:
        return np.rint(self.mean + self.sd * normal).clip(self.low, self.high)


class Factor(NamedTuple):
    margin: Levels | Amount
    effect: float | tuple[float, ...] = 0.0
    """The log odds ratio for one unit, or for each category."""
    with_age: float = 0.0
    """The correlation with age, before the cut into levels."""
    asked_later: bool = True


def _yes(share: float) -> Levels:
    return Levels((1 - share, share))


def _weekly(*shares: float) -> Levels:
    """Almost never, on 1 or 2 days, on 3 or 4 days, almost daily."""
    return Levels(shares)


_FIRST_BIRTH = Levels((8, 50, 32, 6, 4), ("under 20", "20 to 24", "25 to 29", "30 or later", "no birth"))
_OCCUPATION = Levels((71, 15, 7, 7), ("farmer", "worker", "housewife", "other"))
_MARRIAGE = Levels((4, 91, 5), ("single", "married", "formerly married"))

THEMES = {
    "circumstances": {
        "occupation": Factor(_OCCUPATION, (0.37, 0, 0, 0), with_age=-0.1),
        "marriage": Factor(_MARRIAGE, with_age=0.4),
        "school_years": Factor(Amount(7, 3.5), with_age=-0.4),
        "income_band": Factor(Levels((15, 30, 30, 17, 8))),
        "urban": Factor(_yes(0.25)),
        "insured": Factor(_yes(0.85)),
        "household_size": Factor(Amount(3.8, 1.2, low=1)),
        "height_cm": Factor(Amount(159, 5), with_age=-0.15),
        "housing_score": Factor(Amount(5, 2, high=10), asked_later=False),
    },
    "reproduction": {
        "menopause": Factor(_yes(0.295), 1.5, with_age=0.93),
        "breastfeeding_months": Factor(Amount(28, 22), 0.0098, with_age=0.3),
        "age_first_birth": Factor(_FIRST_BIRTH, (0, 0.15, 0.3, 0.45, 0.3)),
        "age_menarche": Factor(Amount(15.3, 1.8, 10, 19), with_age=0.25),
        "n_births": Factor(Amount(1.7, 0.8, low=1), with_age=0.4),
        "n_abortions": Factor(Levels((70, 19, 8, 3))),
        "cycle_days": Factor(Amount(29, 3)),
        "irregular_cycle": Factor(_yes(0.1)),
        "painful_periods": Factor(_yes(0.2)),
        "contraceptive_pill": Factor(_yes(0.07)),
        "intrauterine_device": Factor(_yes(0.45), asked_later=False),
        "hormone_therapy": Factor(_yes(0.02), with_age=0.2, asked_later=False),
    },
    "history": {
        "n_relatives": Factor(_yes(0.0095), 1.8),
        "breast_hyperplasia": Factor(_yes(0.07), 0.59),
        "hypertension": Factor(_yes(0.068), 1.0, with_age=0.4),
        "waist_cm": Factor(Amount(80, 8.3), 0.083, with_age=0.25),
        "bmi": Factor(Amount(24, 3.2, low=14), with_age=0.2),
        "diabetes": Factor(_yes(0.03), with_age=0.3),
        "heart_disease": Factor(_yes(0.03), with_age=0.35),
        "kidney_disease": Factor(_yes(0.01)),
        "thyroid_disease": Factor(_yes(0.02)),
        "mastitis": Factor(_yes(0.03)),
        "other_cancer_in_family": Factor(_yes(0.08)),
        "nipple_discharge": Factor(_yes(0.02), asked_later=False),
        "fibroids": Factor(_yes(0.05), asked_later=False),
        "ovarian_cyst": Factor(_yes(0.03), asked_later=False),
    },
    "diet": {
        "fresh_beans": Factor(_weekly(38, 30, 23, 9), -0.15),
        "ham": Factor(_weekly(69, 24, 6, 1), -0.24, asked_later=False),
        "garlic": Factor(_weekly(14, 27, 32, 27), -0.15),
        "fried_food": Factor(_weekly(51, 40, 8, 1), -0.22),
        "carrots": Factor(_weekly(49, 36, 14, 2), -0.2, asked_later=False),
        "red_meat": Factor(_weekly(15, 45, 28, 12)),
        "poultry": Factor(_weekly(35, 48, 14, 3)),
        "fish": Factor(_weekly(45, 40, 12, 3)),
        "eggs": Factor(_weekly(8, 27, 35, 30)),
        "milk": Factor(_weekly(62, 18, 10, 10)),
        "fruit": Factor(_weekly(12, 33, 30, 25)),
        "greens": Factor(_weekly(2, 10, 23, 65)),
        "soy": Factor(_weekly(18, 45, 27, 10)),
        "pickles": Factor(_weekly(30, 30, 20, 20), asked_later=False),
        "maize": Factor(_weekly(25, 35, 20, 20), asked_later=False),
        "sweets": Factor(_weekly(55, 32, 10, 3), asked_later=False),
        "smoked_food": Factor(_weekly(80, 15, 4, 1), asked_later=False),
    },
    "habits": {
        "life_satisfaction_25_plus": Factor(_yes(0.315), 0.5),
        "sleep_hours": Factor(Amount(7.9, 1.25, low=3), 0.12, with_age=-0.15),
        "tea": Factor(_yes(0.232), -0.41),
        "sleep_disorder": Factor(_yes(0.093), 0.55, with_age=0.15),
        "passive_smoking": Factor(_yes(0.641), 0.31),
        "smoking": Factor(_yes(0.02)),
        "alcohol": Factor(_yes(0.05)),
        "exercise": Factor(_weekly(70, 14, 8, 8)),
        "sitting_hours": Factor(Amount(4, 2)),
        "coffee": Factor(_yes(0.03), asked_later=False),
        "night_work": Factor(_yes(0.06), with_age=-0.2, asked_later=False),
        "naps": Factor(_yes(0.5), asked_later=False),
        "hair_dye": Factor(_yes(0.25), asked_later=False),
    },
    "knowledge": {
        "prevention_score": Factor(Levels((53, 20, 12, 8, 4, 3)), 0.36, asked_later=False),
        "awareness_score": Factor(Amount(4.4, 3.8), 0.079, asked_later=False),
        "health_news": Factor(_weekly(50, 30, 14, 6)),
        "knows_a_patient": Factor(_yes(0.3), asked_later=False),
        "attended_a_talk": Factor(_yes(0.12), asked_later=False),
        "willing_to_screen": Factor(_yes(0.7), asked_later=False),
    },
}
AGE = "age_start"
FACTORS = {AGE: Factor(Amount(44, 11, 25, 70))} | {
    name: factor for theme in THEMES.values() for name, factor in theme.items()
}
TRUE_FACTORS = tuple(name for name, factor in FACTORS.items() if factor.effect)
LATER_FACTORS = tuple(name for name, factor in FACTORS.items() if factor.asked_later)

_THEME_LOADING = 0.45
"""Two factors of one theme correlate by its square, about 0.2, given age."""
_PROVINCE_SHIFTS = np.array([0, 0.5, -0.3, 0.2])
"""How far a province's women differ on every theme, in standard deviations."""


def draw_answers(rng: np.random.Generator, province: Ints) -> dict[str, Floats]:
    """Every factor's values, categories as codes."""
    n = len(province)
    age = np.floor(25 + 46 * rng.beta(1.35, 1.85, n))
    older = (age - 44) / 11
    answers = {AGE: age}
    for factors in THEMES.values():
        theme = _THEME_LOADING * (rng.standard_normal(n) + _PROVINCE_SHIFTS[province])
        for name, factor in factors.items():
            rest = theme + np.sqrt(1 - _THEME_LOADING**2) * rng.standard_normal(n)
            answers[name] = factor.margin.of(factor.with_age * older + np.sqrt(1 - factor.with_age**2) * rest)

    first_birth = answers["age_first_birth"]
    late, never = map(_FIRST_BIRTH.labels.index, ("30 or later", "no birth"))
    first_birth[(first_birth == late) & (age < 30)] = never
    for name in ("n_births", "breastfeeding_months"):
        answers[name][first_birth == never] = 0
    return answers


def log_odds(answers: dict[str, Floats], names: tuple[str, ...] = TRUE_FACTORS) -> Floats:
    """The sum of these factors' effects, centred."""
    total = np.zeros(len(answers[AGE]))
    for name in names:
        effect, values = FACTORS[name].effect, answers[name]
        total += np.take(effect, values.astype(int)) if isinstance(effect, tuple) else effect * values
    return total - total.mean()


def as_column(name: str, values: Floats) -> Any:
    """Numbers as they are, and codes as their categories."""
    if labels := getattr(FACTORS[name].margin, "labels", ()):
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(labels))
    return values
