"""Reading a profile from params.yaml, as people type it."""

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from fairgain.errors import InputError, not_found
from fairgain.files import reading_yaml
from fairgain.pipeline.layout import SECTIONS

if TYPE_CHECKING:
    from fairgain.pipeline.sections import Profile

_TAG = "tag:yaml.org,2002:"
_NAMED = ("profiles", "data", "learners", "grids", *SECTIONS)
"""The keys below these are names that the user chose; all others are settings."""
_TEXT = (
    "profile",
    "data",
    "only",
    "compare",
    "ids",
    "user_id",
    "group",
    "minority",
    "id",
    "weight",
)
"""Below these, a value stays as it was typed: 007, 1.10 and true may be ids or column names."""


def read_profile(path: Path, profile: str | None) -> "tuple[str, Profile]":
    from fairgain.pipeline.sections import Profile

    profile, content = find_profile(path, profile)
    return profile, Profile.parse(content, f"profiles.{profile}")


def find_profile(path: Path, profile: str | None) -> tuple[str, Any]:
    """The named profile, or else the one that the file chooses, not yet checked."""
    params = _load(path)
    if not isinstance(params, dict) or not isinstance(params.get("profiles"), dict):
        raise InputError(f"{path} has no 'profiles' section")
    profiles = params["profiles"]
    if not (profile := profile or str(params.get("profile", ""))):
        raise InputError(f"{path} names no profile; set 'profile' to one of {', '.join(profiles)}")
    if profile not in profiles:
        raise not_found("profile", profile, profiles)
    return profile, profiles[profile]


def _load(path: Path) -> Any:
    # YAML 1.2, as DVC reads it: 1e-5 is a number and `no` is text.
    yaml = YAML(typ="safe", pure=True)
    with reading_yaml(path):
        if (root := yaml.compose(path.read_bytes())) is None:
            return None
        return _tidy(yaml.constructor.construct_document(_retag(root, False)), False)


def _retag(node: Node, as_text: bool) -> Node:
    """A copy in which keys are text, and so are the values that `_TEXT` names."""
    marks = (node.start_mark, node.end_mark)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_retag(item, as_text) for item in node.value], *marks)
    if isinstance(node, MappingNode):
        pairs = [
            (_retag(key, True), _retag(value, as_text or _setting(key.value) in _TEXT))
            for key, value in _rejoined(node)
        ]
        return MappingNode(node.tag, pairs, *marks)
    typed = ("int", "float", "bool", "timestamp") if as_text else ("timestamp",)
    if str(node.tag).removeprefix(_TAG) in typed:
        return ScalarNode(f"{_TAG}str", node.value, *marks)
    return node


def _rejoined(node: MappingNode) -> list[tuple[Node, Node]]:
    """Between braces, YAML splits `games: 5,000` into `games: 5` and a key `000`."""
    pairs: list[tuple[Node, Node]] = []
    for key, value in node.value:
        if pairs and not value.value and re.fullmatch(r"\d{3}", str(key.value)):
            name, number = pairs.pop()
            marks = (number.start_mark, key.end_mark)
            key, value = name, ScalarNode(f"{_TAG}str", f"{number.value},{key.value}", *marks)
        pairs.append((key, value))
    return pairs


def _setting(key: object) -> str:
    return unicodedata.normalize("NFKC", str(key)).strip().lower().replace("-", "_")


def _tidy(value: Any, named: bool) -> Any:
    """Without padding, with settings in lower case, and with an empty value left to its default."""
    if isinstance(value, list):
        return [_tidy(item, False) for item in value if item is not None]
    if not isinstance(value, dict):
        return (value.strip() or value) if isinstance(value, str) else value
    tidied: dict[str, Any] = {}
    for given, item in value.items():
        if (key := str(given).strip() if named else _setting(given)) in tidied:
            raise InputError(f"the key {key!r} is given twice, once as {given!r}")
        if named:
            tidied[key] = {} if item is None else _tidy(item, False)
        elif item not in (None, ""):
            tidied[key] = _tidy(item, key in _NAMED)
    return tidied
