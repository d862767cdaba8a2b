"""The base of every table in a suite file."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from riskbench.errors import suggest

Item = TypeVar("Item")

OneOrMore = Annotated[
    list[Item], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
"""A list, where a single item needs no brackets."""


class Settings(BaseModel):
    """Refuses unknown keys. Each field's docstring is its entry in docs/suite-reference.md."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, arbitrary_types_allowed=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return given
