"""Estimators that go wrong, and one that is slow enough to be interrupted."""

import os
import signal
import time
from pathlib import Path

import numpy as np


class Troubled:
    """Predicts from the first column. With `marker`, its trouble comes only until that file exists."""

    def __init__(self, trouble="", marker=None, pause=0.0, random_state=None):
        self.trouble, self.marker, self.pause, self.random_state = trouble, marker, pause, random_state

    def fit(self, X, y):
        time.sleep(self.pause)
        self.shift_ = np.random.default_rng(self.random_state).normal()
        if self.marker:
            if Path(self.marker).exists():
                return self
            Path(self.marker).touch()
        if self.trouble == "raise":
            raise RuntimeError("no luck")
        if self.trouble == "hang":
            time.sleep(600)
        if self.trouble == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trouble == "vandalise":
            print("chatter")
            X[:], y[:] = 0, 0
        return self

    def predict_proba(self, X):
        risk = 1 / (1 + np.exp(self.shift_ - X[:, 0])) + (np.nan if self.trouble == "nan" else 0)
        return np.column_stack([1 - risk, risk])
