"""A dataset's `pedigree` table."""

from typing import Literal

from pydantic import Field

from riskbench.schema import Settings

Gene = Literal["BRCA1", "BRCA2", "PALB2", "CHEK2", "ATM", "BARD1", "RAD51C", "RAD51D"]
Marker = Literal["ER", "PR", "HER2", "CK14", "CK56"]


class PedigreeRoles(Settings):
    """Family data, one row for each person. The dataset's `id` names the person and `group` her family.

    The outcome is breast cancer, `time` is the age at diagnosis or last contact, and `horizon` is an age.
    """

    father: str = "father"
    """The column with the father's `id`. Blank or 0 if both parents are outside the table."""
    mother: str = "mother"
    """The column with the mother's `id`."""
    sex: str = "sex"
    """The column with `F` or `M`, `female` or `male`, or 2 (female) or 1 (male)."""
    birth_year: str | None = None
    """The column with the year of birth. A missing year is estimated from the relatives' years."""
    targets: str | None = None
    """A condition that picks the women whose risk is predicted, such as `proband == 0`. Default: all."""
    start_age: int = Field(20, ge=1, le=79)
    """The age at which every target is seen. Women not followed to it free of breast cancer are left out."""
    male_outcome: Literal["breast", "prostate", "ignore"] | None = None
    """What the outcome means in a man. Required if any man has it."""
    age: str | None = None
    """The column with the age at last contact or death, where follow-up went on after breast cancer."""
    second_breast_age: str | None = None
    """The column with the age at cancer of the other breast. Blank or 0 is none, `AU` is age unknown."""
    ovarian_age: str | None = None
    """The column with the age at ovarian cancer, coded likewise."""
    prostate_age: str | None = None
    """The column with the age at prostate cancer, coded likewise."""
    pancreatic_age: str | None = None
    """The column with the age at pancreatic cancer, coded likewise."""
    tests: dict[Gene, str] = Field(default_factory=dict)
    """Gene → the column with its test: `positive`, `negative` (a search), or `T:N` (a direct test)."""
    own_tests: bool = False
    """Let models see a target's own gene tests. Only if her diagnosis can't be why she was tested."""
    markers: dict[Marker, str] = Field(default_factory=dict)
    """Marker → the column with its result in the first breast tumour: `positive` or `negative`."""
    twin: str | None = None
    """The column with a label that identical twins share. Blank or 0 for others."""
    ashkenazi: str | None = None
    """The column that flags Ashkenazi Jewish ancestry with 1."""
    dead: str | None = None
    """The column that flags the dead with 1. It reaches no model."""
    problem: str | None = None
    """A column with a reason to leave out the person's whole family. Blank for none."""

    def columns(self) -> dict[str, str]:
        """Each column that has a role here, by its name in a standard pedigree table."""
        others = {"targets", "start_age", "male_outcome", "own_tests", "tests", "markers"}
        named = self.model_dump(exclude=others, exclude_none=True)
        return dict([*named.items(), *self.tests.items(), *self.markers.items()])
