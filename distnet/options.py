"""Options, declared once for the Python functions, the command line and the results."""

import dataclasses
import difflib
import functools
import inspect
import math
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from os import PathLike, fspath, path
from typing import Any, Self, TypeVar, overload

from distnet.errors import InputError

MAX_LIST_LENGTH = 100_000
_AS_DEFAULT: Any = object()
_BOUNDS: dict[str, tuple[str, Callable[[float, float], bool]]] = {
    "minimum": ("at least", lambda value, bound: value >= bound),
    "maximum": ("at most", lambda value, bound: value <= bound),
    "above": ("above", lambda value, bound: value > bound),
    "below": ("below", lambda value, bound: value < bound),
}
_KIND_NAMES = {
    bool: "True or False",
    int: "a whole number",
    float: "a finite number",
    str: "text",
    tuple[int, ...]: "whole numbers, such as 4, 2-8 or 1,3,10",
    tuple[str, ...]: "a list of names",
    dict[str, Any]: "names, each with a value",
}


def option(
    default: Any,
    help: str,
    *,
    published: Any = _AS_DEFAULT,
    choices: tuple[str, ...] = (),
    flag: str | None = None,
    per_file: bool = False,
    **bounds: float,
) -> Any:
    """Declare a field of an `Options` class.

    `published` is its value under that preset, and `flag` a second name on the command line.
    With `per_file`, each of its `choices` may be given as FILE=VALUE.
    `bounds` are any of `minimum`, `maximum`, `above` and `below`.
    """
    metadata = {
        "help": help,
        "published": default if published is _AS_DEFAULT else published,
        "choices": choices,
        "flag": flag,
        "per_file": per_file,
        "bounds": bounds,
    }
    return dataclasses.field(default=default, metadata=metadata)


