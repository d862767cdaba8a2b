import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from riskbench.datasets.readers import read_table, typed_frame
from riskbench.errors import InputError
from riskbench.limits import MAX_COLUMNS

PLAIN = "Größe,age,smoker\n1.5,61,Yes\n12.25,,No\n1030.5,47,Yes\n"
SEMICOLONS = "Größe;age;smoker\n1,5;61;Yes\n12,25; ;No\n1030,5;47;Yes\n"
EXPECTED = pd.DataFrame(
    {"Größe": [1.5, 12.25, 1030.5], "age": [61, np.nan, 47], "smoker": pd.Categorical(["Yes", "No", "Yes"])}
)
SAVED_AS = {
    "plain": PLAIN.encode(),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "decimal commas": SEMICOLONS.encode(),
    "thousands points": SEMICOLONS.replace("1030", "1.030").encode(),
    "thousands spaces": SEMICOLONS.replace("1030", "1\u00a0030").encode(),
    "thousands commas": PLAIN.replace("1030.5", '"1,030.5"').encode(),
    "quoted decimal commas": PLAIN.replace("1.5", '"1,5"')
    .replace("12.25", '"12,25"')
    .replace("1030.5", '"1030,5"')
    .encode(),
    "separator hint": f"sep=;\n{SEMICOLONS}".encode(),
    "title": f"Clinic export, 2024\n\n{SEMICOLONS}".encode(),
    "padded title": f"Clinic export,,\n,,\n{PLAIN}".encode(),
    "comments": f"# exported on Monday\n# by the registry\n{PLAIN}".encode(),
    "headings over the header": f"Tumour,Patient,\n{PLAIN}".encode(),
    "units row": PLAIN.replace("smoker\n", "smoker\nmm,years,\n").encode(),
    "empty rows": (PLAIN.replace("Yes\n", "Yes\n\n  \n,,\n")).encode(),
    "totals": f"{PLAIN}Total,108,\n".encode(),
    "summaries": f"{PLAIN}Total (n=3),108,67%\nMean,54,\nStd dev,9.9,\n".encode(),
    "footnote": f"{PLAIN}\nSource: the registry\n".encode(),
    "padded footnote": f"{PLAIN}Source: the registry,,\n".encode(),
    "spaces": PLAIN.replace(",", " , ").replace("Yes", ' "Yes"').replace('  "', ' "').encode(),
    "trailing separators": PLAIN.replace("\n", ",\n").encode(),
    "trailing separators below the header": PLAIN.replace("s\n", "s,\n").replace("o\n", "o,\n").encode(),
    "case": PLAIN.replace("47,Yes", "47,yes ").encode(),
    "missing words": PLAIN.replace(",,", ",n/a,").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def column(cells, **options):
    return typed_frame(pd.DataFrame({"x": cells}), **options)["x"]


@pytest.mark.parametrize("how", SAVED_AS)
def test_text_files_as_people_save_them(read, how):
    pd.testing.assert_frame_equal(typed_frame(read(SAVED_AS[how])), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["€", "São €", "µg/l", "Œ ×"])
def test_a_few_signs_are_enough_to_tell_the_encoding(read, header, encoding):
    assert list(read(f"a,{header}\n1,2\n".encode(encoding))) == ["a", header]


def test_a_file_of_many_blocks_loses_no_row(read):
    rows = 150_000
    frame = read("n,note\r\n" + "".join(f'{row},"größe, über\r\nzwei"\r\n' for row in range(rows)))
    assert typed_frame(frame)["n"].tolist() == list(range(rows))
    assert frame["note"].nunique() == 1


def test_gzip(read):
    pd.testing.assert_frame_equal(typed_frame(read(gzip.compress(PLAIN.encode()), "a.CSV.GZ")), EXPECTED)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "xpt", "rda", "rds"])
def test_other_formats(tmp_path, suffix):
    frame = pd.DataFrame({"size": [1.5, 0.0, np.nan], "smoker": ["Yes", "No", "Yes"]})
    path = tmp_path / f"table.{suffix}"
    {
        "xlsx": lambda: frame.to_excel(path, index=False, startrow=2, startcol=1),
        "parquet": lambda: frame.to_parquet(path),
        "dta": lambda: frame.to_stata(path, write_index=False),
        "sav": lambda: pytest.importorskip("pyreadstat").write_sav(frame, path),
        "xpt": lambda: pytest.importorskip("pyreadstat").write_xport(frame, path),
        "rda": lambda: pytest.importorskip("rdata").write_rda(
            path, {"clinic": frame.astype({"smoker": object})}
        ),
        "rds": lambda: pytest.importorskip("rdata").write_rds(path, frame.astype({"smoker": object})),
    }[suffix]()
    pd.testing.assert_frame_equal(typed_frame(read_table(path)), frame.astype({"smoker": "category"}))


