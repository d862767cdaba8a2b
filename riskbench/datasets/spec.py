"""A dataset's table in a suite file."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, field_validator, model_validator

from riskbench.datasets.pedigree.roles import PedigreeRoles
from riskbench.schema import OneOrMore, Settings

Label = str | bool | int | float
TimeUnit = Literal["hours", "days", "weeks", "months", "years"]

DAYS_PER_UNIT = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
ORIGINS = ("file", "files", "builtin", "data")
FILE_KEYS = {"sheet", "encoding", "separator", "header"}
"""What `read_table` takes."""
CELL_KEYS = {"missing", "decimal", "date_order"}
"""What `CellReader` takes, besides `recode`."""


class DateSpan(Settings):
    """Follow-up as the time between two dates."""

    start: str
    """The column with the date of entry."""
    end: OneOrMore[str]
    """The column with the date of the event or of last contact. Of a list, the first one filled counts."""


class DatasetSpec(Settings):
    """Where a table comes from, what its columns mean, and which rows belong to the study."""

    file: Path | None = None
    """A table, relative to the suite file: CSV or TSV (gzipped too), Excel, Parquet, Stata, SPSS, SAS,
    RData, or a BOADICEA or CanRisk pedigree file."""
    files: dict[str, Path] | None = None
    """One file for each site, as `{ cleveland = "a.csv", ... }`. The keys become the `site`."""
    builtin: str | None = None
    """A cohort from `riskbench list datasets`. It brings its own settings, which yours override."""
    data: Any = Field(default=None, repr=False)
    """A pandas DataFrame, when the suite is a Python dict."""

    sheet: str | int | None = None
    """A workbook's sheet, by name or by number from 1, or an object in an RData file. Needed when several
    hold a table."""
    encoding: str | None = None
    """A text file's encoding, such as `"cp1251"`. UTF-8, UTF-16 and Windows-1252 are recognised."""
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells. Comma, semicolon, tab and `|` are recognised."""
    header: list[str] | None = None
    """The column names, for a file without them."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the file leaves open what `1,234` or `1.234` means."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Day first or month first. Needed only where the file leaves open what `01/02/2024` means."""
    missing: dict[str, OneOrMore[Label]] | OneOrMore[Label] | None = None
    """Codes for a missing value: a list for all columns, or `{ "*" = ["?"], size = [99] }`, where a column's
    codes add to those of `"*"`. Declared codes replace the defaults (`NA`, `N/A`, `NaN`, `NULL`, `#N/A`,
    `#NULL!`, `.`, `?`), unless they are only numbers for one column. An empty cell is always missing."""

    outcome: str | None = None
    """The column that says what happened. Rows without a value are excluded and counted."""
    event: OneOrMore[Label] | None = None
    """The outcome's value, or values, to predict. Needed unless the outcome is 0/1 or true/false."""
    competing: OneOrMore[Label] | None = None
    """Outcome values that rule the event out, such as death from another cause."""
    time: str | DateSpan | None = None
    """The column with the time to the event or to last contact, or two dates as
    `{ start = "diagnosed", end = "last_seen" }`. Needs `time_unit` and `horizon`."""
    time_unit: TimeUnit | None = None
    """The unit of `time`, `horizon` and `potential_time`. A year is 365.25 days, and a month its twelfth."""
    horizon: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """The time by which the event is predicted. Without `time`, it tells clinical scores what period the
    outcome covers."""
    potential_time: str | None = None
    """The column with the time from entry to the close of the data, whatever became of the patient."""
    follow_up: Literal["weighted", "complete", "potential"] | None = None
    """How to treat follow-up that ends before the horizon. `weighted`, the default, keeps everyone and
    weights for censoring. `complete` keeps those whose `potential_time` reaches the horizon; without that
    column it drops the censored, which overstates risk. `potential` judges each patient at her
    `potential_time` where that comes before the horizon."""
    weight: str | None = None
    """The column with sampling or frequency weights, for a sample that is not a cohort."""
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The risk in the population behind a case-control sample. Rows are weighted to match it."""

    id: str | None = None
    """The column that identifies a patient. Rows that share an ID are never split across folds."""
    group: str | None = None
    """The column, such as a family, whose rows are never split across folds."""
    site: str | None = None
    """The column with the hospital or region. Metrics are also given for each site."""
    pedigree: PedigreeRoles | None = None
    """Family data. Every target is a row, seen at `start_age`, with her own diagnosis and end age masked;
    `time` and `horizon` are then ages."""

    predictors: OneOrMore[str] | None = None
    """What learners get. By default, all columns without another role, less dates and free text."""
    ignore: OneOrMore[str] | None = None
    """Columns that are not default predictors. Scores, subgroups and expressions can still use them."""
    accept: OneOrMore[str] | None = None
    """Columns that the audit lets through, although they all but give the outcome away."""
    categorical: OneOrMore[str] | None = None
    """Columns whose numbers are codes. Text columns are categorical anyway."""
    numeric: OneOrMore[str] | None = None
    """Columns that must be numbers: any word in them is refused."""
    recode: dict[str, dict[str, Label]] | None = None
    """Values to replace as the file is read: `{ stage = { IIIa = "III", IIIb = "III" } }`. Others stay as
    they are, and `""` makes a value missing."""
    derive: dict[str, str] | None = None
    """New columns, in order: `{ large = "size > 20" }`. One that uses the outcome or the time can't be a
    predictor."""
    bins: dict[str, list[FiniteFloat]] | None = None
    """Cuts that turn a numeric column into bands: `{ age = [50, 65] }`. A cut belongs to the band above it.
    Expressions still see the numbers."""

    where: str | None = None
    """A condition, such as `"year < 2005"`. Only rows where it is true belong to the dataset."""
    exclude: dict[str, str] | None = None
    """Reasons and their conditions, in order: `{ metastatic = "stage == 4" }`. A condition that can't be
    told, for a missing value, keeps the row."""
    duplicates: Literal["keep", "drop"] | None = None
    """Rows that repeat an earlier one in every column are counted, and by default kept."""
    max_missing: Annotated[float, Field(ge=0, le=1)] | None = None
    """Excludes rows that lack more than this share of the predictors."""

    @field_validator("bins")
    @classmethod
    def _cuts_rise(cls, bins: dict[str, list[float]] | None) -> dict[str, list[float]] | None:
        for column, cuts in (bins or {}).items():
            if not cuts or any(low >= high for low, high in pairwise(cuts)):
                raise ValueError(f"the cuts of {column!r} are {cuts}. Give one or more, in rising order.")
        return bins

    @model_validator(mode="after")
    def _one_type_for_each_column(self) -> "DatasetSpec":
        if both := sorted({*(self.categorical or ())} & {*(self.numeric or ())}):
            raise ValueError(f"{both[0]!r} is in both `categorical` and `numeric`. Keep it in one.")
        return self

    def over(self, defaults: dict[str, Any]) -> "DatasetSpec":
        """These settings, with a source's own filling the gaps."""
        given = {key: value for key in DatasetSpec.model_fields if (value := getattr(self, key)) is not None}
        source = DatasetSpec(**defaults)
        merged = {key: getattr(source, key) for key in defaults}
        if self.outcome not in (None, source.outcome):
            merged |= {"event": None, "competing": None}
        if source.time_unit and self.time_unit and source.horizon:
            scale = DAYS_PER_UNIT[source.time_unit] / DAYS_PER_UNIT[self.time_unit]
            merged["horizon"] = source.horizon * scale
        if source.predictors:
            merged["predictors"] = [name for name in source.predictors if name not in (self.ignore or ())]
        merged |= given
        for key in ("recode", "derive", "bins", "exclude"):
            merged[key] = (getattr(source, key) or {}) | (getattr(self, key) or {})
        # Choosing another endpoint must not turn the source's own into a predictor.
        roles = (source.outcome, source.time, source.potential_time, source.id, source.group, source.weight)
        held_back = [name for name in (*roles, *(source.ignore or ())) if isinstance(name, str)]
        merged["ignore"] = [*held_back, *(self.ignore or ())]
        merged["accept"] = [*(source.accept or ()), *(self.accept or ())]
        inherited = [name for name in source.categorical or () if name not in (self.numeric or ())]
        merged["categorical"] = [*inherited, *(self.categorical or ())]
        merged["numeric"] = [
            name for name in merged.get("numeric") or () if name not in merged["categorical"]
        ]
        return DatasetSpec(**merged)
