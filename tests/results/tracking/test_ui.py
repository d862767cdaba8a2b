import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests

from riskbench.errors import InputError
from riskbench.results.tracking.ui import serve_ui
from tests.browser import browser_page, hosts_asked
from tests.results.tables.studies import make_study


@contextmanager
def ui(out, stop):
    """Yields the link that is printed for the one suite, and checks that `stop` ends the server quietly."""
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from riskbench.results.tracking.ui import serve_ui; serve_ui(sys.argv[1], 0)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, out], **pipes) as process:
        try:
            assert "http://127.0.0.1:" in process.stdout.readline()
            name, link = process.stdout.readline().split()
            assert name == "study:"
            yield link
        finally:
            process.send_signal(stop)
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)


def test_the_link_opens_on_a_sorted_leaderboard(out, log):
    board = log(make_study(), out).leaderboard.sort_values("auc", ascending=False)
    with browser_page(1700) as page, ui(out, signal.SIGTERM) as link:
        page.set_default_timeout(90_000)
        page.goto(link)
        cells = page.locator("[role=gridcell][col-id='metrics.`auc`']")
        cells.nth(len(board) - 1).wait_for()
        shown = sorted((cell.bounding_box()["y"], float(cell.inner_text())) for cell in cells.all())
        assert [auc for _, auc in shown] == pytest.approx(board.auc.tolist())
        headings = {heading.strip() for heading in page.locator("[role=columnheader]").all_inner_texts()}
        assert {"auc", "auc_lower", "auc_upper", "brier", "oe_ratio"} <= headings
        assert not page.get_by_text("Welcome to MLflow Assistant").is_visible()
        assert hosts_asked(page) == {"127.0.0.1"}


def test_a_moved_folder_is_served_with_its_report_and_without_the_assistant(out, log):
    log(make_study(), out)
    with ui(out.rename(out.with_name("moved")), signal.SIGINT) as link:
        server, experiment = re.match(r"(.*)/#/experiments/(\d+)", link).groups()
        found = requests.post(f"{server}/api/2.0/mlflow/runs/search", json={"experiment_ids": [experiment]})
        run = found.json()["runs"][0]["info"]["run_id"]
        report = requests.get(f"{server}/get-artifact", params={"run_uuid": run, "path": "report.html"})
        assert report.text == "<p>The report</p>"
        assistant = requests.get(f"{server}/ajax-api/3.0/mlflow/assistant/config")
        assert assistant.status_code == 404 and "without its assistant" in assistant.text


def test_a_folder_without_a_store_is_refused(out, tmp_path):
    with pytest.raises(InputError, match=r"no MLflow store .* run a suite first"):
        serve_ui(tmp_path / "elsewhere", 0)
    with pytest.raises(InputError, match="give the folder above it"):
        serve_ui(out / "study", 0)
    assert not (tmp_path / "elsewhere").exists()


def test_a_busy_port_is_refused(out):
    with socket.create_server(("127.0.0.1", 0)) as ours, pytest.raises(InputError, match=r"in use.*--port"):
        serve_ui(out, ours.getsockname()[1])
    with pytest.raises(InputError, match="Port 70000 does not exist"):
        serve_ui(out, 70_000)
