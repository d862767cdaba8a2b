"""The pedigree model's time by family size, variant and number of targets: `python -m perf.pedigree`."""

import numpy as np
import pandas as pd

from perf.timing import cpu_seconds, print_table
from riskbench.datasets.pedigree.family import FEMALE, MALE, Family, Target, blank_records
from riskbench.estimators.clinical.pedigree.score import PedigreeScore


def draw_family(rng: np.random.Generator, size: int) -> Family:
    """Descendants marry founders, and have three children. Everyone has data, so no one can be skipped."""
    records = blank_records(size)
    records["sex"] = rng.choice([MALE, FEMALE], size)
    unmarried = [0]
    for spouse in range(1, size - 1, 4):
        partner = unmarried.pop(rng.integers(len(unmarried)))
        records["sex"][spouse] = MALE + FEMALE - records["sex"][partner]
        children = slice(spouse + 1, spouse + 4)
        couple = (spouse, partner) if records["sex"][spouse] == MALE else (partner, spouse)
        records["father"][children], records["mother"][children] = couple
        unmarried += range(size)[children]
    records["age"], records["birth_year"] = rng.integers(50, 80, size), rng.integers(1900, 1970, size)
    cases = (records["sex"] == FEMALE) & (rng.random(size) < 0.12)
    records["breast_age"][cases] = rng.integers(30, 50, cases.sum())
    return Family(records)


def seconds(variant: str, families: int, size: int, every_woman: bool = False) -> tuple[float, int]:
    rng, targets = np.random.default_rng(0), []
    for _ in range(families):
        family = draw_family(rng, size)
        women = np.flatnonzero(family.records["sex"] == FEMALE).tolist()
        targets += [Target(family, woman, 20) for woman in (women if every_woman else women[-1:])]
    score, rows = PedigreeScore(variant=variant), np.array(targets, object)
    score.risk(pd.DataFrame(), None, rows[:1])
    return cpu_seconds(lambda: score.risk(pd.DataFrame(), None, rows), repeats=2), len(targets)


def main() -> None:
    cases = [
        ("core", 2500, 40, False),
        ("core", 250, 400, False),
        ("core", 25, 4000, False),
        ("core", 250, 400, True),
        ("extended", 250, 40, False),
    ]
    rows, first = [], None
    for variant, families, size, every_woman in cases:
        took, targets = seconds(variant, families, size, every_woman)
        each = took / (families * size)
        first = first or each
        rows.append(
            [variant, f"{families:,}", f"{size:,}", f"{targets:,}", f"{took:.2f}", f"{each / first:.2f}"]
        )
    print_table(
        ["Variant", "Families", "People in each", "Targets", "CPU seconds", "Time a person, relative"], rows
    )


if __name__ == "__main__":
    main()
