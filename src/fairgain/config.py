"""The base of every config: frozen, validated, and helpful about typing errors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    Self,
    TypeVar,
    get_args,
    get_origin,
)

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fairgain.errors import InputError, not_found

T = TypeVar("T")
Other = TypeVar("Other", bound="Config")


def as_tuple(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return tuple(value) if isinstance(value, list | tuple | range) else (value,)


Values = Annotated[tuple[T, ...], BeforeValidator(as_tuple)]
"""A list of values, where a lone value means a list of one."""

if TYPE_CHECKING:

    class Several(Generic[T]):
        """`Values` as a field. Given one way and read another, it is typed as a descriptor."""

        def __get__(self, config: object, owner: object) -> tuple[T, ...]: ...
        def __set__(self, config: object, value: T | Sequence[T] | None) -> None: ...

else:
    Several = Values

EMPTY: Any = ()
"""The usual default of a `Several`."""


def kinds_of(annotation: Any) -> Iterator[Any]:
    """The types and the fixed choices that an annotation admits, at any depth."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif parts := get_args(annotation):
        for part in parts:
            yield from kinds_of(part)
    else:
        yield annotation


def _as_meant(value: Any, kinds: list[Any]) -> Any:
    """A choice in any case, or a whole number written as 5,000 or 1e3."""
    if isinstance(value, list | tuple):
        return [_as_meant(item, kinds) for item in value]
    if not isinstance(value, str):
        return value
    if (text := value.strip().lower()) in kinds:
        return text
    # For a fraction, 1,000 could be one with a decimal comma.
    if int in kinds and re.fullmatch(r"[1-9]\d{0,2}([, \xa0\u202f]\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    if int in kinds and re.fullmatch(r"\d+e\+?\d", text):
        return int(float(text))
    return value


class Config(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        populate_by_name=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        names = {field.alias: name for name, field in cls.model_fields.items() if field.alias}
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields and key not in names:
                raise not_found("setting", key, cls.model_fields)
            if key in names and names[key] in values:
                raise ValueError(f"{key!r} and {names[key]!r} are one setting; give it once")
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        kinds = list(kinds_of(cls.model_fields[str(info.field_name)].annotation))
        return value if str in kinds or Any in kinds else _as_meant(value, kinds)

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Build the config from plain values, or raise an InputError on the first bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            keys = [where, *(key for key in problem["loc"] if isinstance(key, str))]
            if problem["type"] == "value_error":
                message = str(problem["ctx"]["error"])
            elif problem["type"] == "missing":
                message = "a value is required"
            else:
                text = problem["msg"].removeprefix("Input ")
                message = f"{text[0].lower()}{text[1:]}, but is {problem['input']!r}"
            place = ".".join(filter(None, keys))
            raise InputError(f"{place}: {message}" if place else message) from None

    def part(self, kind: type[Other], **changes: Any) -> Other:
        """A config of another kind, with the values of the fields that the two share."""
        shared = {name: value for name, value in self if name in kind.model_fields}
        return kind.parse(shared | changes)
