"""A file of any supported format as a DataFrame."""

import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd

from riskbench.datasets.labels import label_text, name_key
from riskbench.datasets.readers.delimited import read_delimited
from riskbench.datasets.readers.layout import check_size, with_plain_names
from riskbench.datasets.readers.workbook import choose_table, read_workbook
from riskbench.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_READSTAT = {".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}
_READSTAT |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}


def read_table(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The data rows, indexed from 0, with cells as text or as the format types them.

    `attrs` may hold "separator", "remarks" on rows that were skipped, and "value_labels".
    """
    path = Path(path)
    require_file(path)
    try:
        frame = _read(path, sheet, encoding, separator, header)
        check_size(*frame.shape)
        if frame.empty:
            raise InputError("it has no data rows.")
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except Exception as error:  # Each format's library has errors of its own for a damaged file.
        reason = str(error).strip().split("\n")[0][:200]
        raise InputError(
            f"{path.name} can't be read as a {path.suffix or 'text'} file ({reason}). "
            "Check its extension, or save it again as CSV."
        ) from error
    return with_plain_names(frame)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"{path} is a folder. Name a file." if path.is_dir() else f"There is no file {path}."
        )


def _read(
    path: Path,
    sheet: str | int | None,
    encoding: str | None,
    separator: str | None,
    header: Sequence[str] | None,
) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return read_workbook(path, sheet, header)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix == ".dta":
        return _read_stata(path)
    if suffix in _READSTAT:
        frame, metadata = getattr(_optional("pyreadstat"), _READSTAT[suffix])(path)
        return _with_value_labels(frame, metadata.variable_value_labels)
    if suffix in (".rda", ".rdata", ".rds"):
        return _read_r(path, sheet)
    return read_delimited(path, encoding, separator, header)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas()


def _read_stata(path: Path) -> pd.DataFrame:
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, label_sets = reader.read(), reader.value_labels()
        # Sets of labels have names of their own, and pandas keeps private which column uses which.
        used = zip(frame, reader._lbllist, strict=True)
        return _with_value_labels(frame, {column: label_sets.get(name, {}) for column, name in used})


def _with_value_labels(frame: pd.DataFrame, labels: dict[str, dict[object, str]]) -> pd.DataFrame:
    """Codes stay in the cells, as in an export to CSV, so that scores and expressions can use them."""
    frame.attrs["value_labels"] = {
        name_key(column): {label_text(code): label for code, label in by_code.items()}
        for column, by_code in labels.items()
    }
    return frame


def _read_r(path: Path, sheet: str | int | None) -> pd.DataFrame:
    rdata = _optional("rdata")
    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D").array,
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s").array,
    }
    # It warns of every class that it reads as the plain vector underneath, which is what we want.
    with warnings.catch_warnings(action="ignore"):
        content = rdata.read_rda(path, constructor_dict=constructors)
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(name): item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    return frames[choose_table(list(frames), sheet, lambda _: True)].reset_index(drop=True)


def _optional(package: str) -> ModuleType:
    try:
        return import_module(package)
    except ImportError:
        raise InputError(f"this format needs {package}. Run: pip install {package}") from None
