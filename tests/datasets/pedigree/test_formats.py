import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.pedigree.family import DIRECT_NEGATIVE, GENES, NEGATIVE, POSITIVE
from riskbench.datasets.pedigree.formats import is_pedigree_file, read_pedigree_file, read_targets
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
from riskbench.limits import MAX_FAMILY_SIZE
from tests.pedigrees import DATA, person, score, targets_of, trio

EXAMPLES = DATA / "example_families.canrisk"
FIELDS = {"name": "NA", "target": 0, "id": "", "father": 0, "mother": 0, "sex": "F", "twin": 0, "dead": 0}
FIELDS |= {"age": 60, "born": 1950, "bc1": 0, "bc2": 0, "oc": 0, "pro": 0, "pan": 0, "ashkenazi": 0}
FIELDS |= {"tests": " ".join(["0:0"] * 9), "markers": "0:0:0:0:0"}


def lines(family="A", t=(), m=(), f=(), others=(), **everyone):
    people = [
        {"id": "t", "target": 1, "father": "f", "mother": "m", "age": 40, "born": 1980, **dict(t)},
        {"id": "m", "bc1": 45, **dict(m)},
        {"id": "f", "sex": "M", **dict(f)},
        *others,
    ]
    return "".join(
        " ".join(map(str, [family, *(FIELDS | everyone | each).values()])) + "\n" for each in people
    )


def read(folder, text, encoding="utf-8"):
    (folder / "tree.txt").write_bytes(text.encode(encoding))
    return read_targets(folder / "tree.txt")


@pytest.mark.parametrize(
    ("first_line", "tests", "markers", "rad51d"),
    [
        ("BOADICEA import pedigree file format 4.0", "S N 0 0 0 0 S P T N", "N P 0 0 0", 0),
        ("##CanRisk 1.0", "S:N 0:0 0:0 S:P T:N S:N 0:0 0:0", "N:P:0:0:0", NEGATIVE),
        ("##CanRisk 2.0", "S:N 0:0 0:0 S:P T:N 0:0 S:N 0:0 0:0", "N:P:0:0:0", NEGATIVE),
        ("##CanRisk 3", "S:N 0:0 0:0 S:P T:N 0:0 S:N 0:0 0:0", "N:P:0:0:0", NEGATIVE),
        ("##CanRisk 4", "S:N 0:0 0:0 S:P T:N 0:0 S:N 0:0 0:0 T:HET", "N:P:0:0:0", NEGATIVE),
    ],
)
def test_each_format_puts_results_under_the_right_gene(first_line, tests, markers, rad51d, tmp_path):
    _, (target,) = read(tmp_path, f"{first_line}\n" + lines(tests=tests, markers=markers, bc1=30))
    mother = target.family.records[1]
    found = {"BRCA1": NEGATIVE, "ATM": POSITIVE, "CHEK2": DIRECT_NEGATIVE, "RAD51D": rad51d}
    assert target.family.problem == ""
    assert list(mother["tests"]) == [found.get(gene, 0) for gene in GENES]
    assert list(mother["markers"]) == [NEGATIVE, POSITIVE, 0, 0, 0]


CHILD = {"id": "s", "father": "f", "mother": "m", "born": 1980}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"others": [{"id": "m"}]}, "same identifier"),
        ({"t": {"father": "x"}}, "not in the family"),
        ({"t": {"father": 0}}, "only one parent"),
        ({"f": {"sex": "F"}}, "wrong sex"),
        ({"m": {"father": "f", "mother": "t"}}, "own ancestor"),
        ({"m": {"father": "f", "mother": "m"}}, "own ancestor"),
        ({"others": [{"id": "x"}]}, "not connected"),
        ({"t": {"target": 0}}, "no target"),
        ({"m": {"born": 0}}, "no year of birth"),
        ({"t": {"age": 0}}, "no age"),
        ({"m": {"bc1": 61}}, "after the person's age"),
        ({"m": {"bc2": 44}}, "no first one"),
        ({"f": {"oc": 50}}, "a man has ovarian"),
        ({"m": {"pro": 50}}, "a woman has prostate"),
        ({"t": {"markers": "P:0:0:0:0"}}, "markers but no breast cancer"),
        ({"m": {"tests": "S:0" + " 0:0" * 8}}, "'BRCA1' is not positive"),
        ({"t": {"twin": 1}}, "one person only"),
        ({"t": {"twin": "A"}, "others": [CHILD | {"twin": "A", "sex": "M"}]}, "twins differ"),
        ({"m": {"age": 300}}, "'age' is not a number"),
        ({"m": {"age": "AU"}}, "'age' is not a number"),
        ({"m": {"sex": "X"}}, "F or M"),
        ({"m": {"name": "two words"}}, "27 fields"),
        ({"m": {"markers": "P:0"}}, "last field"),
        ({"others": [CHILD | {"id": at + 1} for at in range(MAX_FAMILY_SIZE)]}, "more than 5,000"),
    ],
)
def test_a_bad_family_gets_a_reason_and_the_rest_go_on(changes, reason, tmp_path):
    rows, targets = read(tmp_path, "##CanRisk 2.0\n" + lines("A") + lines("B", **changes) + lines("C"))
    risks = score(targets, variant="core")
    assert list(rows["family"]) == ["A", "B", "C"]
    assert reason in risks.note[1]
    assert np.isnan(risks.value[1])
    assert risks.value[0] == risks.value[2] > 0.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("##CanRisk 9.0\n" + lines(), "line 1: the format 'CanRisk 9' is not read"),
        ("BOADICEA import pedigree file format 2.0\n", "'BOADICEA 2' is not read"),
        ("##CanRisk 2.0\n", "no people"),
        ("##CanRisk 2.0\n##FamID BRCA1 BRCA2 PALB2 CHEK2 ATM\n" + lines(), "line 2: the gene columns"),
        ("id,age\n1,40\n", "the column 'father'"),
    ],
)
def test_a_bad_file_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_files(encoding, tmp_path):
    text = "##CanRisk 2.0\n" + lines(name="Zoë")
    _, (plain,) = read(tmp_path, text)
    rows, (saved,) = read(
        tmp_path, "\r\n" + text.replace(" 0 ", "\t0  ").replace("\n", "\t\r\n\r\n"), encoding
    )
    assert (saved.digest(), rows["name"][0]) == (plain.digest(), "Zoë")


