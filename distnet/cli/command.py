"""Commands whose flags come from the declarations of their options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from distnet.cli.help import HelpAll
from distnet.options import Options, describe_default, value_type

Output = Annotated[
    str, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
]
_METAVARS = {int: "N", float: "X", str: "TEXT"}


def command(*groups: type[Options]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a function one flag for each option. Its `**options` gets those that were typed."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(function).parameters
        flags = {
            field.name: _flag(field, heading=(group.__doc__ or "").splitlines()[0].rstrip("."))
            for group in groups
            for field in dataclasses.fields(group)
            if field.name not in own
        }
        flags["help_all"] = _keyword("help_all", HelpAll)

        @functools.wraps(function)
        def run(**values: Any) -> None:
            typed = {name: _one(v) for name, v in values.items() if name not in own}
            given = {name: v for name, v in typed.items() if v is not None}
            function(**{name: values[name] for name in own if name in values} | given)

        parameters = [p for p in own.values() if p.kind is not p.VAR_KEYWORD] + [*flags.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flag(field: dataclasses.Field[Any], heading: str) -> inspect.Parameter:
    """Values stay text here, so that Python and the command line check them the same way."""
    name, kind, declared = field.name.replace("_", "-"), value_type(field), field.metadata
    can_turn_off = kind is bool and (field.default or declared["published"])
    names = [f"--{name}/--no-{name}" if can_turn_off else f"--{name}"]
    is_unset = all(
        value in (None, ()) or value is False for value in (field.default, declared["published"])
    )
    flag = typer.Option(
        *names,
        *filter(None, [declared["flag"]]),
        help=declared["help"] + ("" if is_unset else f" ({describe_default(field)})"),
        metavar=None
        if kind is bool
        else "|".join(declared["choices"]) or _METAVARS.get(kind, "LIST"),
        show_default=False,
        rich_help_panel=heading,
    )
    # A list, or a value for each file, may be given in several flags.
    may_repeat = kind == tuple[str, ...] or (kind is str and heading == "Reading files")
    typed: Any = bool if kind is bool else list[str] if may_repeat else str
    annotation = Annotated[typed | None, flag]
    return _keyword(field.name, annotation)


def _one(value: Any) -> Any:
    return (",".join(value) or None) if isinstance(value, list) else value


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)
