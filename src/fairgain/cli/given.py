"""From what was typed to the arguments of a Python function."""

from typing import Any

import typer

from fairgain.errors import InputError


def given_options(context: typer.Context) -> dict[str, Any]:
    """The options that were given, as Python's arguments."""
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    if "settings" in given:
        given["settings"] = dict(_pairs("--set", given["settings"]))
    if "sweep" in given:
        pairs, given["sweep"] = _pairs("--sweep", given["sweep"]), {}
        for key, values in pairs:
            given["sweep"].setdefault(key.replace("-", "_"), []).extend(values.split(","))
    return given


def _pairs(flag: str, given: list[str]) -> list[tuple[str, str]]:
    if wrong := [each for each in given if "=" not in each]:
        raise InputError(f"{flag} takes KEY=VALUE, but got {wrong[0]!r}")
    return [each.partition("=")[::2] for each in given]


def options_or_plan(context: typer.Context, **further: Any) -> dict[str, Any] | None:
    """With --plan, print that instead."""
    given = given_options(context)
    if given.pop("plan"):
        from fairgain.commands.audit.estimate import plan_audit
        from fairgain.progress import Progress

        print("\n".join(plan_audit(given | further, Progress())))
        return None
    if "out" not in given:
        raise InputError("say where the results go with --out DIR")
    return given
