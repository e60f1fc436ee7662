"""Where a profile's files lie."""

from pathlib import Path

from fairgain.commands.registry import COMMANDS

SECTIONS = {each.section: each for each in COMMANDS if each.runs}
"""The sections of a profile that hold calls of a command."""


def root_of(profile: str) -> Path:
    return Path("results", profile)


def manifest(name: str) -> str:
    """A stage with a folder keeps its manifest inside, as DVC warns of an empty output."""
    return f"{name}/.manifest.json" if name in ("rebalance", *SECTIONS) else f"{name}.json"