def test_joined_files_keep_their_families_and_risk_factors_apart(tmp_path):
    rows, targets = read(tmp_path, f"##CanRisk 2.0\n{lines()}##CanRisk 2.0\n##PRS_BC=alpha=0.4\n{lines()}")
    assert list(rows["family"]) == ["A", "A (2)"]
    assert score(targets).remarks == {"the file's risk factors and polygenic scores are not used": 1}


def test_a_table_and_a_file_give_the_same_risk(tmp_path):
    _, from_file = read(tmp_path, "##CanRisk 2.0\n" + lines(f={"age": 0}))
    from_table = targets_of(trio({"age": 60, "breast_age": 45}), tmp_path)
    assert not is_pedigree_file(tmp_path / "people.csv")
    assert score(from_table).value == score(from_file).value


def test_a_table_may_have_several_targets_and_a_misnamed_column_is_pointed_out(tmp_path):
    people = [*trio(ovary=35), person("s", "female", "f", "m", target=1, age="５０,5")]
    risks = score(targets_of(people, tmp_path), variant="core")
    assert risks.value[0] > risks.value[1] > 0.05
    assert risks.remarks == {"these columns are not used: ovary": 2}


def test_the_web_services_samples(shared):
    counts = {
        "d0.canrisk": 1,
        "d1.bwa": 2,
        "d1.canrisk2": 1,
        "d3.4x.canrisk": 4,
        "d3.bwa": 1,
        "d7.canrisk4": 1,
    }
    for name, count in counts.items():
        _, targets = read_targets(shared / "cohorts" / "pedigree_formats" / name)
        assert [target.family.problem for target in targets] == [""] * count, name
        assert np.isfinite(score(targets).extra["p_BRCA1"]).all(), name


def test_a_file_is_a_dataset_with_the_same_relatives():
    spec = DatasetSpec(file=EXAMPLES)
    cohort = build_cohort("examples", spec, load_source(spec))
    rows, scored = read_targets(EXAMPLES)
    for target, same in zip(cohort.patients.families, scored, strict=True):
        dated = same.family.records["birth_year"] > 0
        assert (target.family.records[dated] == same.family.records[dated]).all()
    assert list(cohort.outcome.case) == list(rows["breast_age"] != "0")
    assert not {"target", "dead", "age", "ER", "BRCA1", "own_test_positive"} & {*cohort.predictors}


def test_digests_follow_content():
    _, targets = read_targets(EXAMPLES)
    digests = [target.digest() for target in targets]
    assert len(set(digests)) == 40
    assert [target.digest() for target in pickle.loads(pickle.dumps(targets))] == digests


SAMPLE = [line.split() for line in EXAMPLES.read_text().splitlines()[:16]]
ODD_CELLS = "0 1 -1 79 80 126 1e99 nan inf AU m f p M F S:P T:N ## ##a=b P:N:0:0:0 ²"
CELLS = st.sampled_from(ODD_CELLS.split())


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 26), CELLS | st.text(max_size=4)), max_size=4))
def test_damaged_files_give_risks_reasons_or_a_refusal(tmp_path_factory, edits):
    rows, folder = [list(row) for row in SAMPLE], tmp_path_factory.mktemp("fuzz")
    for row, field, cell in edits:
        rows[row][field % len(rows[row])] = cell
    try:
        _, targets = read(folder, "\n".join(map("\t".join, rows)))
        read_pedigree_file(folder / "tree.txt")
    except InputError:
        return
    risks = score(targets, variant="core")
    notes = [""] * len(targets) if risks.note is None else risks.note
    assert all(
        np.isnan(risk) if note else 0 <= risk <= 1 for risk, note in zip(risks.value, notes, strict=True)
    )
