"""Writing a template as one HTML page that needs no network."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import CodeType
from typing import Any

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from plotly.offline import get_plotlyjs

from fairgain.errors import CHECK
from fairgain.files import write_text
from fairgain.report import plotting, trained, wording

_home: ContextVar[tuple[str, str] | None] = ContextVar("home", default=None)


class _CompiledTemplates(BytecodeCache):
    """Compiling a page's templates takes several times as long as filling them."""

    def __init__(self) -> None:
        self._code: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


_COMPILED = _CompiledTemplates()


@contextmanager
def linking_back(address: str, title: str) -> Iterator[None]:
    """The pages that the block writes belong to the one at that relative address."""
    before = _home.set((address, title))
    try:
        yield
    finally:
        _home.reset(before)


def home_title() -> str | None:
    """Return the title under which the pages that are now written link back, if they do."""
    home = _home.get()
    return home[1] if home else None


def render(template: str, path: Path, *, private: bool = True, **context: Any) -> None:
    """Write a page, which only its owner can read if it is `private`."""
    write_text(path, page_of(template, **context), private=private)


def page_of(template: str, **context: Any) -> str:
    """Return a page. `template` names a file in templates/ that extends base.html."""
    environment = Environment(
        loader=PackageLoader("fairgain.report"),
        bytecode_cache=_COMPILED,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "wording": wording,
        "plotting": plotting,
        "trained": trained,
        "home": _home.get(),
        "CHECK": CHECK,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(plotly=get_plotlyjs(), **context)
