"""Reading a rule from text, which is never run as code.

rule       = all {"or" all}
all        = part {"and" part}
part       = "(" rule ")" | column ["/" column] sign number ["%"]
"""

import re
from collections.abc import Callable
from typing import Literal

from fairgain.decisions.rules import SIGNS, Comparison, Joined, Rule
from fairgain.errors import InputError

NAMED_RULES = {"voting-language": "(x_sp / x_s > 0.05 or x_sp > 10000) and x_spe / x_sp > 0.0131"}
_NUMBER = r"(-?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,3}))?(\s*%)?"
_COLUMN = r"""[^\W\d][\w.]*|"[^"]+"|'[^']+'|`[^`]+`"""
_TOKEN = re.compile(rf"{_NUMBER}(?![\w.,])|{_COLUMN}|[<>]=?|[\w.,]+|\S")
_DEEPEST = 50


def spelled_out(text: str) -> str:
    return NAMED_RULES.get(text.strip().lower(), text.strip())


def parse_rule(text: str, find: Callable[[str], str] = str) -> Rule:
    """`find` gives the column that a name means, so that two spellings are one count."""
    parser = _Parser(spelled_out(text).replace("≥", ">=").replace("≤", "<="), find)
    rule = parser.joined("or", 0)
    parser.require("", "'and', 'or' or the end")
    return rule


class _Parser:
    def __init__(self, text: str, find: Callable[[str], str]) -> None:
        self._text, self._find = text, find
        found = [(token.group(), token.start()) for token in _TOKEN.finditer(text)]
        self._left = [("", len(text)), *reversed(found)]

    def joined(self, word: Literal["and", "or"], depth: int) -> Rule:
        parts: list[Rule] = []
        while not parts or self._accept(word):
            parts.append(self.joined("and", depth) if word == "or" else self._part(depth))
        return parts[0] if len(parts) == 1 else Joined(word, tuple(parts))

    def require(self, pattern: str, wanted: str) -> re.Match[str]:
        token, place = self._left.pop()
        if found := re.fullmatch(pattern, token):
            return found
        met = f"has {token[:60]!r} at character {place + 1}" if token else "ends"
        raise InputError(
            f"the rule {self._text[:200]!r} {met}, where it needs {wanted}; write it like "
            f"\"(a / b > 5% or a >= 1000) and 'c d' < 20\", or name one: {', '.join(NAMED_RULES)}"
        )

    def _part(self, depth: int) -> Rule:
        if self._accept("("):
            if depth == _DEEPEST:
                raise InputError(f"the rule nests over {_DEEPEST} parentheses; simplify it")
            rule = self.joined("or", depth + 1)
            self.require(r"\)", "'and', 'or' or ')'")
            return rule
        column = self._column()
        over = self._column() if self._accept("/") else None
        sign = self.require("|".join(SIGNS), f"one of {', '.join(SIGNS)}").group()
        number = self.require(_NUMBER, "a number without commas")
        digits, exponent, percent = number.groups()
        # Dividing by 100 would round twice, and could move a ratio that is exactly at the limit.
        limit = float(f"{digits}e{int(exponent or 0) - (2 if percent else 0)}")
        if abs(limit) > 1e100:
            raise InputError(f"the rule's limit {number.group()[:60]} is too large")
        if percent and over is None:
            raise InputError(
                f"the rule compares the count {column!r} with {number.group()}; "
                "say of what, as in 'a / b > 5%'"
            )
        return Comparison(self._find(column), over and self._find(over), sign, limit)

    def _column(self) -> str:
        name = self.require(rf"(?!(?i:and|or)$)(?:{_COLUMN})", "a column's name").group()
        return name[1:-1] if name[0] in "\"'`" else name

    def _accept(self, word: str) -> bool:
        if found := self._left[-1][0].lower() == word:
            self._left.pop()
        return found
