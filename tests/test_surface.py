"""A program written against a release keeps working, so a line of surface.txt may never go."""

import inspect

import pytest
from support import FIXTURES, ROOT
from surface import commands, surface

import fairgain
from fairgain.commands.decide.config import AllotConfig, ThresholdConfig
from fairgain.commands.federated.config import FederatedConfig
from fairgain.commands.groups.options import AUDIT_OPTIONS

COMMANDS = dict(commands())


def test_the_public_names_and_commands_are_the_pinned_ones():
    assert surface() == (FIXTURES / "surface.txt").read_text().splitlines()


def test_the_reference_has_every_public_name_and_command():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in [*fairgain.__all__, *COMMANDS] if f"`{name}" not in page] == []


@pytest.mark.parametrize(
    ("command", "further"),
    [
        ("audit", ()),
        ("rebalance", inspect.signature(fairgain.run_audit).parameters),
        ("groups", AUDIT_OPTIONS),
        ("federated", FederatedConfig.model_fields),
        ("decide allot", AllotConfig.model_fields),
        ("decide threshold", ThresholdConfig.model_fields),
    ],
)
def test_flags_and_python_arguments_are_the_same(command, further):
    function = getattr(fairgain, f"run_{command.split()[-1]}")
    arguments = {*inspect.signature(function).parameters, *further} - {"options", "progress"}
    flags = {each.name: each.opts[0] for each in COMMANDS[f"fairgain {command}"].params}
    assert flags.keys() - {"plan"} == arguments
    renamed = {name for name, flag in flags.items() if flag != f"--{name.replace('_', '-')}"}
    assert renamed <= {"data", "settings"}