def test_an_event_can_be_named_by_its_value_label(tmp_path, build):
    frame = pd.DataFrame({"y": [1, 2, 2], "x": [1, 2, 3]})
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels={"y": {1: "alive", 2: "dead"}})
    for event in ("dead", 2):
        assert build(file=tmp_path / "a.dta", outcome="y", event=event).outcome.status.tolist() == [0, 1, 1]


def test_stata_labels_belong_to_the_column_that_uses_them(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "y": [1, 2]})
    labels = {"y": {1: "alive", 2: "dead"}}
    # Unlike pandas, it names a set of labels differently from its column.
    pytest.importorskip("pyreadstat").write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels)
    assert read_table(tmp_path / "a.dta").attrs["value_labels"] == {"x": {}, "y": {"1": "alive", "2": "dead"}}


def test_merged_cells_hold_for_every_row_and_hidden_sheets_are_passed_over(tmp_path):
    book = openpyxl.Workbook()
    sheet, hidden = book.active, book.create_sheet("lists")
    rows = [[], ["family", "Tumour"], [None, "size", "grade"], ["A", 2.5, 1], [None, 3, 2], ["B", 4, 3]]
    for row in rows:
        sheet.append([None, *row])
        hidden.append([1, 2])
    for cells in ("B2:B3", "C2:D2", "B4:B5"):
        sheet.merge_cells(cells)
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    expected = {"family": ["A", "A", "B"], "size": [2.5, 3, 4], "grade": [1, 2, 3]}
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == expected


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("id,age,Tumour,,dead\n,,size,grade,", "id,age,size,grade,dead"),
        ("id,age,size,grade,dead\nPatient,Age at entry,Size,Grade,Died", "id,age,size,grade,dead"),
        (",Entry,,Month 6,\nid,size,psa,size,psa", "id,Entry size,Entry psa,Month 6 size,Month 6 psa"),
    ],
)
def test_headers_of_two_rows(read, head, names):
    frame = read(head + "\n1,50,2.5,1,0\n2,60,3.5,2,1\n3,70,4.5,3,0\n")
    assert (",".join(frame), len(frame)) == (names, 3)


def test_a_first_patient_without_numbers_is_no_header(read):
    for names in ("id,a,b,c,y", ",a,b,c,y"):
        frame = read(f"{names}\nP1,unknown,n.d.,refused,dead\nP2,1,2,3,alive\nP3,4,5,6,dead\nP4,7,8,9,dead\n")
        assert frame["y"].tolist() == ["dead", "alive", "dead", "dead"]


def test_sums_without_a_label_and_totals_of_sections_are_no_patients(read):
    body = "".join(f"P{row},{row},1\n" for row in range(10))
    assert len(read(f"id,x,y\n{body},45,10\n")) == 10
    assert len(read(f"id,x,y\n{body},44,1\n")) == 11
    assert len(read(f"id,x,y\n{body}Total,45,10\n{body}Total,45,10\n")) == 20


def test_a_workbook_is_not_guessed_at(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Exported on Monday"]}).to_excel(book, sheet_name="notes", index=False)
        for name, size in (("north", 1.234), ("south", 2.5)):
            cells = {"size": [size, "NA", "3,5"], "seen": [date(2020, 1, 2), None, "2021-03-04"]}
            pd.DataFrame(cells).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"several tables: 'north', 'south'.*`sheet`"):
        read_table(path)
    north = typed_frame(read_table(path, sheet="north"))
    np.testing.assert_equal(north["size"].to_numpy(), [1.234, np.nan, 3.5])
    assert north["seen"].dropna().tolist() == [pd.Timestamp("2020-01-02"), pd.Timestamp("2021-03-04")]
    assert read_table(path, sheet=3)["size"][0] == 2.5


