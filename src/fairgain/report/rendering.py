"""Writing a template as one HTML page that needs no network."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from fairgain.files import write_text
from fairgain.report import plotting, trained, wording


def render(template: str, path: Path, **context: Any) -> None:
    """`template` names a file in templates/ that extends base.html."""
    environment = Environment(
        loader=PackageLoader("fairgain.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "plotting": plotting, "trained": trained}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    write_text(path, environment.get_template(template).render(plotly=get_plotlyjs(), **context))
