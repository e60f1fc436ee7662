"""docs/options.md, made from the commands' configs. `python tests/options_page.py` writes it."""

from collections import defaultdict
from pathlib import Path

from fairgain.cli.flags import flag_of, help_of
from fairgain.commands.registry import COMMANDS

PAGE = Path(__file__).parents[1] / "docs/options.md"
INTRODUCTION = """<!-- Made by `python tests/options_page.py`. To change it, edit the configs. -->
# Options

These are the options of the commands that write a folder of results. `fairgain COMMAND --help`
shows those of one command. In Python, and in a profile's calls, `--train-size` is `train_size`, and
a flag that may repeat takes a list. `train` makes one model, so it takes one learner and one level.
"""


def cells(option):
    flag, default = flag_of(option), option.default
    name = f"`{flag.name} {flag.metavar}`"
    if option.type is bool:
        name, default = f"`{flag.name}`", ""
        if option.field.default:
            name, default = f"{name}, `--no-{flag.name[2:]}`", "on"
    if flag.name[2:] != option.keyword.replace("_", "-"):
        name += f" (in Python, `{option.keyword}`)"
    return name, help_of(option), default


def which(own, takers):
    others = [name for name in takers if name not in own]
    if len(others) >= len(own):
        return ", ".join(own)
    return f"All but {', '.join(others)}" if others else "All"


def page():
    panels = defaultdict(lambda: defaultdict(list))
    for kind in (each.config for each in COMMANDS):
        for option in kind.options():
            if option.name not in ("data", "progress"):
                panels[option.panel or "General"][cells(option)].append(kind.name.split()[-1])
    lines = [INTRODUCTION]
    for panel, rows in panels.items():
        takers = list(dict.fromkeys(name for names in rows.values() for name in names))
        lines += [f"## {panel}\n", f"For {', '.join(f'`{name}`' for name in takers)}.\n"]
        table = [("Flag", "Meaning", "Default", "Commands"), ("---",) * 4]
        table += [(*row, which(own, takers)) for row, own in rows.items()]
        width = 3 + any(row[3] != "All" for row in table[2:])
        for row in table:
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in row[:width]) + " |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
