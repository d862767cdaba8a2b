import pickle
import shutil
import sys
from pathlib import Path

import cloudpickle
import pytest

import riskbench
from riskbench.errors import InputError
from riskbench.estimators.fingerprint import fingerprint, is_imported
from riskbench.estimators.loading import load_estimator


def load(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return load_estimator("model.py:Model", folder)


def test_two_folders_each_have_their_own_helper(tmp_path):
    model = "import helper\nclass Model:\n    def fit(self): return helper.VALUE"
    both = [load(tmp_path / str(value), model=model, helper=f"VALUE = {value}") for value in (1, 2)]
    assert "helper" not in sys.modules
    assert [pickle.loads(cloudpickle.dumps(each))().fit() for each in both] == [1, 2]


def test_a_mistyped_path_does_not_spoil_the_next_load(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_estimator("absent/model.py:Model", tmp_path)
    assert not is_imported(load(tmp_path, model="class Model: pass"))


def test_a_package_beside_the_file_is_followed(tmp_path):
    (tmp_path / "parts").mkdir()
    model, prints = "import parts.inner\nclass Model:\n    def fit(self): return parts.inner.VALUE", set()
    for value in (1, 2):
        (tmp_path / "parts" / "inner.py").write_text(f"VALUE = {value}")
        loaded = load(tmp_path, model=model)
        assert pickle.loads(cloudpickle.dumps(loaded))().fit() == value
        prints.add(fingerprint(loaded))
    assert len(prints) == 2


@pytest.mark.parametrize(
    "source",
    [
        "class Model:\n    def fit(self, depth=NUMBER): pass",
        "import riskbench\n@riskbench.declare(space=lambda trial: NUMBER)\nclass Model: pass",
        "class Base:\n    depth = NUMBER\nclass Model(Base):\n    def fit(self): super().fit()",
        "import functools\n@functools.cache\ndef f(): return NUMBER\nclass Model:\n    def fit(self): f()",
        "import numba\n@numba.njit\ndef f(): return NUMBER\nclass Model:\n    def fit(self): f()",
        "import numpy\nW = numpy.full(3, NUMBER)\nclass Model:\n    def fit(self): return W",
        "import functools\nclass Model:\n    fit = functools.partial(lambda x: x + NUMBER, 1)",
        "import dataclasses\n@dataclasses.dataclass\nclass Model:\n    depth: int = NUMBER",
        "import functools\nclass Model:\n    @functools.cached_property\n    def depth(self): return NUMBER",
        "class Model:\n    @property\n    def depth(self): return NUMBER",
        "class Duck:\n    def __init__(self, depth): self.depth = depth\nModel = Duck(NUMBER)",
    ],
)
def test_the_fingerprint_changes_with_the_code_and_only_then(tmp_path, source):
    first = load(tmp_path, model=source.replace("NUMBER", "1"))
    pickle.loads(cloudpickle.dumps(first))
    again = load(tmp_path, model="# a comment\nfit = depth = 7\n" + source.replace("NUMBER", "1"))
    edited = load(tmp_path, model=source.replace("NUMBER", "2"))
    assert fingerprint(first) == fingerprint(again) != fingerprint(edited)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Model(", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("class Modell:\n    fit = 1", "Did you mean 'Modell'"),
        ("class Model:\n    def fit(self):\n        import helper", "line 3. Move that import"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, model=source, helper="")
    assert str(tmp_path) not in sys.path


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere/model\.py"):
        load_estimator("nowhere/model.py:Model", tmp_path)


@pytest.mark.parametrize(
    ("edited", "refitted"),
    [
        ("learners/base.py", {"rf", "lda"}),
        ("trees/split.py", {"rf"}),
        ("learners/knn.py", set()),
        ("clinical/constants/bcrat_rates.csv", {"bcrat"}),
    ],
)
def test_a_built_in_estimators_fingerprint_covers_what_it_imports(tmp_path, monkeypatch, edited, refitted):
    estimators = {name: load_estimator(name, tmp_path) for name in ("rf", "lda", "bcrat")}
    home = Path(riskbench.__file__).parent
    for package in ("estimators", "metrics"):
        shutil.copytree(home / package, tmp_path / "riskbench" / package, ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr("riskbench.estimators.fingerprint._HOME", tmp_path)
    before = {name: fingerprint(each) for name, each in estimators.items()}
    with (tmp_path / "riskbench" / "estimators" / edited).open("a") as file:
        file.write("# edited")
    assert {name for name, each in estimators.items() if fingerprint(each) != before[name]} == refitted
