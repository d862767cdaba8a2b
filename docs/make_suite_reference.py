"""Writes suite-reference.md from the schema: `python docs/make_suite_reference.py`."""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic_core import PydanticUndefined

from riskbench.benchmarks.schema import DatasetSettings, EstimatorSettings, Range, Suite, Tune, Validation
from riskbench.datasets.pedigree.roles import PedigreeRoles
from riskbench.datasets.spec import DateSpan
from riskbench.results.settings import ReportSettings

PAGE = Path(__file__).with_name("suite-reference.md")
INTRODUCTION = """# Suite file reference

<!-- Generated from the schema by make_suite_reference.py. -->

A suite is a TOML file, or a Python dict of the same shape. An unknown key is refused, with the nearest
valid one. Where a key takes a list, a single value needs no brackets. Only `use` can run code.
"""
TABLES = {
    "Top level": Suite,
    "`[datasets.LABEL]`": DatasetSettings,
    "`time`, from two dates": DateSpan,
    "`pedigree`": PedigreeRoles,
    "`[validation]`": Validation,
    "`[estimators.LABEL]`": EstimatorSettings,
    "`tune`": Tune,
    "A range in `tune.space`": Range,
    "`[report]`": ReportSettings,
}
WORDS = {str: "text", Path: "path", int: "whole number", float: "number", bool: "true or false", Any: "any"}


def kind(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return kind(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(kind(each) for each in arguments if each is not NoneType))
    if origin is list:
        return f"list of {kind(arguments[0])}" if get_origin(arguments[0]) is Literal else "list"
    return WORDS.get(annotation, "table")


def page() -> str:
    lines = [INTRODUCTION]
    for title, settings in TABLES.items():
        lines += [f"## {title}", "", "| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
        for key, field in settings.model_fields.items():
            shown = (
                field.default not in (None, PydanticUndefined, "", [], {})
                and kind(field.annotation) != "table"
            )
            default = f"`{json.dumps(field.default)}`" if shown else ""
            meaning = " ".join(field.description.split()).replace("|", "\\|")
            lines.append(f"| `{key}` | {kind(field.annotation)} | {default} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
