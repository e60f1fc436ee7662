"""From typed results to the content of summary.json.

A study builds frozen dataclasses. Pages and MLflow's runs read the JSON, as they must also open
what an earlier release stored.
"""

from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from typing import Any

from pydantic import BaseModel


def inline(**options: Any) -> Any:
    """Declare a field whose own keys stand among its owner's. If it is None, they are absent."""
    return field(metadata={"inline": True}, **options)


def if_known() -> Any:
    """Declare a field whose key is absent while it is None."""
    return field(default=None, metadata={"if_known": True})


def as_json(value: Any) -> Any:
    """Return the value with its dataclasses as dictionaries, and its tuples as lists."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each) for each in value]
    if not is_dataclass(value):
        return value
    content: dict[str, Any] = {}
    for each in fields(value):
        own = as_json(getattr(value, each.name))
        if each.metadata.get("inline"):
            content |= own or {}
        elif own is not None or not each.metadata.get("if_known"):
            content[each.name] = own
    return content
