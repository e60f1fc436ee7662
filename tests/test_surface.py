"""A program written against a release keeps working, so a line of surface.txt may never go."""

import inspect
import re
from collections.abc import Sequence

import pytest
from support import ROOT
from surface import PINNED, commands, surface

import fairgain
from fairgain.commands.groups.config import GroupsConfig
from fairgain.commands.keywords import read_keywords

COMMANDS = dict(commands())


def test_the_public_names_and_commands_are_the_pinned_ones():
    """The keywords that a released `**options` took have names now, which the last test holds."""
    lines = PINNED.read_text().splitlines()
    assert surface() == [line for line in lines if not re.match(r"run_\w+\(\*\*options\)", line)]


def test_the_reference_has_every_public_name_and_command():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in [*fairgain.__all__, *COMMANDS] if f"`{name}" not in page] == []


def test_a_keyword_has_its_type_and_its_help():
    sigma = inspect.signature(fairgain.run_rebalance).parameters["sigma"]
    assert sigma.annotation == float | Sequence[float] | None
    assert "games: Games for each setting. Default: 1000." in fairgain.run_rebalance.__doc__
    for kind in (TypeError, fairgain.InputError):
        with pytest.raises(kind, match="did you mean 'sigma'"):
            fairgain.run_audit("people.csv", sgima=1)


@pytest.mark.parametrize(
    "command", [name for name in COMMANDS if f"run_{name.split()[-1]}" in fairgain.__all__]
)
def test_flags_and_python_arguments_are_the_same(command):
    function = getattr(fairgain, f"run_{command.split()[-1]}")
    arguments = inspect.signature(function).parameters.keys() - {"progress"}
    flags = {each.name: each for each in COMMANDS[command].params}
    assert flags.keys() - {"plan"} == arguments
    renamed = {
        name for name, flag in flags.items() if flag.opts[0] != f"--{name.replace('_', '-')}"
    }
    assert renamed <= {"data", "settings"}
    assert [name for name, flag in flags.items() if not flag.help or "None" in flag.help] == []


def test_loosely_typed_values_mean_what_they_did():
    given = {"data": "t.csv", "group": "job", "out": False, "track": None, "progress": ""}
    config = read_keywords(GroupsConfig, given | {"settings": [("units", 8)], "sigma": [2, 2]})
    assert (config.out, config.track, config.progress) == (None, False, False)
    assert (config.settings, config.sigma) == ({"units": 8}, 2)
