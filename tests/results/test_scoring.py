import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from riskbench.cli import app
from riskbench.errors import InputError
from riskbench.estimators.clinical.predict import Predict
from riskbench.results.files import csv_blocks
from tests.pedigrees import DATA

HEADER = "id,age,size_mm,grade,nodes,er,chemo,hormone"
PREDICT = ("cause=all", "years=10")


def score(model, file, *settings):
    options = [part for setting in settings for part in ("--set", setting)]
    result = CliRunner().invoke(app, ["score", str(model), str(file), *options], catch_exceptions=False)
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False), result.stderr


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        (path := tmp_path / "rows.csv").write_text("\n".join(lines) + "\n")
        return path

    return write


def direct(version="2.1"):
    model = Predict(cause="all", years=10, version=version)
    given = {"age": 55, "size_mm": 21.5, "grade": 2, "nodes": 1, "er": 1, "chemo": 0, "hormone": 1}
    return model.risk(pd.DataFrame([model.inputs | given]), None, None).value[0]


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_rows_come_back_as_typed_with_risks_and_reasons(write, version):
    file = write(HEADER, "007,55,21.50,2,1,1,0,1", "=A1,55,,2,1,1,0,1")
    table, remarks = score("predict", file, *PREDICT, f"version={version}")
    assert list(table)[:10] == [*HEADER.split(","), "risk", "note"] and "benefit" in table
    assert list(table["id"]) == ["007", "'=A1"] and table.size_mm[0] == "21.50"
    assert float(table.risk[0]) == direct(version)
    assert (table.risk[1], table.note[1]) == ("", "size_mm is missing")
    assert "1 of 2 rows have no risk" in remarks and "no column for her2" in remarks


def test_columns_constants_recodes_and_missing_codes(write):
    file = write("Age;Size;grade;nodes;er;chemo", "55;21,5;2;1;positive;NO", "55;999;2;1;positive;NO")
    wiring = ("columns.size_mm=size", "constants.hormone=1", "recode.chemo.NO=0", "missing.size=999")
    table, _ = score("predict", file, *PREDICT, *wiring)
    assert float(table.risk[0]) == direct()
    assert table.note[1] == "size_mm is missing"


def test_a_word_among_numbers_costs_one_row(write):
    lines = [f"{row};55;21,5;2;1;1;0;1" for row in range(5)]
    table, _ = score("predict", write(HEADER.replace(",", ";"), *lines, "5;55;big;2;1;1;0;1"), *PREDICT)
    assert list(table.risk[:5].astype(float)) == [direct()] * 5
    assert table.note[5].startswith("size_mm is not")


def test_typed_formats_and_a_column_named_risk(tmp_path):
    rows = pd.DataFrame({"risk": [12.5, np.nan], "seen": pd.to_datetime(["2020-01-31", None]), "ok": True})
    rows.to_parquet(tmp_path / "rows.parquet")
    table, remarks = score("column", tmp_path / "rows.parquet", "scale=100")
    assert table.iloc[0].tolist() == ["12.5", "2020-01-31", "true", "0.125", ""]
    assert table.seen[1] == "" and "'risk (input)'" in remarks


def test_pedigree_tables_and_canrisk_files(write):
    people = ["anna,dad,mum,F,1,1985,40,", "mum,,,F,0,1958,67,44", "dad,,,M,0,1955,70,"]
    file = write("id,father,mother,sex,target,birth_year,age,breast_age", *people)
    table, _ = score("pedigree", file, "years=10", "variant=core")
    assert list(table["id"]) == ["anna"] and table.risk[0] == table.risk_10_years[0] != ""
    table, _ = score("pedigree", DATA / "example_families.canrisk", "variant=core")
    assert table.p_BRCA1.astype(float).between(0, 1).all()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("predikt", (), "Did you mean 'predict'"),
        ("logistic", (), "riskbench export"),
        ("models/absent", (), "no folder"),
        ("predict", ("years=10",), "needs `cause`"),
        ("predict", (*PREDICT, "columns.size_mm=size_m"), "Did you mean 'size_mm'"),
        ("predict", (*PREDICT, "columns=3"), "columns is 3. It should be a table"),
    ],
)
def test_mistakes_are_explained(write, model, settings, message):
    with pytest.raises(InputError, match=message):
        score(model, write(HEADER, "1,55,21,2,1,1,0,1"), *settings)


@given(st.lists(st.text('ab",\n é', max_size=5), min_size=1), st.floats(0, 1))
def test_csv_reads_back_exactly(texts, risk):
    table = pd.DataFrame({'a "name", too': texts, "risk": risk})
    written = io.BytesIO(b"".join(csv_blocks(table)))
    read = pd.read_csv(written, keep_default_na=False, dtype={"risk": float})
    assert read.to_dict("list") == table.to_dict("list")


def test_a_closed_pipe_is_quiet(write):
    command = [sys.executable, "-m", "riskbench", "score", "column", write("risk", *["0.5"] * 50_000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        remarks = process.stderr.read()
    assert b"Risks from a column" in remarks and b"Error" not in remarks