def value_type(field: dataclasses.Field[Any]) -> Any:
    """A field's type without its `| None`."""
    kinds = typing.get_args(field.type)
    return kinds[0] if type(None) in kinds else field.type


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options whose values are converted and checked when it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def published(cls, **given: Any) -> Self:
        """The values that the method's authors used, but for those given."""
        values = {field.name: field.metadata["published"] for field in dataclasses.fields(cls)}
        return cls(**values | given)

    @classmethod
    def among(cls, values: Mapping[str, Any], **others: Any) -> Self:
        """The options among a step's arguments, or among the parameters of a result."""
        return cls(**{f.name: values[f.name] for f in _fields([cls]) if f.name in values} | others)

    def given_to(self, step: Callable[..., Any], **others: Any) -> Callable[..., Any]:
        """A step with those of these options that it has keywords for."""
        names = inspect.signature(step).parameters.keys() & vars(self).keys()
        return functools.partial(step, **{name: getattr(self, name) for name in names} | others)

    @classmethod
    def around(cls, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function that takes these options, with whatever must surround each of its calls."""
        return function


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """What all analyses share."""

    preset: str = option(
        "default",
        "The best measured variant, or the method exactly as its authors ran it.",
        published="published",
        choices=("default", "published"),
    )
    seed: int = option(0, "Seed of every random draw.", minimum=0)
    precision: str = option("float32", "Precision of the solver.", choices=("float32", "float64"))
    execution: str = option(
        "auto",
        "Solve inside one task (whole), block by block (blocked), or as memory allows (auto).",
        choices=("auto", "whole", "blocked"),
    )


A = TypeVar("A", bound=Options)
B = TypeVar("B", bound=Options)
C = TypeVar("C", bound=Options)
D = TypeVar("D", bound=Options)
Given = Mapping[str, Any]


@overload
def resolve(given: Given, a: type[A], /) -> tuple[A]: ...
@overload
def resolve(given: Given, a: type[A], b: type[B], /) -> tuple[A, B]: ...
@overload
def resolve(given: Given, a: type[A], b: type[B], c: type[C], /) -> tuple[A, B, C]: ...
@overload
def resolve(
    given: Given, a: type[A], b: type[B], c: type[C], d: type[D], /
) -> tuple[A, B, C, D]: ...
@overload
def resolve(given: Given, /, *groups: type[Options]) -> tuple[Any, ...]: ...
def resolve(given: Given, /, *groups: type[Options]) -> tuple[Any, ...]:
    """Share keyword options out among groups. What is given wins over the preset."""
    names = [{field.name for field in dataclasses.fields(group)} for group in groups]
    _refuse_unknown(given, set().union(*names))
    is_published = str(given.get("preset")).lower() == "published"
    return tuple(
        (group.published if is_published else group)(
            **{name: given[name] for name in own & given.keys()}
        )
        for group, own in zip(groups, names, strict=True)
    )


def _refuse_unknown(given: Iterable[str], known: set[str]) -> None:
    for unknown in set(given) - known:
        close = difflib.get_close_matches(unknown, known, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"There is no option {unknown}.{hint}")


class _ByPreset:
    def __repr__(self) -> str:
        return "<by preset>"


BY_PRESET: Any = _ByPreset()  # in a signature, for an option whose value the preset decides


def chosen(arguments: Given, *groups: type[Options]) -> dict[str, Any]:
    """The options among a function's arguments, but for those that are left to the preset."""
    names = (field.name for field in _fields(groups))
    return {name: arguments[name] for name in names if arguments[name] is not BY_PRESET}


Function = TypeVar("Function", bound=Callable[..., Any])


def documents(
    *groups: type[Options], also: type[Options] | None = None
) -> Callable[[Function], Function]:
    """Describe a function's options in its docstring, and say what a misspelt one may mean.

    Where the function takes them as `**options`, its signature names them all the same.
    `also` is a group that its `**` takes, and that its signature leaves out.
    """

    def decorate(function: Any) -> Any:
        function = functools.reduce(lambda inner, group: group.around(inner), groups, function)
        signature, fields = inspect.signature(function), _fields(groups)
        parameters = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        is_explicit = len(parameters) == len(signature.parameters)
        lines = ["", "Other Parameters", "----------------"]
        for field in fields:
            lines += _described(field)
            kind = inspect.Parameter.KEYWORD_ONLY
            keyword = inspect.Parameter(field.name, kind, default=field.default)
            parameters.setdefault(field.name, keyword)
        known = set(parameters)
        if also is not None:
            for field in dataclasses.fields(also):
                lines += _described(field) * (field.name not in parameters)
                known.add(field.name)
            parameters |= {n: p for n, p in signature.parameters.items() if p.kind is p.VAR_KEYWORD}

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            if is_explicit or also:
                _refuse_unknown(keywords, known)
            return function(*arguments, **keywords)

        start, heading, examples = (inspect.getdoc(function) or "").partition("\n\nExamples\n")
        checked.__doc__ = "\n".join([start, *lines]) + heading + examples
        checked.__signature__ = signature.replace(parameters=[*parameters.values()])  # type: ignore[attr-defined]
        checked.options = fields  # type: ignore[attr-defined]
        return checked

    return decorate


def _described(field: dataclasses.Field[Any]) -> list[str]:
    return [f"{field.name} : {describe_default(field)}", f"    {field.metadata['help']}"]


def _fields(groups: Iterable[type[Options]]) -> list[dataclasses.Field[Any]]:
    return [field for group in groups for field in dataclasses.fields(group)]


def describe_default(field: dataclasses.Field[Any]) -> str:
    """A field's default, and its published value where that differs."""
    default, published = as_text(field.default), as_text(field.metadata["published"])
    if default == published or field.name == "preset":
        return f"default {default}"
    return f"default {default}, published {published}"


def as_text(value: Any) -> str:
    """An option's value as one would type it."""
    if not isinstance(value, tuple | list):
        return "none" if value is None else str(value)
    is_range = len(value) > 2 and isinstance(value[0], int)
    if is_range and list(value) == list(range(value[0], value[0] + len(value))):
        return f"{value[0]}-{value[-1]}"
    return ",".join(map(str, value)) or "none"


def by_file(value: Any, has_own_equals: bool = False) -> list[tuple[str, Any]]:
    """An option's values, each with the FILE of the last FILE=VALUE before it, if any.

    A FILE has an extension or exists, since a column may be called "status (1=dead)".
    """
    if not isinstance(value, str | tuple):
        return [] if value is None else [("", value)]
    found, file = [], ""
    for item in re.split(r",(?=[^,=]*\.[A-Za-z]\w*=)", value) if isinstance(value, str) else value:
        start, equals, rest = item.partition("=")
        is_pair = equals and ("=" in rest or not has_own_equals)
        if is_pair and (re.search(r"\.[A-Za-z]\w*$", start) or path.exists(start)):
            file, item = start, rest
        found.append((file, item))
    return found


def _checked(field: dataclasses.Field[Any], given: Any) -> Any:
    kind, choices = value_type(field), field.metadata["choices"]
    is_optional = kind is not field.type
    # The command line has no other way to lift a numeric limit.
    spells_none = kind in (int, float) and str(given).lower() == "none"
    if is_optional and (given is None or spells_none):
        return None
    try:
        value = _converted(kind, given)
    except (TypeError, ValueError, OverflowError, AttributeError):
        raise InputError(f"{field.name} must be {_KIND_NAMES[kind]}, not {given!r}.") from None
    if choices and kind is str:
        value = {choice.lower(): choice for choice in choices}.get(value.lower(), value)
    items = value if isinstance(value, tuple) else [value]
    for item in [item for _, item in by_file(value)] if field.metadata["per_file"] else items:
        if choices and item not in choices:
            raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {item!r}.")
        for name, bound in field.metadata["bounds"].items():
            words, holds = _BOUNDS[name]
            if not holds(item, bound):
                raise InputError(f"{field.name} must be {words} {bound}, not {item}.")
    return value


def _converted(kind: Any, value: Any) -> Any:
    if kind == tuple[int, ...]:
        return _whole_numbers(value)
    if kind == tuple[str, ...]:
        value = str(value) if isinstance(value, int) else value
        is_file = isinstance(value, PathLike) or (isinstance(value, str) and path.isfile(value))
        names = [value] if is_file else value.split(",") if isinstance(value, str) else value
        items = (str(name) if isinstance(name, Number) else fspath(name) for name in names)
        return tuple(filter(None, map(str.strip, items)))
    if kind == dict[str, Any] and isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    if kind is str and isinstance(value, str | PathLike):
        return fspath(value)
    if kind is bool and value in (True, False):
        return bool(value)
    if kind is int and (isinstance(value, str) or int(value) == value):
        return int(value)
    if kind is float and math.isfinite(float(value)):
        return float(value)
    raise ValueError


def _whole_numbers(value: str | int | Iterable[int]) -> tuple[int, ...]:
    """The distinct numbers, in order, of a number, a list or text such as "1-5,10"."""
    if isinstance(value, str):
        found: list[int] = []
        for item in value.split(","):
            ends = [int(end) for end in re.split(r"-|\.\.", item, maxsplit=1)]
            if not 0 <= ends[-1] - ends[0] < MAX_LIST_LENGTH:
                raise ValueError
            found += range(ends[0], ends[-1] + 1)
    else:
        items = value if isinstance(value, Iterable) else [value]
        found = [_converted(int, item) for item in items]
    if not found:
        raise ValueError
    return tuple(sorted(set(found)))
