"""Cell files. Each holds what one task produced, as an Arrow table with a row for each cell."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow as pa

from riskbench.arrays import Floats
from riskbench.results.files import replacing, to_json
from riskbench.results.records import Fit


@dataclass(frozen=True, eq=False)
class Cell:
    key: str
    fit: Fit
    risks: dict[str, Floats] = field(default_factory=dict)
    """Dataset scored → imputations × rows."""


@dataclass(frozen=True)
class StoredCell:
    """A cell whose risks stay on disk until they are asked for."""

    fit: Fit
    path: Path
    position: int
    shapes: dict[str, list[int]]

    def risks(self, dataset: str) -> Floats:
        with pa.memory_map(str(self.path)) as file:
            flat = pa.ipc.open_file(file).get_batch(0)["risks"][self.position].values.to_numpy()
        names = list(self.shapes)
        start = sum(
            rows * columns for rows, columns in map(self.shapes.__getitem__, names[: names.index(dataset)])
        )
        rows, columns = self.shapes[dataset]
        return flat[start : start + rows * columns].reshape(rows, columns).copy()


def cell_key(model_key: str, repeat: int, fold: int) -> str:
    return f"{model_key}/{repeat}.{fold}"


def write_cells(cells: Sequence[Cell], folder: Path) -> None:
    risks = [np.concatenate([np.empty(0), *(each.ravel() for each in cell.risks.values())]) for cell in cells]
    batch = pa.record_batch(
        {
            "key": [cell.key for cell in cells],
            "fit": [to_json(vars(cell.fit)) for cell in cells],
            "shapes": [to_json({name: each.shape for name, each in cell.risks.items()}) for cell in cells],
            "risks": pa.array(risks, pa.large_list(pa.float64())),
        }
    )
    with pa.ipc.new_file(sink := pa.BufferOutputStream(), batch.schema) as file:
        file.write_batch(batch)
    content = sink.getvalue()
    with replacing(folder / _name_of(content)) as temporary:
        temporary.write_bytes(content)


def _name_of(content: bytes) -> str:
    """A file is named by its hash, so any damage shows."""
    return f"{sha256(content).hexdigest()[:24]}.arrow"


def scan_cells(folder: Path) -> tuple[dict[str, StoredCell], list[Path]]:
    """Every stored cell by its key, a success or else the latest failure; and the damaged files."""
    cells: dict[str, StoredCell] = {}
    damaged = []
    for path in sorted(folder.glob("*.arrow"), key=lambda path: path.stat().st_mtime_ns):
        content = path.read_bytes()
        if _name_of(content) != path.name:
            damaged.append(path)
            continue
        found = _read_cells(path, content)
        cells |= {key: cell for key, cell in found.items() if key not in cells or cells[key].fit.error}
    return cells, damaged


def _read_cells(path: Path, content: bytes) -> dict[str, StoredCell]:
    rows = pa.ipc.open_file(content).get_batch(0).select(["key", "fit", "shapes"]).to_pylist()
    return {
        row["key"]: StoredCell(Fit(**json.loads(row["fit"])), path, position, json.loads(row["shapes"]))
        for position, row in enumerate(rows)
    }
