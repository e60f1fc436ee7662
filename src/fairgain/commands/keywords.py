"""A config's options as the keywords of a Python function."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any, TypeVar, get_args, get_origin

from fairgain.commands.options import Command
from fairgain.data.given import Given
from fairgain.errors import InputError, not_found
from fairgain.options import Option

Own = TypeVar("Own", bound=Command)


class _WrongKeyword(InputError, TypeError):
    """Bad input, and also what Python raises for a call that does not fit a signature."""


def read_keywords(kind: type[Own], given: Mapping[str, Any]) -> Own:
    """None stands for an option's default, but turns a switch off."""
    options = {each.keyword: each for each in kind.options()}
    for keyword in given.keys() - options.keys():
        raise _WrongKeyword(str(not_found("option", keyword, options)))
    stated = {key: each for key, each in given.items() if each is not None}
    off = {key: False for key, each in given.items() if options[key].type is bool and not each}
    return kind.parse(stated | off)


def describe(function: Callable[..., Any], kind: type[Command]) -> None:
    """Give the function the signature and the help of the options."""
    options = [each for each in kind.options() if each.name != "data"]
    data = Parameter("data", Parameter.POSITIONAL_OR_KEYWORD, annotation=Given)
    signature = inspect.signature(function).replace(parameters=[data, *map(_parameter, options)])
    lines = [f"data: {kind.data_help} Or a DataFrame."]
    lines += [f"{each.keyword}: {each.help}{_default(each)}" for each in options]
    arguments = (textwrap.fill(line, 88, subsequent_indent="    ") for line in lines)
    returned = signature.return_annotation
    kinds = " or ".join(each.__name__ for each in get_args(returned) or [returned])
    sections = {
        "Args": "\n".join(arguments),
        "Returns": f"{kinds}. Without `out`, nothing else is kept.",
        "Raises": "InputError: For bad data or options. It is a ValueError.",
    }
    texts = (f"{title}:\n{textwrap.indent(text, '    ')}" for title, text in sections.items())
    about, title, example = (inspect.getdoc(function) or "").partition("\n\nExample:")
    function.__doc__ = "\n\n".join([about, *texts]) + title + example
    function.__signature__ = signature  # type: ignore[attr-defined]


def _parameter(option: Option) -> Parameter:
    kind, default = option.type, option.field.default
    if get_origin(kind) is tuple:
        kind = get_args(kind)[0] | Sequence[get_args(kind)[0]]  # type: ignore[misc]
    if option.field.is_required():
        default = Parameter.empty
    elif kind is not bool:
        kind, default = kind | None, None
    return Parameter(option.keyword, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _default(option: Option) -> str:
    return f" Default: {option.default}." if option.default else ""