def test_headers(read):
    assert list(read('"",a b,a b,"two\nlines",=SUM(A1)\n1,2,3,4,5\n')) == [
        "unnamed 1",
        "a b",
        "a b (3)",
        "two lines",
        "=SUM(A1)",
    ]
    assert "Two columns are headed 'a'" in read("a,a\n1,2\n").attrs["remarks"][0]
    assert read("a,b\nr1,1,2\nr2,3,4\n")["a"].tolist() == ["1", "3"]
    assert read("1,2\n3,4\n", header=["a", "b"]).to_numpy().tolist() == [["1", "2"], ["3", "4"]]
    assert read("#,age\n1,50\n2,60\n")["age"].tolist() == ["50", "60"]
    assert read("stage\nearly\nlate stage\n")["stage"].tolist() == ["early", "late stage"]
    assert list(read("возраст,b\n1,2\n".encode("cp1251"), encoding="cp1251")) == ["возраст", "b"]


def test_the_last_patient_is_not_taken_for_a_total(read):
    assert len(read("age,surgery,y\n50,partial,0\n,total,1\n")) == 2
    assert len(read("response,age\nPR,50\nSD,60\n")) == 2
    assert len(read("surgery,age\npartial,50\ntotal,60\ntotal,70\n")) == 3


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "no data rows"),
        ("1,2\n3,4\n", "a.csv", "`header`"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "a.csv", "data row 2 has 3 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "a.csv", "quote in data row 1"),
        ("a,b\n1,2\n", "a.xlsx", "can't be read"),
        ("a,b\n1,2\n", "a.csv.gz", "can't be read"),
        (bytes(range(256)), "a.csv", "not text"),
        pytest.param(
            "a," * MAX_COLUMNS + "a\n" + "1," * MAX_COLUMNS + "1\n", "a.csv", "over 10,000 columns", id="wide"
        ),
    ],
)
def test_bad_files_are_refused_by_name(read, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('ab1.,;"\n\r\t -/é', max_size=40))
def test_any_text_is_read_or_refused(read, text):
    try:
        frame = read(text)
        assert len(typed_frame(frame)) == len(frame) > 0
    except InputError as error:
        assert "can't be read as" not in str(error)


def test_a_stray_word_is_named_with_its_row():
    sizes = [str(size) for size in range(100)]
    sizes[41] = "see notes"
    with pytest.raises(InputError, match=r"'x' should hold numbers, but has 'see notes' in data row 42"):
        column(sizes)
    assert column(sizes, missing=["see notes"]).isna().sum() == 1
    assert column(sizes, recode={"x": {"see notes": 7.5}})[41] == 7.5


@pytest.mark.parametrize("stray", ["inf", "1e999", "8.99e307", "<5", "12 mm", "1,5,2", "#DIV/0!"])
def test_what_is_not_a_number_never_becomes_one(stray):
    with pytest.raises(InputError, match="data row 3"):
        column(["1.5", "2.5", stray, "4"])


def test_a_stray_word_far_down_a_long_column():
    with pytest.raises(InputError, match="data row 5,002"):
        column(["1.5"] * 5_001 + ["x"] + ["2.5"] * 5_000)


def test_codes_with_letters_are_categories():
    assert list(column(["1", "2", "3a", "3b", "10", "3a"]).cat.categories) == ["1", "2", "3a", "3b", "10"]


def test_one_unit_on_every_number_is_dropped_and_two_are_refused():
    sizes = [f"{size} mm" for size in range(40)]
    assert column(sizes).tolist() == list(range(40))
    with pytest.raises(InputError, match="should hold numbers"):
        column([*sizes, "2 cm"])


@pytest.mark.parametrize("unit", ["%", " mm", " °C", " x10^9/L", " ml/min/m2"])
def test_a_unit_is_dropped_from_a_few_values_too(unit):
    assert column([f"{value}{unit}" for value in (5, 20, 100)]).tolist() == [5, 20, 100]


def test_a_list_in_another_column_makes_no_thousands(read):
    with pytest.raises(InputError, match=r"'1\.234'.*`decimal`"):
        typed_frame(read('x,sites\n1.234,"1,2"\n2.345,"2,3"\n'))


