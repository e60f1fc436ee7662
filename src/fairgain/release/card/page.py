"""Writing the card. It is given nothing that the model's own files do not hold."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairgain.audit.defenses import Defense
from fairgain.files import write_text
from fairgain.outputs import CARD, CARD_MARK
from fairgain.release.card import figures
from fairgain.release.card.claim import read_claim
from fairgain.release.saved import About

_MOST_GROUPS, _MOST_CLASSES, _MOST_IMPORTANT = 12, 4, 6
_ROOM_FOR_COLUMNS, _ROOM_FOR_CLASSES = 300, 130
"""In characters."""


def write_card(folder: Path, about: About, importances: Mapping[str, float]) -> None:
    """Write card.html. `importances` are the columns' shares, if the weights tell them."""
    schema, quality = about.encoding, about.quality or {}
    ranked = sorted(importances.items(), key=lambda each: -each[1])
    main_figure = "rmse" if schema.target else "accuracy"
    if schema.predicts_tokens:
        main_figure = "perplexity"
    environment = Environment(
        loader=PackageLoader("fairgain.release.card", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("card.html").render(
        mark=CARD_MARK,
        figures=figures,
        about=about.model_copy(update={"key": ""}),
        label=about.label or (schema.target.name if schema.target else None),
        claim=read_claim(about),
        defense=Defense.parse(about.defense or "none"),
        columns=figures.first_names((each.name for each in schema.columns), _ROOM_FOR_COLUMNS),
        classes=figures.first_names(about.classes, _ROOM_FOR_CLASSES),
        quality=quality,
        groups=figures.worst_served(quality.get("groups", []), main_figure, _MOST_GROUPS),
        recalls=figures.worst_served(quality.get("classes", []), "recall", _MOST_CLASSES),
        important=[(name, share) for name, share in ranked[:_MOST_IMPORTANT] if share > 0],
    )
    write_text(folder / CARD, page, private=False)
