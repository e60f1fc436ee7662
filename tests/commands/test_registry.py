"""The registry's commands are the same as flags, in Python and in the reference."""

import inspect
from collections.abc import Sequence

import pytest
import typer
from support import ROOT

import fairgain
from fairgain.cli import app
from fairgain.commands import registry


def commands(command, name="fairgain"):
    for word, each in getattr(command, "commands", {}).items():
        if not hasattr(each, "commands"):
            yield f"{name} {word}", each
        yield from commands(each, f"{name} {word}")


COMMANDS = dict(commands(typer.main.get_command(app)))


def test_every_command_of_the_registry_has_its_public_function():
    names = {f"run_{each.section}" for each in registry.COMMANDS} - {"run_analyze", "run_train"}
    assert names == {name for name in fairgain.__all__ if name.startswith("run_")}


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
