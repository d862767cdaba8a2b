"""A suite's store: the one source of truth. docs/results.md describes its format."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from riskbench.arrays import Ints
from riskbench.datasets.cohort import Cohort
from riskbench.errors import InputError
from riskbench.metrics.outcome import Outcome
from riskbench.results.files import replacing, write_json
from riskbench.results.records import StoredCohort

FORMAT = 1
_SUBGROUP = "subgroup:"


@dataclass(frozen=True)
class Store:
    folder: Path
    """DIR/NAME. The store is its `store` folder; the files beside that are views."""

    @property
    def root(self) -> Path:
        return self.folder / "store"

    @property
    def cells(self) -> Path:
        return self.root / "cells"

    @property
    def _index(self) -> Path:
        return self.root / "study.json"

    @contextmanager
    def locked(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """One command at a time writes to a suite's folder."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.root / "lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                on_wait()
                lock.acquire()
        except OSError as error:
            raise InputError(
                f"Can't write to {self.folder}: {error.strerror}. Choose another folder."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def previous_index(self) -> dict[str, Any] | None:
        """What an earlier run left, if it can be read. A newer format is refused, never overwritten."""
        try:
            index = json.loads(self._index.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None
        if index["format"] > FORMAT:
            raise InputError(
                f"{self.folder} has format {index['format']}, from a newer riskbench; this one reads up to "
                f"format {FORMAT}. Upgrade riskbench, or use another folder."
            )
        return index

    def index(self) -> dict[str, Any]:
        if (index := self.previous_index()) is not None:
            return index
        suites = sorted(str(found.parents[1]) for found in self.folder.glob("*/store/study.json"))
        hint = (
            f"Did you mean {' or '.join(suites)}?" if suites else "Name a folder that `riskbench run` made."
        )
        raise InputError(f"{self.folder} holds no results that can be read. {hint}")

    def write_index(self, index: dict[str, Any]) -> None:
        write_json({"format": FORMAT, **index}, self._index)

    def write_rows(self, key: str, cohort: Cohort, subgroups: dict[str, pd.Categorical]) -> None:
        """What the statistics need of each patient. Her predictors are not kept."""
        outcome = cohort.outcome
        columns = {
            "row": cohort.row,
            "id": None if cohort.id is None else pd.Series(cohort.id, dtype="str"),
            "status": outcome.status,
            "time": outcome.time,
            "horizon": None if outcome.horizon is None else np.broadcast_to(outcome.horizon, len(cohort)),
            "weight": outcome.weight,
            "group": cohort.group,
            "site": None
            if cohort.site is None
            else pd.Categorical.from_codes(cohort.site, list(cohort.site_names)),
            "true_risk": cohort.true_risk,
            **{_SUBGROUP + name: levels for name, levels in subgroups.items()},
        }
        with replacing(self.root / "rows" / f"{key}.parquet") as temporary:
            pd.DataFrame({name: each for name, each in columns.items() if each is not None}).to_parquet(
                temporary
            )

    def read_cohort(self, entry: dict[str, Any]) -> StoredCohort:
        rows = self._read(pd.read_parquet, self.root / "rows" / f"{entry['rows']}.parquet")

        def column(name: str) -> Any:
            return rows[name].to_numpy(copy=True) if name in rows else None

        horizon = column("horizon")
        if horizon is not None and not np.ptp(horizon):
            horizon = float(horizon[0])
        return StoredCohort(
            name=entry["name"],
            outcome=Outcome(column("status"), column("time"), horizon, column("weight")),
            row=column("row"),
            id=column("id"),
            group=column("group"),
            site=pd.Categorical(rows["site"]) if "site" in rows else None,
            subgroups={
                name.removeprefix(_SUBGROUP): pd.Categorical(levels)
                for name, levels in rows.items()
                if name.startswith(_SUBGROUP)
            },
            true_risk=column("true_risk"),
            years_per_unit=entry["years_per_unit"],
            digest=entry["digest"],
            about=entry["about"],
        )

    def write_membership(self, key: str, membership: Ints) -> None:
        with replacing(self.root / "splits" / f"{key}.npy") as temporary, temporary.open("wb") as file:
            np.save(file, membership)

    def read_membership(self, key: str) -> Ints:
        return self._read(np.load, self.root / "splits" / f"{key}.npy")

    def _read(self, reader: Callable[[Path], Any], path: Path) -> Any:
        try:
            return reader(path)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path} is missing or damaged. Run the suite again; no fit is lost.") from error
