import html
import re

import pytest

from riskbench.results.report import write_report
from riskbench.results.tables import build_tables


class Page:
    """A written report. Its parts are plain text, without the figures."""

    def __init__(self, study, folder):
        self.tables = build_tables(study)
        self.path = write_report(study, self.tables, folder)
        self.source = self.path.read_text(encoding="utf-8")
        self.figures = {file.stem: file for file in (folder / "figures").iterdir()}
        self.sections = re.findall(r"<h3 id=[^>]*>(.*?)</h3>", self.source)
        self.headlines = [_plain(text) for text in re.findall(r"<h3>(.*?)</h3>", self.source)]
        self.text = self.between("<main>", "</main>")
        self.answer = self.between("<h2>The answer", "</section>")
        self.methods = self.between("<h2>Methods", "</section>")

    def between(self, start, end):
        return _plain(self.source.split(start, 1)[1].split(end, 1)[0])


def _plain(markup):
    drawn_out = re.sub(r"(?s)<svg xmlns.*?</svg>\n(?=\n|</div>)", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", drawn_out)).split())


@pytest.fixture
def report(tmp_path):
    return lambda study: Page(study, tmp_path)
