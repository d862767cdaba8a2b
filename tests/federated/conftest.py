import json

import pytest

pytest.importorskip("flwr")

from riskbench.federated.keys import make_keys
from riskbench.simulate.variants import simulate

HOSPITALS = ["maastro", "michigan", "christie"]
DATASET = {
    "outcome": "died",
    "time": "months",
    "time_unit": "months",
    "horizon": 24,
    "predictors": ["age", "dose", "performance", "n_stage", "chemotherapy", "tumour_volume"],
    "categorical": ["n_stage"],
}


@pytest.fixture(scope="session")
def patients():
    frame = simulate("lung").frame
    return frame.assign(name=[f"patient-{row}" for row in frame.index])


@pytest.fixture
def write_site(tmp_path):
    def write(name, frame, **changes):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        settings = {"file": f"{name}.csv", **DATASET, **changes}
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value is not None]
        (tmp_path / f"{name}.toml").write_text("".join(lines))
        return tmp_path / f"{name}.toml"

    return write


@pytest.fixture
def hospitals(tmp_path, patients, write_site, monkeypatch):
    """A folder with each hospital's file, its settings and all keys."""
    monkeypatch.setenv("NO_PROXY", "*")
    for name in HOSPITALS:
        write_site(name, patients[patients.hospital == name])
    make_keys(tmp_path / "keys", HOSPITALS, ["127.0.0.1"])
    return tmp_path
