"""The base of every settings object: frozen, validated, and helpful about typing errors."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from fairgain.errors import InputError, not_found

T = TypeVar("T")


def _as_tuple(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return tuple(value) if isinstance(value, list | tuple | range) else (value,)


Several = Annotated[tuple[T, ...], BeforeValidator(_as_tuple)]
"""A list of values, where a lone value means a list of one."""


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise not_found("setting", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Build the settings from plain values, or raise an InputError on the first bad one."""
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
