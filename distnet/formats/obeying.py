"""A reading option is obeyed by some input, or is an error.

A command hands all its options to every reader. The outermost call keeps a ledger, in which readers
mark what they obey, and what is left unmarked once all inputs are read is refused.
"""

import contextvars
import functools
import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from distnet.errors import InputError
from distnet.options import as_text, by_file

Mark = tuple[str, str]  # an option's name, and one of its values


@dataclass
class _Ledger:
    pending: dict[Mark, str] = field(default_factory=dict)  # with why it was passed over
    kinds: set[str] = field(default_factory=set)  # of the inputs that a plain --header reached


_ledger = contextvars.ContextVar[_Ledger | None]("ledger", default=None)


def values_for(name: str, given: Any, source: Any) -> list[tuple[Mark, Any]]:
    """An option's values that hold for a source. Those given for its file displace the others."""
    items = _items(name, given)
    own = [item for item in items if item[0] and _is_file(item[0], source)]
    chosen = own or [item for item in items if not item[0] or source is None]
    return [((name, _typed(*item)), item[1]) for item in chosen]


def mark_obeyed(marks: Iterable[Mark]) -> None:
    if ledger := _ledger.get():
        for mark in marks:
            ledger.pending.pop(mark, None)


def mark_passed_over(mark: Mark, why: str) -> None:
    """Keep the reason why one input could not obey, in case that no other does."""
    if (ledger := _ledger.get()) and mark in ledger.pending:
        ledger.pending[mark] = ledger.pending[mark] or why


def require_one_input(mark: Mark, kind: str, source: str) -> None:
    """Refuse a --header without its FILE once it reaches a second kind of input."""
    if (ledger := _ledger.get()) and kind and "=" not in mark[1]:
        ledger.kinds.add(kind)
        if len(ledger.kinds) > 1:
            typed = flag(*mark, source)
            raise InputError(f"{flag(*mark)} would hold for several inputs. Name its file: {typed}")


def require_obeyed() -> None:
    """Refuse what no input has obeyed. Call it once all are read, before any computing."""
    if (ledger := _ledger.get()) is None:
        return
    for (name, value), why in ledger.pending.items():
        cause = why or "None of the inputs has anything for it to act on."
        raise InputError(f"{flag(name, value)} cannot be obeyed. {cause}")


def flag(name: str, value: object, source: str | None = None) -> str:
    """An option as it is typed; for one file, if `source` is its address."""
    file = re.split(r"[/\\]", source or "")[-1]
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in as_text(value))
    typed = f"{file}={text}" if by_file(f"{file}=x")[0][0] else text
    return f"--{name.replace('_', '-')}" + (f" {shlex.quote(typed)}" if text != "True" else "")


def obeying(function: Callable[..., Any], given: Callable[[Any], dict[str, Any]]) -> Any:
    """Give a function a ledger of the reading options that it is `given`, unless it has one.

    A `read_` function that the user calls also shows what it left out, as an analysis does for
    all its inputs, and gains the keyword `quiet`.
    """
    is_reader = function.__name__.startswith("read_")

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        is_shown = is_reader and not keywords.pop("quiet", False)
        if _ledger.get() is not None:
            return function(*arguments, **keywords)
        marks = [(n, _typed(*item)) for n, v in given(keywords).items() for item in _items(n, v)]
        token = _ledger.set(ledger := _Ledger(dict.fromkeys(marks, "")))
        try:
            result = function(*arguments, **keywords)
        except InputError as error:  # a misspelt column may be the cause
            for mark, why in ledger.pending.items():
                if why:
                    error.args = (f"{error}\n{flag(*mark)} was not obeyed. {why}",)
            raise
        else:
            require_obeyed()
            if is_shown:
                _show(result, *arguments[:1])
            return result
        finally:
            _ledger.reset(token)

    if is_reader:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        quiet = inspect.Parameter("quiet", inspect.Parameter.KEYWORD_ONLY, default=False)
        checked.__signature__ = signature.replace(parameters=[*named, quiet, rest])  # type: ignore[attr-defined]
        told = "Do not show what was left out, which `attrs['account']` keeps in any case."
        checked.__doc__ = (inspect.getdoc(function) or "").replace(
            "\n\nReturns\n", f"\nquiet\n    {told}\n\nReturns\n"
        )
    return checked


def _show(dataset: Any, source: Any = None) -> None:
    """Show a reader's account if it has more than counts, and is not that of a Dataset it got."""
    account = dataset.attrs.get("account", {})
    is_new = account != getattr(source, "attrs", {}).get("account")
    if is_new and (account.get("left_out") or account.get("notes")):
        from distnet.compute.progress import note  # Rich is slow to import
        from distnet.formats.account import describe

        note(f"{account['source']}: " + "\n".join(describe(account)))


def _items(name: str, given: Any) -> list[tuple[str, Any]]:
    return by_file(given, has_own_equals=name == "keep_rows")


def _typed(file: str, value: Any) -> str:
    return f"{file}={value}" if file else as_text(value)


def _is_file(file: str, source: Any) -> bool:
    """Whether FILE is the source, the end of its path, or a folder that holds it."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = os.fspath(source)
    return any(
        f"/{name.strip('/')}/" in f"/{whole}/"
        for name, whole in [(file, path), (os.path.abspath(file), os.path.abspath(path))]
    )
