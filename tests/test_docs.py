"""The README and the manual are true: their examples run, and their links and generated parts hold."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from riskbench import limits
from riskbench.benchmarks.plan import make_plan
from riskbench.benchmarks.recipes import load_entrants
from riskbench.benchmarks.suite_file import read_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
# Setting up is tried by .ci/run and test_install.py, and the servers by their own tests.
RUN_ELSEWHERE = re.compile(r"python3 -m venv|python -m perf|riskbench ui|update\.py")


def blocks(page):
    return re.findall(r"^```(sh|toml|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert ran.returncode == 0, f"{command}\n{ran.stdout}\n{ran.stderr}"


def check_suite(text, folder):
    """A whole suite is planned; a part of one is checked as far as it can be without data."""
    given = tomllib.loads(text)
    if {"datasets", "estimators"} <= given.keys():
        (folder / "block.toml").write_text(text, encoding="utf-8")
        assert make_plan(*read_suite(folder / "block.toml"), quick=True).datasets
    elif given.keys() & {"datasets", "estimators", "validation", "report"}:
        suite, _ = read_suite({"datasets": {"any": {}}, "estimators": {"logistic": {}}} | given)
        assert load_entrants(suite, folder)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    """In order, in one folder. A block that starts with `# NAME` is that file, and Python blocks add up."""
    script = ""
    for language, text in blocks(page):
        if named := re.match(r"# (\S+\.(?:toml|py))\n", text):
            (tmp_path / named[1]).write_text(text, encoding="utf-8")
        elif language == "toml":
            check_suite(text, tmp_path)
        elif language == "python":
            script += text
        elif not RUN_ELSEWHERE.search(text):
            run(["bash", "-euo", "pipefail", "-c", text], tmp_path)
    if script:
        (tmp_path / "example.py").write_text(script, encoding="utf-8")
        run([sys.executable, "example.py"], tmp_path)


@EACH_PAGE
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(
        r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page_and_gives_the_command_that_ci_runs():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []
    assert (ROOT / ".ci" / "run").read_text().splitlines()[-1] in readme


def test_the_suite_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "make_suite_reference.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"]()


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert [
        name for name, value in vars(limits).items() if name.isupper() and f"| {value:,}" not in page
    ] == []
