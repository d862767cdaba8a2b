"""Calls a score as the harness does."""

from pathlib import Path

import numpy as np
import pandas as pd


def reference_cases(name):
    """Synthetic patients, with the outputs of the models' own programs."""
    return pd.read_csv(Path(__file__).parents[2] / "data" / "scores" / f"{name}.csv")


def score(model, rows, horizon=None, families=None):
    frame = pd.DataFrame(rows)
    columns = {
        name: frame[name] if absent is None else frame.get(name, absent)
        for name, absent in model.inputs.items()
    }
    years = None if horizon is None else np.broadcast_to(horizon, len(frame)).astype(float)
    return model.risk(pd.DataFrame(columns, index=frame.index), years, families)
