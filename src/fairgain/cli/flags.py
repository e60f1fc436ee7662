"""Flags, made from a config's options. They hand on text, which the config checks."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Any, get_origin

import typer

from fairgain.errors import InputError
from fairgain.options import Flag, Option

_MOST_CHOICES_IN_METAVAR = 3
_EVERYDAY = (
    *("label", "out", "count", "rule", "epsilon", "max_advantage", "max_risk", "user", "group"),
    *("sensitive", "model", "held_out", "learner", "ignore", "schema", "train_size", "minutes"),
)
"""The keywords that lead a command's help, in this order, where it has them."""
_Function = Callable[..., None]


def with_flags(
    options: Iterable[Option], required: Iterable[str] = ()
) -> Callable[[_Function], _Function]:
    """Put flags in the place of a function's `**` parameter: Typer goes by the signature.

    The function's keyword-only options follow the everyday flags in the help.
    """

    def extend(function: _Function) -> _Function:
        *own, _ = inspect.signature(function).parameters.values()
        flags = [
            _parameter(each, each.field.is_required() or each.name in required)
            for each in sorted(options, key=_place)
        ]
        first = [each for each in own if each.kind != Parameter.KEYWORD_ONLY]
        last = [each for each in own if each.kind == Parameter.KEYWORD_ONLY]
        function.__signature__ = inspect.Signature([*first, *flags, *last])  # type: ignore[attr-defined]
        return function

    return extend


def read_flags(options: Iterable[Option], typed: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords."""
    given = {}
    for option in options:
        if (value := typed[option.keyword]) is None:
            continue
        if from_pairs := (flag := flag_of(option)).from_pairs:
            if wrong := [each for each in value if "=" not in each]:
                raise InputError(f"{flag.name} takes KEY=VALUE, but got {wrong[0]!r}")
            value = from_pairs([each.partition("=")[::2] for each in value])
        given[option.keyword] = value
    return given


def help_of(option: Option) -> str:
    text = option.help
    if len(choices := _choices(option)) > _MOST_CHOICES_IN_METAVAR:
        text += f" One of {', '.join(choices)}."
    return text + (" May repeat." if _repeats(option) else "")


def _repeats(option: Option) -> bool:
    return bool(flag_of(option).from_pairs) or get_origin(option.type) is tuple


def _place(option: Option) -> int:
    return _EVERYDAY.index(option.keyword) if option.keyword in _EVERYDAY else len(_EVERYDAY)


def _heading(option: Option) -> str | None:
    """Return its heading in the help. Typer prints the flags that have none first."""
    if option.keyword in _EVERYDAY or option.field.is_required():
        return None
    return option.panel or "General"


def _parameter(option: Option, required: bool) -> Parameter:
    flag, default = flag_of(option), None
    names = flag.name
    kind: Any = list[str] if _repeats(option) else str
    if option.type is bool:
        kind, default = bool, option.field.default
        names += f"/--no-{flag.name[2:]}" if default else ""
    info = typer.Option(
        ... if required else default,
        names,
        help=help_of(option),
        metavar=flag.metavar,
        show_default=option.type is not bool and (option.default or False),
        rich_help_panel=_heading(option),
    )
    return Parameter(option.keyword, Parameter.KEYWORD_ONLY, default=info, annotation=kind)


def flag_of(option: Option) -> Flag:
    """What the annotation says, and else what follows from the type."""
    name = "--" + option.keyword.replace("_", "-")
    for each in option.kinds:
        if isinstance(each, Flag):
            return Flag(each.metavar, each.name or name, each.from_pairs)
    if int in option.kinds or float in option.kinds:
        return Flag("N" if int in option.kinds else "X", name)
    if 0 < len(choices := _choices(option)) <= _MOST_CHOICES_IN_METAVAR:
        return Flag("|".join(choices), name)
    return Flag("" if option.type is bool else "TEXT", name)


def _choices(option: Option) -> list[str]:
    return [each for each in option.kinds if isinstance(each, str)]