@pytest.mark.parametrize(("cell", "as_point", "as_comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_a_mark_that_may_mean_thousands_is_not_guessed(read, cell, as_point, as_comma):
    frame = read(f"x;n\n{cell};1\n12;2\n")
    with pytest.raises(InputError, match=f"'{cell}' in data row 1.*`decimal`"):
        typed_frame(frame)
    assert typed_frame(frame, decimal=".")["x"][0] == as_point
    assert typed_frame(frame, decimal=",")["x"][0] == as_comma
    assert typed_frame(frame.assign(other="0.5"))["x"][0] == as_point
    assert typed_frame(frame.assign(other="0,5"))["x"][0] == as_comma


def test_a_point_is_decimal_where_commas_part_the_cells(read):
    assert typed_frame(read("x,n\n1.234,1\n"))["x"][0] == 1.234


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=10))
def test_numbers_survive_either_mark(values):
    assert column([repr(value) for value in values], decimal=".").tolist() == values
    assert column([repr(value).replace(".", ",") for value in values], decimal=",").tolist() == values


def test_day_and_month_are_not_guessed():
    with pytest.raises(InputError, match=r"'01/02/2024' in data row 2.*`date_order`"):
        column(["03/03/2024", "01/02/2024"])
    assert column(["01/02/2024"], date_order="mdy")[0] == pd.Timestamp("2024-01-02")
    assert column(["01/02/2024", "13/02/2024"])[0] == pd.Timestamp("2024-02-01")
    with pytest.raises(InputError, match="should hold dates"):
        column(["01/02/2024", "02/13/2024"], date_order="dmy")
    with pytest.raises(InputError, match="should hold dates"):
        column(["2024-01-02", "2024-13-01", "2024-01-03"])


@pytest.mark.parametrize(
    "cell",
    [
        "1968-01-31",
        "1968/1/31",
        "31.01.1968",
        "1/31/68",
        "31 Jan 1968",
        "31JAN1968",
        "31JAN1968:00:00:00",
        "31. 1. 1968",
        "31st January 1968",
        "Wednesday, January 31, 1968",
        "31-Jan-68",
        "January 31, 1968",
        "1968-01-31T01:00:00+01:00",
    ],
)
def test_dates(cell):
    assert column([cell, ""])[0] == pd.Timestamp("1968-01-31")


@pytest.mark.parametrize("cell", ["03/2020", "2020-03", "Mar 2020"])
def test_a_month_stands_for_its_middle(cell):
    assert column([cell])[0] == pd.Timestamp("2020-03-15")


@pytest.mark.parametrize("cell", [45322, "45322", "20240131", 20240131.0])
def test_numbers_are_dates_only_under_the_header_of_one(cell):
    frame = typed_frame(pd.DataFrame({"last_seen": [cell], "platelets": [cell]}))
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), float(cell)]


def test_placeholders_are_no_dates():
    cells = ["2024-01-31", "31.12.9999", "1900-01-01", "1899-12-30", "0000-00-00"]
    assert column(cells).notna().tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["20-01-31", "21-02-15"], "begin with a year"),
        ([*(date(2020, month, 3) for month in range(1, 7)), "13/04/2020"], "swapped"),
    ],
)
def test_dates_that_would_be_read_wrongly_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


def test_declared_missing_codes_replace_the_defaults():
    cells = ["NA", "None", "?", "not applicable", ""]
    assert column(cells).isna().tolist() == [True, False, True, False, True]
    assert column(cells, missing=["?"]).isna().tolist() == [False, False, True, False, True]
    assert column(cells, missing={"*": ["?"], "x": ["none"]}).isna().tolist() == [
        False,
        True,
        True,
        False,
        True,
    ]
    for forced in ([], ["x"]):
        coded = column(["1", "99.0", "NA", "2"], missing={"x": [99]}, categorical=forced)
        assert coded.isna().tolist() == [False, True, True, False]


def test_labels_are_the_same_however_they_were_stored():
    for cells in ([2, 10], [2.0, 10.0], ["2", "10"], ["2.0", " 10"], ["2,0", "10,0"]):
        assert list(column(cells, categorical=["x"]).cat.categories) == ["2", "10"]
    assert column(["TRUE", "false"]).tolist() == column([True, False]).tolist() == [1, 0]
    assert column(["AA", "Aa", "aa"]).nunique() == 3
    assert list(column([">50", "<=20", "20-50"]).cat.categories) == ["<=20", "20-50", ">50"]


def test_headers_match_whatever_their_case_and_spacing():
    assert typed_frame(pd.DataFrame({"Tumour Size": ["2"]}), ["tumour_size"])["tumour_size"][0] == 2
    with pytest.raises(InputError, match="Did you mean 'Tumour Size'"):
        typed_frame(pd.DataFrame({"Tumour Size": ["2"]}), ["tumor size"])
