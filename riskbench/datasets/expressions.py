"""Arithmetic and conditions on columns. The text is parsed and interpreted here, and never run as code.

A missing value spreads through arithmetic and comparisons. `and`, `or` and `not` have three values, so
`true or missing` is true and `false and missing` is false.
"""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pandas as pd

from riskbench.arrays import Floats
from riskbench.datasets.labels import label_key
from riskbench.datasets.table import category_codes
from riskbench.errors import InputError, suggest
from riskbench.limits import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_LENGTH

_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|`(?P<quoted>[^`]+)`|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"""
    r"|(?P<word>[^\W\d][\w.]*)(?P<call>\s*\()?|(?P<sign>[=!<>]=|<>|&&|\|\||\*\*|//|\S)"
)
_KEYWORDS = {"and", "or", "not", "in", "if", "else"}
# As R and spreadsheets write them.
_SIGNS = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "^": "**", "=": "==", "<>": "!="}
_SIGNS |= {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"}
_SIGNS |= {sign: sign for sign in ("==", "!=", "<=", ">=", "**", "//", *"+-*/%<>()[],")}

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OF_ONE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": lambda values: np.trunc(values + np.copysign(0.5, values)),
}
_OF_SEVERAL: dict[str, Callable[..., Any]] = {"min": np.minimum, "max": np.maximum}
FUNCTIONS = (*_OF_ONE, *_OF_SEVERAL, "missing", "coalesce", "date", "year")


class _MistakeError(Exception):
    """What is wrong with an expression, for a message that quotes it."""


@dataclass(frozen=True)
class _Value:
    """One float for each row, or one for all. A date is days since 1970, and text a code into `labels`."""

    data: Any
    kind: str = "number"
    labels: tuple[str, ...] = ()


def evaluate(text: str, frame: pd.DataFrame) -> pd.Series:
    """The value for each row of a typed frame: floats, nullable booleans, categories or dates."""
    value = _run(text, frame, lambda value: value)
    data = np.broadcast_to(value.data, len(frame)).astype(float)
    if value.kind == "text":
        codes = np.nan_to_num(data, nan=-1).astype(int)
        return pd.Series(pd.Categorical.from_codes(codes, list(value.labels)), index=frame.index)
    if value.kind == "date":
        return pd.Series(_as_dates(data), index=frame.index)
    series = pd.Series(data, index=frame.index)
    return series.astype("boolean") if value.kind == "condition" else series


def truth(text: str, frame: pd.DataFrame) -> Floats:
    """A condition for each row: 1, 0, or NaN where it can't be told."""
    return np.broadcast_to(_run(text, frame, _condition), len(frame))


def columns_in(text: str) -> list[str]:
    """The names of the columns that an expression uses."""
    return list(dict.fromkeys(atom for atom in _parse(text)[1] if isinstance(atom, str)))


def _run(text: str, frame: pd.DataFrame, finish: Callable[[_Value], Any]) -> Any:
    tree, atoms = _parse(text)
    try:
        with np.errstate(all="ignore"):
            return finish(_Interpreter(atoms, frame).visit(tree, 0))
    except _MistakeError as mistake:
        raise _refusal(text, str(mistake)) from None


def _refusal(text: str, reason: str) -> InputError:
    return InputError(f"In the expression {text if len(text) < 120 else text[:120] + '…'!r}: {reason}")


@lru_cache(maxsize=256)
def _parse(text: str) -> tuple[ast.expr, tuple[str | _Value, ...]]:
    """Names and constants become `_0`, `_1`, ..., so that Python's parser sees only our own operators."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise _refusal(text, f"it has over {MAX_EXPRESSION_LENGTH:,} characters. Derive its parts first.")
    atoms: list[str | _Value] = []
    parts = []
    for token in _TOKEN.finditer(text):
        word = token["word"] or ""
        if sign := token["sign"]:
            if sign not in _SIGNS:
                raise _refusal(text, f"{sign!r} has no meaning here. Put unusual headers in `backticks`.")
            parts.append(_SIGNS[sign])
        elif word.lower() in _KEYWORDS or token["call"]:
            if word.lower() not in (*_KEYWORDS, *FUNCTIONS):
                raise _refusal(text, f"there is no function {word!r}. {suggest(word, FUNCTIONS)}")
            parts.append(word.lower() + ("(" if token["call"] else ""))
        else:
            parts.append(f"_{len(atoms)}")
            atoms.append(_atom(token))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(parts), mode="eval").body, tuple(atoms)
    except (SyntaxError, RecursionError, MemoryError):
        advice = "Check its brackets, and put text in 'quotes' and headers with spaces in `backticks`."
        raise _refusal(text, f"it can't be read. {advice}") from None


def _atom(token: re.Match[str]) -> str | _Value:
    if token["text"]:
        return _Value(0.0, "text", (token["text"][1:-1],))
    if token["number"]:
        return _Value(_finite(float(token["number"])))
    if (word := (token["word"] or "").lower()) in ("true", "false"):
        return _Value(float(word == "true"), "condition")
    return token["quoted"] or token["word"]


@dataclass
class _Interpreter:
    atoms: tuple[str | _Value, ...]
    frame: pd.DataFrame

    def visit(self, node: ast.expr, depth: int) -> _Value:
        if depth > MAX_EXPRESSION_DEPTH:
            raise _MistakeError(f"it is nested over {MAX_EXPRESSION_DEPTH} deep. Derive its parts first.")

        def inner(child: ast.expr) -> _Value:
            return self.visit(child, depth + 1)

        match node:
            case ast.Name(name):
                atom = self.atoms[int(name[1:])]
                return atom if isinstance(atom, _Value) else self.column(atom)
            case ast.BinOp():
                # A long sum is a chain, not a nest.
                chain = []
                while isinstance(node, ast.BinOp):
                    chain.append(node)
                    node = node.left
                return reduce(lambda a, b: _arithmetic(b.op, a, inner(b.right)), reversed(chain), inner(node))
            case ast.UnaryOp(ast.Not(), operand):
                return _Value(1 - _condition(inner(operand)), "condition")
            case ast.UnaryOp(sign, operand):
                return _Value(_number(inner(operand)) * (-1 if isinstance(sign, ast.USub) else 1))
            case ast.BoolOp(connective, operands):
                join = _both if isinstance(connective, ast.And) else _either
                return _Value(reduce(join, (_condition(inner(item)) for item in operands)), "condition")
            case ast.Compare(left, [ast.In() | ast.NotIn() as test], [items]):
                options = items.elts if isinstance(items, ast.List | ast.Tuple) else [items]
                value = inner(left)
                found = reduce(_either, (_compare(ast.Eq(), value, inner(item)) for item in options), 0.0)
                return _Value(found if isinstance(test, ast.In) else 1 - found, "condition")
            case ast.Compare(left, tests, others) if all(type(test) in _OPERATORS for test in tests):
                value, holds = inner(left), 1.0
                for comparison, other in zip(tests, map(inner, others), strict=True):
                    value, holds = other, _both(holds, _compare(comparison, value, other))
                return _Value(holds, "condition")
            case ast.IfExp(condition, chosen, otherwise):
                return _choose(_condition(inner(condition)), inner(chosen), inner(otherwise))
            case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name in FUNCTIONS:
                return _call(name, [inner(argument) for argument in arguments])
        raise _MistakeError("part of it is not arithmetic, a comparison or a function of a value.")

    def column(self, name: str) -> _Value:
        if name not in self.frame:
            raise _MistakeError(f"there is no column {name!r}. {suggest(name, self.frame.columns)}")
        series = self.frame[name]
        if pd.api.types.is_datetime64_any_dtype(series):
            return _Value(days_since_1970(series), "date")
        if pd.api.types.is_numeric_dtype(series):
            return _Value(series.to_numpy(float, na_value=np.nan))
        codes, labels = category_codes(series)
        return _Value(codes, "text", labels)


def days_since_1970(dates: pd.Series) -> Floats:
    return (dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def _as_dates(days: Any) -> Any:
    return np.round(np.where(np.abs(days) < 1e6, days, np.nan) * 86_400).astype("datetime64[s]")


def _finite(data: Any) -> Any:
    return np.where(np.isfinite(data), data, np.nan)


def _by_label(value: _Value, results: list[float]) -> Any:
    return np.array([*results, np.nan])[np.nan_to_num(value.data, nan=-1).astype(int)]


def _number(value: _Value) -> Any:
    """Categories count as numbers if their labels are."""
    if value.kind != "text":
        return value.data
    try:
        return _finite(_by_label(value, [float(label_key(label)) for label in value.labels]))
    except ValueError:
        shown = ", ".join(map(repr, value.labels[:5]))
        raise _MistakeError(f"text ({shown}) is used as a number. Compare it with == or `in`.") from None


def _date(value: _Value) -> Any:
    if value.kind == "date":
        return value.data
    dates = pd.to_datetime(pd.Series(value.labels, dtype=str), format="%Y-%m-%d", errors="coerce")
    if value.kind != "text" or dates.isna().any():
        raise _MistakeError("a date is needed. Write one as '2020-12-31', or take year(column).")
    return _by_label(value, days_since_1970(dates).tolist())


def _condition(value: _Value) -> Any:
    data = _number(value)
    if value.kind != "condition" and not np.all((data == 0) | (data == 1) | np.isnan(data)):
        raise _MistakeError("a number is used as a condition. Compare it, as in `size > 20`.")
    return data


def _both(first: Any, second: Any) -> Any:
    return np.where((first == 0) | (second == 0), 0.0, first * second)


def _either(first: Any, second: Any) -> Any:
    return 1 - _both(1 - first, 1 - second)


def _apply(operator: ast.AST, first: Any, second: Any) -> Any:
    result = _OPERATORS[type(operator)](first, second)
    return np.where(np.isnan(first) | np.isnan(second) | np.isinf(result), np.nan, result)


def _arithmetic(operator: ast.operator, first: _Value, second: _Value) -> _Value:
    shifts_date = isinstance(operator, ast.Add | ast.Sub) and (first.kind == "date") != (
        second.kind == "date"
    )
    return _Value(_apply(operator, _number(first), _number(second)), "date" if shifts_date else "number")


def _compare(operator: ast.cmpop, first: _Value, second: _Value) -> Any:
    if "date" in (first.kind, second.kind):
        return _apply(operator, _date(first), _date(second))
    if not isinstance(operator, ast.Eq | ast.NotEq) or "text" not in (first.kind, second.kind):
        return _apply(operator, _number(first), _number(second))
    if first.kind != "text" or (second.kind == "text" and len(first.labels) < len(second.labels)):
        first, second = second, first
    if second.kind != "text" and not np.ndim(first.data):
        return _apply(operator, _number(first), second.data)
    exact = {label: code for code, label in enumerate(first.labels)}
    alike = {label_key(label): code for label, code in exact.items()}
    if second.kind == "text":
        codes = [exact.get(label, alike.get(label_key(label), -1)) for label in second.labels]
        return _apply(operator, first.data, _by_label(second, [*codes]))
    numbers, inverse = np.unique(second.data, return_inverse=True)
    found = np.array([np.nan if np.isnan(number) else alike.get(label_key(number), -1) for number in numbers])
    return _apply(operator, first.data, found[inverse])


def _choose(condition: Any, first: _Value, second: _Value) -> _Value:
    if (first.kind == "text") != (second.kind == "text"):
        first, second = _Value(_number(first)), _Value(_number(second))
    codes = {label: code for code, label in enumerate(dict.fromkeys((*first.labels, *second.labels)))}
    other = _by_label(second, [codes[label] for label in second.labels]) if codes else second.data
    data = np.where(np.isnan(condition), np.nan, np.where(condition == 1, first.data, other))
    return _Value(data, first.kind if first.kind == second.kind else "number", tuple(codes))


def _call(name: str, arguments: list[_Value]) -> _Value:
    value = arguments[0]
    if name == "coalesce":
        return reduce(lambda a, b: _choose(1.0 - np.isnan(a.data), a, b), arguments)
    if name in _OF_SEVERAL:
        kind = "date" if all(argument.kind == "date" for argument in arguments) else "number"
        return _Value(reduce(_OF_SEVERAL[name], map(_number, arguments)), kind)
    if len(arguments) > 1:
        raise _MistakeError(f"{name}() takes one value, not {len(arguments)}.")
    if name == "missing":
        return _Value(np.isnan(value.data).astype(float), "condition")
    if name == "date":
        return _Value(_date(value), "date")
    if name == "year":
        years = _as_dates(_date(value)).astype("datetime64[Y]")
        return _Value(np.where(np.isnat(years), np.nan, years.astype(int) + 1970.0))
    return _Value(_finite(_OF_ONE[name](_number(value))))
