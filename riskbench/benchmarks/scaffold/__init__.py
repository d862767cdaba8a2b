"""Writing a new plugin package from the templates."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from riskbench.errors import InputError
from riskbench.estimators.registry import ESTIMATORS

_LAYOUT = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "suite.toml": "suite.toml",
    "estimator.py": "src/$module/__init__.py",
    "test.py": "tests/test_$name.py",
}


def new_plugin(given: str, folder: Path) -> str:
    """Writes the package, and returns the name under which suites will know its estimator."""
    name = given.replace("-", "_")
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 50:
        raise InputError(f"{given!r} can't name a plugin. Use letters, digits and _, as in my_model.")
    if name in ESTIMATORS.built_in or name == "truth":
        raise InputError(f"{name!r} is built in. Choose another name.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Choose another name, or another folder with --out.")
    # The prefix keeps a plugin named after a library, such as lightgbm, from hiding it.
    module = f"riskbench_{name.lower()}"
    words = {"name": name, "module": module, "package": module.replace("_", "-")}
    words["Class"] = name.title().replace("_", "") + "Classifier"
    for template, place in _LAYOUT.items():
        text = (files(__name__) / "templates" / f"{template}.txt").read_text(encoding="utf-8")
        path = folder / Template(place).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(words), encoding="utf-8")
    return name
