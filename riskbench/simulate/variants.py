"""`FAMILY/VARIANT`: a family draws a cohort with a signal, and the variants are made from that.

A family is a function `family(rng, n=..., prevalence=None, **own) -> Source`.

- All its randomness comes from `rng`, a NumPy Generator. Its other parameters have defaults, and given values
  are checked against their annotations. `prevalence` asks for that mean true risk: see `prevalence.py`.
- The frame has a column `true_risk`: the chance of the event under the default settings, horizon included. In
  family data it is blank for those who are only relatives.
- `settings` holds dataset keys as in a suite file, `outcome` at least.
- `missing` and `imputed` mask every column that has no role in `settings`. In family data they also mask gene
  tests, tumour markers and the `time` of those who are only relatives. Decorate the family with
  `masking.masks(spare=...)` to keep columns complete.
- `null` shuffles `outcome`, `time`, `potential_time` and `weight` as one among the rows that have a true
  risk, which becomes their mean. A family for which that won't do, say because its follow-up starts at
  differing ages, takes a parameter `null: bool = False` and draws the independent outcome itself.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from riskbench.datasets.source import Source
from riskbench.errors import InputError, suggest
from riskbench.limits import MAX_ROWS
from riskbench.plugins import loading
from riskbench.seeds import derive_seed
from riskbench.simulate import SIMULATORS, VARIANTS
from riskbench.simulate.masking import Masks, Mechanism, mask

_IMPUTATION = {"missing": "unknown", "imputed": "multiple"}
_COMMON_TYPES: dict[str, Any] = {
    "n": Annotated[int, Field(ge=1, le=MAX_ROWS)],
    "prevalence": Annotated[float, Field(gt=0, lt=1)] | None,
}
_MASKING_TYPES = {"rate": Annotated[float, Field(ge=0, lt=1)], "mechanism": Mechanism}
_OUTCOME_ROLES = ("outcome", "time", "potential_time", "weight")


def simulate(name: str, params: Mapping[str, Any] | None = None, seed: int = 0) -> Source:
    """Draw `FAMILY/VARIANT`; a bare family means `signal`. Variants of one seed share their patients."""
    family_name, slash, variant = name.partition("/")
    variant = variant if slash else "signal"
    family = SIMULATORS.load(family_name)
    if variant not in VARIANTS:
        raise InputError(f"The simulator {name!r} has no variant {variant!r}. {suggest(variant, VARIANTS)}")

    types = _parameter_types(family)
    draws_own_null = types.pop("null", None) is not None
    masking_types = _MASKING_TYPES if variant in _IMPUTATION else {}
    given = _checked(name, params or {}, types | masking_types)
    masking = {key: given.pop(key) for key in masking_types if key in given}
    if variant == "null" and draws_own_null:
        given["null"] = True

    rng = np.random.default_rng(derive_seed(seed, "simulate", family_name))
    with loading(f"The simulator {family_name!r}"):
        source = family(rng, **given)
    if not (isinstance(source, Source) and "true_risk" in source.frame and "outcome" in source.settings):
        raise InputError(
            f"The simulator {family_name!r} must return a Source with a `true_risk` column "
            "and an `outcome` setting."
        )
    source = replace(source, origin=f"{family_name}/{variant}")
    if variant == "null" and not draws_own_null:
        return _shuffle_outcomes(source, rng)
    if variant in _IMPUTATION:
        frame = mask(source, getattr(family, "riskbench_masks", Masks()), rng, **masking)
        return replace(source, frame=frame, validation=source.validation | {"impute": _IMPUTATION[variant]})
    return source


def _parameter_types(family: Callable[..., Source]) -> dict[str, Any]:
    _, *parameters = inspect.signature(family, eval_str=True).parameters.values()
    return {
        each.name: Any if each.annotation is each.empty else each.annotation
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }


def _checked(name: str, params: Mapping[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    checked = {}
    for key, value in params.items():
        if key not in types:
            masks_only = "Only the variants `missing` and `imputed` take it."
            remedy = masks_only if key in _MASKING_TYPES else suggest(key, types)
            raise InputError(f"The simulator {name!r} has no parameter {key!r}. {remedy}")
        config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        try:
            common = TypeAdapter(_COMMON_TYPES.get(key, Any)).validate_python(value)
            checked[key] = TypeAdapter(types[key], config=config).validate_python(common)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise InputError(f"The simulator {name!r} can't take {key} = {value!r}. {problem}.") from None
    return checked


def _shuffle_outcomes(source: Source, rng: np.random.Generator) -> Source:
    frame = source.frame.copy()
    scored = frame["true_risk"].notna().to_numpy()
    donors = np.arange(len(frame))
    donors[scored] = rng.permutation(donors[scored])
    weight = frame[source.settings["weight"]][scored] if "weight" in source.settings else None
    frame["true_risk"] = np.where(scored, np.average(frame["true_risk"][scored], weights=weight), np.nan)
    for column in {source.settings[role] for role in _OUTCOME_ROLES if role in source.settings}:
        frame[column] = frame[column].array.take(donors)
    return replace(source, frame=frame)
