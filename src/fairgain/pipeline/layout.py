"""Where a profile's files lie."""

from pathlib import Path

SECTIONS = {
    "census": "census",
    "train": "train",
    "groups": "groups",
    "federated": "federated",
    "allot": "decide",
    "threshold": "decide",
}
"""The sections that hold calls of a command, and the stage that runs each."""


def root_of(profile: str) -> Path:
    return Path("results", profile)


def manifest(name: str) -> str:
    """A stage with a folder keeps its manifest inside, as DVC warns of an empty output."""
    return f"{name}/.manifest.json" if name in ("rebalance", *SECTIONS) else f"{name}.json"
