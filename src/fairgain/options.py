"""Options: fields that are at once a flag, a keyword, a key of params.yaml and a line of help."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_type_hints

from pydantic import Field
from pydantic.fields import FieldInfo

from fairgain.config import Config, kinds_of


@dataclass(frozen=True)
class Flag:
    """In a field's annotation, what its type does not say about its flag."""

    metavar: str
    name: str = ""
    """If it is not the keyword with hyphens."""
    from_pairs: Callable[[list[tuple[str, str]]], Any] | None = None
    """For a flag that takes KEY=VALUE: makes the option's value of all the pairs."""


Column = Annotated[str, Flag("COL")]


@dataclass(frozen=True)
class Option:
    name: str
    field: FieldInfo
    type: Any
    """Its annotation without the limits and marks."""
    panel: str | None

    @property
    def keyword(self) -> str:
        return self.field.alias or self.name

    @property
    def help(self) -> str:
        return " ".join(str(self.field.description).split())

    @property
    def default(self) -> str:
        """As help shows it; empty if there is none to show."""
        value = self.field.default
        values = value if isinstance(value, tuple) else (value,)
        return ", ".join(str(each) for each in values if isinstance(each, str | int | float))

    @property
    def kinds(self) -> list[Any]:
        """The types, fixed choices and marks in its annotation."""
        return [*self.field.metadata, *kinds_of(self.field.annotation)]


class Options(Config, use_attribute_docstrings=True):
    """A group of options. A field's docstring is its help, and its alias, if any, its keyword."""

    panel: ClassVar[str | None] = None
    """The heading of the group in `--help`."""

    @classmethod
    def options(cls) -> Iterator[Option]:
        """Its own, and then those of the groups that it inherits."""
        fields, types = dict(cls.model_fields), get_type_hints(cls)
        for group in cls.__mro__:
            for name in inspect.get_annotations(group):
                if name in fields and issubclass(group, Options):
                    yield Option(name, fields.pop(name), types[name], group.panel)


class Seeded(Options):
    seed: int = Field(default=0, ge=0)
    """Fixes every draw."""
