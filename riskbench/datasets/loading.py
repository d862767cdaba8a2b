"""From `file`, `files`, `builtin` or `data` to a Source."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from riskbench.datasets.builtin import COHORTS
from riskbench.datasets.labels import adopt_names
from riskbench.datasets.pedigree.formats import is_pedigree_file, read_pedigree_file
from riskbench.datasets.readers.files import read_table, require_file
from riskbench.datasets.readers.layout import check_size, with_plain_names
from riskbench.datasets.source import Source
from riskbench.datasets.spec import FILE_KEYS, ORIGINS, DatasetSpec
from riskbench.errors import InputError
from riskbench.plugins import loading


def load_source(spec: DatasetSpec) -> Source:
    given = [key for key in ORIGINS if getattr(spec, key) is not None]
    if len(given) != 1:
        has = f", but this one has {' and '.join(f'`{key}`' for key in given)}" if given else ""
        raise InputError(
            f"A dataset needs exactly one of `file`, `files`, `builtin`, `simulate` and `data`{has}."
        )
    if spec.file is not None:
        return _read_file(spec, spec.file)
    if spec.files is not None:
        return _read_sites(spec, spec.files)
    if spec.builtin is not None:
        load = COHORTS.load(spec.builtin)
        with loading(f"The cohort {spec.builtin!r}"):
            source = load()
        if not isinstance(source, Source):
            raise InputError(f"The cohort {spec.builtin!r} returned a {type(source).__name__}, not a Source.")
        return replace(source, frame=with_plain_names(source.frame), origin=spec.builtin)
    if not isinstance(spec.data, pd.DataFrame) or spec.data.empty:
        raise InputError("`data` must be a pandas DataFrame with rows in it. For a path, use `file`.")
    check_size(*spec.data.shape)
    return Source(with_plain_names(spec.data), origin="DataFrame")


def _read_file(spec: DatasetSpec, path: Path) -> Source:
    require_file(path)
    if is_pedigree_file(path):
        return replace(read_pedigree_file(path), origin=path.name)
    return Source(read_table(path, **spec.model_dump(include=FILE_KEYS)), origin=path.name)


def _read_sites(spec: DatasetSpec, files: dict[str, Path]) -> Source:
    if not files:
        raise InputError('`files` is empty. Give a file for each site, as in { north = "north.csv" }.')
    sources = [_read_file(spec, path) for path in files.values()]
    frames = [adopt_names(source.frame, sources[0].frame.columns) for source in sources]
    frame = pd.concat(frames, ignore_index=True)
    check_size(*frame.shape)
    remarks = []
    for source, part in zip(sources, frames, strict=True):
        remarks += part.attrs.get("remarks", [])
        if absent := [name for name in frame if name not in part]:
            remarks.append(f"{source.origin} lacks {', '.join(map(repr, absent))}, taken as missing there.")
    frame.attrs = {**frames[0].attrs, "remarks": remarks}
    if len({part.attrs.get("separator") for part in frames}) > 1:
        frame.attrs.pop("separator", None)
    site = spec.site or "site"
    if not spec.site or site not in frame:
        codes = np.repeat(np.arange(len(files)), [len(part) for part in frames])
        frame[site] = pd.Categorical.from_codes(codes, list(files))
    origin = ", ".join(source.origin for source in sources)
    return Source(frame, {**sources[0].settings, "site": site}, origin=origin)
