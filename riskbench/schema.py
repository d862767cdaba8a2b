"""The base of every table in a suite file."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from riskbench.errors import InputError, suggest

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

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """These settings, or an InputError that names the key and the value at fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(cls._explain(error, given)) from None

    @classmethod
    def _explain(cls, error: ValidationError, given: Any) -> str:
        """The most specific of pydantic's complaints about the first faulty key."""
        complaints = [(_keys(each["loc"], given), each) for each in error.errors()]
        near = [pair for pair in complaints if pair[0][:3] == complaints[0][0][:3]]
        keys, complaint = max(near, key=lambda pair: (len(pair[0]), pair[1]["type"] == "value_error"))
        place, problem = ".".join(keys), complaint["msg"].removeprefix("Value error, ")
        if complaint["type"] == "missing":
            absent = str(complaint["loc"][-1])
            meaning = "" if keys else cls.model_fields[absent].description or ""
            return f"{place or 'it'} needs `{absent}`. {' '.join(meaning.split())}".strip()
        if complaint["type"] == "value_error":
            return f"{place}: {problem}" if place else problem
        if complaint["type"] in ("model_type", "dict_type"):
            problem = "It should be a table"
        return f"{place} is {repr(complaint['input'])[:80]}. {problem.replace('Input', 'It', 1)}."


def _keys(location: tuple[int | str, ...], given: Any) -> list[str]:
    """Pydantic's location, without the names of the types that it tried."""
    keys = []
    for step in location:
        if isinstance(given, Mapping) and step in given:
            keys.append(str(step))
            given = given[step]
    return keys
