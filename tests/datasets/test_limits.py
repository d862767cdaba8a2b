import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from riskbench import limits

# Each file is read with 400 MB to spare, which none of the large ones would fit in as a table.
CAPPED = """
import json, resource, sys, time
from pathlib import Path
import psutil
from riskbench.benchmarks.suite_file import read_suite
from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.pedigree.formats import read_pedigree_file
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError

def message(path):
    if path.suffix == ".toml":
        return read_suite(path)
    if path.suffix == ".canrisk":
        return read_pedigree_file(path).frame["problem"][0]
    spec = DatasetSpec(file=path, outcome="y", predictors=["x"])
    return f"{len(build_cohort('a', spec, load_source(spec)))} rows"

cap = psutil.Process().memory_info().data + 400_000_000
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
found = {}
for path in Path(sys.argv[1]).iterdir():
    start = time.process_time()
    try:
        said = message(path)
    except InputError as error:
        said = str(error)
    found[path.name] = said, time.process_time() - start
print(json.dumps(found))
"""


def write_files(folder):
    """Each file's name, with what must be said of it."""
    wide = "x," * limits.MAX_COLUMNS + "y\n"
    person = "F1 a 0 {} 0 0 F 0 0 50 1950" + " 0" * 6 + " 0:0" * 8 + " 0:0:0:0:0\n"
    texts = {
        "rows.csv": "x,y\n" + "1,0\n" * (limits.MAX_ROWS + 100),
        "columns.csv": wide + wide.replace("x", "1"),
        "levels.csv": "x,y\n" + "".join(f"level {at},{at % 2}\n" for at in range(limits.MAX_LEVELS + 1)),
        "suite.toml": "#" * (limits.MAX_SUITE_BYTES + 1),
        "family.canrisk": "##CanRisk 1.0\n"
        + "".join(map(person.format, range(1, limits.MAX_FAMILY_SIZE + 2))),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    with (folder / "bytes.csv").open("wb") as file:
        file.truncate(limits.MAX_TEXT_BYTES + 1)
    (folder / "small.csv.gz").write_bytes(gzip.compress(b"x,y\n1,0\n2,1\n"))
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"1,0\n" * 250_000) * 2_000)

    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    book.save(folder / "bomb.xlsx")
    with zipfile.ZipFile(folder / "bomb.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 35_000_000)
    book.active["XFD1048576"] = 1
    book.save(folder / "corner.xlsx")
    return {
        "rows.csv": "over 10,000,000 rows",
        "columns.csv": "over 10,000 columns",
        "levels.csv": "the limit is 1,000",
        "suite.toml": "may hold 1,000,000 bytes",
        "family.canrisk": "more than 5,000 members",
        "bytes.csv": "over 2,400,000,000 bytes",
        "small.csv.gz": "2 rows",
        "bomb.csv.gz": "over 250 times its size",
        "bomb.xlsx": "over 250 times its size",
        "corner.xlsx": "max 100000000",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_input_past_the_limits_is_refused_quickly_and_in_little_memory(tmp_path):
    expected = write_files(tmp_path)
    ran = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout)
    for name, words in expected.items():
        said, seconds = found[name]
        assert words in said and seconds < 3, (name, said, seconds)
