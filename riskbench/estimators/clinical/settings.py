"""A score's `params`, checked."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from riskbench.errors import InputError
from riskbench.schema import Settings

Kind = TypeVar("Kind", bound=Settings)


def read_settings(kind: type[Kind], score: str, params: Mapping[str, Any]) -> Kind:
    try:
        return kind.model_validate(params)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "missing":
            field = kind.model_fields.get(key)
            raise InputError(
                f"The score {score!r} needs `{key}`. {field.description if field else ''}"
            ) from None
        problem = error["msg"].removeprefix("Value error, ").rstrip(".")
        shown = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
        subject = f"{key}{shown}" if key else "these settings"
        ending = "" if problem.endswith("?") else "."
        raise InputError(f"The score {score!r} can't take {subject}: {problem}{ending}") from None
