"""A config's options as the keywords of a Python function."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter
from typing import Any, ParamSpec, TypeVar, cast, get_args, get_origin

from fairgain.data.given import Given
from fairgain.errors import InputError, not_found
from fairgain.options import Option
from fairgain.studies.options import CommandConfig

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")
Own = TypeVar("Own", bound=CommandConfig)


class _WrongKeyword(InputError, TypeError):
    """Bad input, and also what Python raises for a call that does not fit a signature."""


def read_keywords(kind: type[Own], given: Mapping[str, Any]) -> Own:
    """Return the config of those keywords. None stands for an option's default."""
    options = {each.keyword: each for each in kind.options()}
    for keyword in given.keys() - options.keys():
        raise _WrongKeyword(str(not_found("option", keyword, options)))
    return kind.parse({key: each for key, each in given.items() if each is not None})


def command(
    config: Callable[Keywords, Own],
) -> Callable[[Callable[[Own], Returned]], Callable[Keywords, Returned]]:
    """Make a function of a config into a public one, whose keywords are the config's options."""
    kind = cast(type[Own], config)

    def decorate(function: Callable[[Own], Returned]) -> Callable[Keywords, Returned]:
        @wraps(function)
        def public(data: Any, **keywords: Any) -> Returned:
            return function(read_keywords(kind, keywords | {"data": data}))

        _describe(public, kind)
        return cast(Callable[Keywords, Returned], public)

    return decorate


def _describe(function: Callable[..., Any], kind: type[CommandConfig]) -> None:
    """Give the function the signature and the help of the options."""
    options = [each for each in kind.options() if each.name != "data"]
    data = Parameter("data", Parameter.POSITIONAL_OR_KEYWORD, annotation=Given)
    signature = inspect.signature(function).replace(parameters=[data, *map(_parameter, options)])
    lines = [f"data: {kind.data_help} Or a DataFrame."]
    lines += [f"{each.keyword}: {each.help}{_default(each)}" for each in options]
    arguments = (textwrap.fill(line, 88, subsequent_indent="    ") for line in lines)
    returned = inspect.formatannotation(signature.return_annotation)
    kinds = " or ".join(each.rpartition(".")[2] for each in returned.strip("'").split(" | "))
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
