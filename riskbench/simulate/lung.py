"""Lung cancer patients of three hospitals, with the margins and gaps of Table 1 in Jochems et al. 2017
(Int J Radiat Oncol Biol Phys). Correlations, hazard ratios, FEV1, volumes and nodal stations are our own.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from riskbench.arrays import Floats, Ints
from riskbench.datasets.source import Source
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import solve_shift

_HORIZON_MONTHS = 24
_WEIBULL_SHAPE = 1.2
_LABELS = {
    "sex": ["female", "male"],
    "chemotherapy": ["none", "sequential", "concurrent"],
    "stage_group": ["IA", "IB", "IIA", "IIB", "IIIA"],
}


@dataclass(frozen=True)
class _Hospital:
    patients: int
    deaths: int
    """Within two years."""
    age: float
    counts: dict[str, tuple[int, ...]]
    """Patients at each level, as printed. Only The Christie has a T of 4."""
    missing: dict[str, int]
    doses: tuple[tuple[float, float], ...]
    """The protocols' range in Gy, by chemotherapy."""


# fmt: off
_HOSPITALS = {
    "maastro": _Hospital(
        559, 339, 68,
        {"sex": (189, 370), "performance": (102, 301, 11, 21, 4), "t_stage": (83, 154, 89, 198),
         "n_stage": (150, 32, 214, 136), "chemotherapy": (119, 53, 279),
         "stage_group": (44, 26, 18, 53, 350)},
        {"performance": 120, "t_stage": 35, "n_stage": 27, "chemotherapy": 108, "stage_group": 68},
        ((54, 79.2), (54, 79.2), (53, 69)),
    ),
    "michigan": _Hospital(
        139, 72, 66,
        {"sex": (32, 107), "performance": (16, 100, 21, 1), "t_stage": (25, 33, 40, 40),
         "n_stage": (33, 17, 58, 31), "chemotherapy": (25, 0, 114), "stage_group": (9, 8, 0, 16, 105)},
        {"performance": 1, "t_stage": 1, "stage_group": 1},
        ((60, 85.5),) * 3,
    ),
    "christie": _Hospital(
        196, 151, 66,
        {"sex": (117, 89), "performance": (40, 103, 45, 4), "t_stage": (1, 13, 54, 51, 70),
         "n_stage": (51, 14, 86, 40), "chemotherapy": (73, 62, 60), "stage_group": (7, 12, 0, 14, 153)},
        {"age": 2, "sex": 1, "performance": 4, "t_stage": 7, "n_stage": 5, "stage_group": 10},
        ((55, 55), (55, 55), (60, 66)),
    ),
}
# fmt: on


@masks(spare=("age",), together={"nodal_stations": "n_stage"})
def lung(rng: np.random.Generator, n: int = 894, prevalence: float | None = None) -> Source:
    """Lung cancer patients of three hospitals, and two-year survival."""
    shares = np.cumsum([0, *(hospital.patients for hospital in _HOSPITALS.values())])
    sizes = np.diff(np.round(shares * n / shares[-1])).astype(int)
    parts = [_draw_hospital(rng, name, size) for name, size in zip(_HOSPITALS, sizes, strict=True) if size]
    frame = pd.concat(parts, ignore_index=True)

    log_hazard = frame.pop("log_hazard").to_numpy()
    log_hazard = log_hazard + solve_shift(lambda shift: _risk(log_hazard + shift), prevalence)
    death = _HORIZON_MONTHS * (rng.exponential(size=n) / np.exp(log_hazard)) ** (1 / _WEIBULL_SHAPE)
    # The paper knows everyone's state at two years, so follow-up ends only later.
    follow_up = rng.uniform(_HORIZON_MONTHS + 1, 84, n)
    for name, labels in {"hospital": list(_HOSPITALS), **_LABELS}.items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), labels)
    frame["months"] = np.ceil(np.minimum(death, follow_up) * 100) / 100
    frame["died"] = (death <= follow_up).astype(int)
    frame["true_risk"] = _risk(log_hazard)
    settings = {
        "outcome": "died",
        "time": "months",
        "time_unit": "months",
        "horizon": _HORIZON_MONTHS,
        "site": "hospital",
        "predictors": ["t_stage", "n_stage", "age", "performance", "dose"],
        "categorical": ["t_stage", "n_stage", "performance"],
    }
    return Source(frame, settings)


def _draw_hospital(rng: np.random.Generator, name: str, n: int) -> pd.DataFrame:
    hospital = _HOSPITALS[name]

    def near(score: Floats, correlation: float) -> Floats:
        return correlation * score + np.sqrt(1 - correlation**2) * rng.normal(size=n)

    def level(column: str, score: Floats) -> Ints:
        counts = np.cumsum(hospital.counts[column])
        return np.searchsorted(counts[:-1] / counts[-1], ndtr(score), side="right")

    age, tumour, nodes, sex = rng.normal(size=(4, n))
    frailty, bulk = near(age, 0.25), near(tumour, 0.5)
    chemotherapy, n_stage = level("chemotherapy", near(-frailty, 0.3)), level("n_stage", nodes)
    lowest, highest = np.array(hospital.doses)[chemotherapy].T
    patients = pd.DataFrame(
        {
            "hospital": list(_HOSPITALS).index(name),
            "age": np.round(np.clip(hospital.age + 10 * age, 30, 98)),
            "sex": level("sex", sex),
            "performance": level("performance", frailty),
            "t_stage": level("t_stage", tumour),
            "n_stage": n_stage,
            "stage_group": level("stage_group", 0.45 * tumour + np.sqrt(1 - 0.45**2) * nodes),
            "chemotherapy": chemotherapy,
            # The healthy tissue limits the dose, so a small tumour gets more.
            "dose": np.round(lowest + (highest - lowest) * ndtr(near(-bulk, 0.4)), 1),
            "fev1": np.round(np.clip(76 + 20 * near(-frailty, 0.3), 20, 140)),
            "nodal_stations": np.where(n_stage > 0, 1 + rng.poisson(0.6 * n_stage), 0),
            "tumour_volume": np.ceil(550 * np.exp(bulk)) / 10,
        }
    )
    log_hazard = _log_hazard_ratio(patients)
    shift = solve_shift(lambda shift: _risk(log_hazard + shift), hospital.deaths / hospital.patients)
    for column, missing in hospital.missing.items():
        patients[column] = patients[column].mask(rng.permutation(n) < round(missing * n / hospital.patients))
    patients["nodal_stations"] = patients["nodal_stations"].mask(patients["n_stage"].isna())
    return patients.assign(log_hazard=log_hazard + shift)


def _log_hazard_ratio(patients: pd.DataFrame) -> Floats:
    terms = (
        (1.15, (patients["age"] - 67) / 10),
        (1.10, patients["sex"]),
        (1.25, patients["performance"]),
        (1.05, patients["t_stage"]),
        (1.10, patients["n_stage"]),
        (1.05, patients["nodal_stations"]),
        (0.85, (patients["dose"] - 65) / 10),
        (0.95, (patients["fev1"] - 76) / 20),
        (1.15, np.log2(patients["tumour_volume"] / 55)),
    )
    return np.log([ratio for ratio, _ in terms]) @ np.array([units for _, units in terms])


def _risk(log_hazard: Floats) -> Floats:
    """From the log of the cumulative hazard at the horizon."""
    return -np.expm1(-np.exp(log_hazard))
