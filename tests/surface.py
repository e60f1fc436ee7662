"""The public names and commands as text. `python tests/surface.py` adds new ones to the fixture."""

import inspect
from pathlib import Path

import typer

import fairgain
from fairgain.cli import app
from fairgain.cli.stage import Stage
from fairgain.learners.registry import _LEARNERS, make_learner

PINNED = Path(__file__).parent / "fixtures" / "surface.txt"


def commands(command=None, name="fairgain"):
    command = command or typer.main.get_command(app)
    yield name, command
    for word, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {word}")


def _arguments(name, function):
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        how = "keyword" if each.kind == each.KEYWORD_ONLY else f"position {place}"
        yield f"{name}({each.replace(annotation=each.empty)}) {how}"


def _members(name, kind):
    yield name
    if hasattr(kind, "fit"):
        yield from _arguments(f"{name}.__init__", kind)
    members = dict.fromkeys(getattr(kind, "__dataclass_fields__", ()))
    for base in kind.__mro__[::-1]:
        members |= vars(base) if base.__module__.startswith("fairgain") else {}
    for key, member in members.items():
        if key.startswith(("_", "set_")):  # scikit-learn adds the `set_` methods.
            continue
        if inspect.isfunction(member) or isinstance(member, classmethod):
            yield from _arguments(f"{name}.{key}", getattr(kind, key))
        else:
            yield f"{name}.{key}"


def surface():
    lines = [f"fairgain stage {name}" for name in Stage]
    for name in fairgain.__all__:
        value = getattr(fairgain, name)
        lines += (_members if inspect.isclass(value) else _arguments)(name, value)
    for name, command in commands():
        lines.append(name)
        for each in command.params:
            marks = ["required"] * each.required + ["repeats"] * each.multiple
            flags = each.opts + each.secondary_opts if each.opts[0][0] == "-" else ["ARGUMENT"]
            lines.append(" ".join([name, *flags, *marks]))
    for name in _LEARNERS:
        settings = make_learner(name, {}).model_dump()
        lines += [f"learner {name} {key}={value}" for key, value in settings.items()]
    return sorted(set(lines))


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted({*surface(), *PINNED.read_text().splitlines()})) + "\n")
