"""A coordinator and three sites as real processes, over TLS on loopback."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from riskbench.estimators.explaining import coefficients
from riskbench.estimators.federation.learner import Federated
from riskbench.estimators.fitting import fit
from riskbench.estimators.learners.logistic import Logistic
from riskbench.estimators.network.model import BayesNet
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from riskbench.federated.keys import make_keys
from riskbench.federated.study import read_cohort

PATIENCE = 900
ARCS = [["performance", "outcome"], ["n_stage", "outcome"]]
STUDY = f"""
train = ["maastro", "michigan"]
held_out = "christie"
[estimators.logistic]
[estimators.bayes_net]
params = {{ structure = {json.dumps(ARCS)} }}
[estimators.averaged]
use = "bayes_net"
federate = "average"
[estimators.averaged_logistic]
use = "logistic"
federate = "average"
params = {{ C = inf }}
predictors = ["age", "n_stage"]
"""


@pytest.fixture
def start(hospitals):
    with ExitStack() as stack:

        def start(arguments):
            command = [
                sys.executable,
                "-c",
                "from riskbench.cli import main; main()",
                "federate",
                *arguments.split(),
            ]
            process = subprocess.Popen(
                command, cwd=hospitals, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def finish(process):
    return process.communicate(timeout=PATIENCE)[0], process.returncode


def test_three_sites_give_the_central_fit_and_a_stranger_is_refused(hospitals, patients, write_site, start):
    (hospitals / "study.toml").write_text(STUDY)
    coordinator = start(f"coordinate study.toml --keys keys/coordinator --out out --port 0 --wait {PATIENCE}")
    greeting = coordinator.stdout.readline()
    address = re.search(r"127\.0\.0\.1:\d+", greeting)
    assert address, greeting + finish(coordinator)[0]

    make_keys(hospitals / "other", ["maastro"], ["127.0.0.1"])
    shutil.copy(hospitals / "keys/maastro/certificate.pem", hospitals / "other/maastro")
    said, status = finish(start(f"site maastro.toml --keys other/maastro --coordinator {address[0]}"))
    assert status == 2 and "refused this site" in said
    assert not (hospitals / "maastro.sent.jsonl").read_text()

    names = ["maastro", "michigan", "christie"]
    sites = [start(f"site {name}.toml --keys keys/{name} --coordinator {address[0]}") for name in names]
    for process in (*sites, coordinator):
        said, status = finish(process)
        assert status == 0, said
    models = json.loads((hospitals / "out/models.json").read_text(encoding="utf-8"))["models"]

    pooled = read_cohort(write_site("pooled", patients[patients.hospital != "christie"], site="hospital"))
    check_models(models, pooled, read_cohort(hospitals / "christie.toml"), hospitals / "out/validation.csv")
    for name in names:
        check_log(hospitals / f"{name}.sent.jsonl", patients[patients.hospital == name])


def check_models(models, pooled, held_out, validation):
    def central(learner, predictors=pooled.predictors, /, **params):
        return fit(Recipe("central", learner, params, predictors), Training(pooled, seed=0))

    expected = {
        "logistic": central(Logistic),
        "bayes_net": central(BayesNet, structure=ARCS),
        "averaged": central(Federated, learner="bayes_net", rule="average"),
        "averaged_logistic": central(Federated, ("age", "n_stage"), rule="average", params={"C": np.inf}),
    }
    for label in ("logistic", "averaged_logistic"):
        assert models[label]["coefficients"] == pytest.approx(coefficients(expected[label]), abs=1e-8)
    assert models["bayes_net"]["diagnostics"]["em_rounds"] > 1
    for label in ("bayes_net", "averaged"):
        for name, node in expected[label].members[0].learner.details_["network"].items():
            found = models[label]["network"][name]
            assert (found["states"], found["parents"]) == (node["states"], node["parents"])
            np.testing.assert_allclose(found["table"], node["table"], rtol=0, atol=1e-8)

    measured = pd.read_csv(validation).set_index(["estimator", "metric"])
    patients = held_out.patients
    for label, model in expected.items():
        case, risk = held_out.outcome.case, model.risk(patients).value
        auc = measured.loc[label, "auc"]
        assert auc.lower < auc.value == pytest.approx(roc_auc_score(case, risk))
        assert measured.value[label, "brier"] == pytest.approx(brier_score_loss(case, risk))


def check_log(log, own):
    """No message has a number for each patient, or one patient's values together, or a column not offered."""
    text = log.read_text(encoding="utf-8")
    assert not re.search("patient-|fev1|months", text)
    sent = [json.loads(line)["sent"] for line in text.splitlines()]
    assert sent[0]["patients"] == len(own)
    rows = own[["age", "dose", "tumour_volume"]].dropna().to_numpy()
    for message in sent[1:]:
        assert message["kind"] in ("answer", "performance")
        arrays = list(message.get("sums", {}).values())
        assert all(len(array) % len(own) for array in arrays if array)
        numbers = np.array(re.findall(r"\d+\.?\d*", json.dumps(message)), dtype=float)
        fractional = rows[:, 2] % 1 > 0  # whole numbers turn up as counts
        assert not np.isin(rows[fractional], numbers).all(axis=1).any()
