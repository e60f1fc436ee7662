"""The learners that a command trains on a data set."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, PositiveFloat

from fairgain.audit.config import Accounting
from fairgain.config import EMPTY, Config, Several
from fairgain.data.dataset import Dataset
from fairgain.errors import InputError, not_found
from fairgain.game.config import GameKind
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import learner_type, make_learner, setting_names
from fairgain.studies.prepare import Prepared

DEFAULTS = {"small-fc": "small-fc", "convnet": "convnet"}
"""For a table and for images. Until the data is read, options are checked against both."""
_LEVELS = ("levels", "epsilons")


class LearnerEntry(Config):
    kind: str | None = None
    """By default, the entry's name."""
    data: Several[str] = EMPTY
    """The data sets that it learns; by default, all."""
    levels: Several[float] = EMPTY
    epsilons: Several[PositiveFloat] = EMPTY
    """Further levels, given by the ε that they should guarantee."""
    game: GameKind | None = None
    """In place of the study's."""
    settings: dict[str, Any] = Field(default_factory=dict)

    def build(self, name: str, changes: Mapping[str, Any], level: float | None = None) -> Learner:
        """Return its learner with some settings changed; at the default level if none is given."""
        kind, options = self.kind or name, {**self.settings, **changes}
        if level is not None:
            options[str(learner_type(kind).level_name)] = level
        return make_learner(kind, options, name)

    def check(self, name: str, grid: Mapping[str, Sequence[Any]]) -> None:
        """Build the learner in all its forms, so that a mistake shows before any training."""
        level_name = learner_type(self.kind or name).level_name
        if level_name is None and (self.levels or self.epsilons):
            raise InputError(f"{name} has no levels")
        if level_name in (*self.settings, *grid):
            raise InputError(f"{name}: {level_name} is its level, and cannot be set here")
        for level in self.levels or [None]:
            self.build(name, {}, level)
        for setting, values in grid.items():
            if not values:
                raise InputError(f"{name}: the grid has no values for {setting!r}")
            for value in values:
                self.build(name, {setting: value})

    def at_levels(
        self, name: str, changes: Mapping[str, Any], prepared: Prepared, terms: Accounting
    ) -> list[Learner]:
        """Return the learner at each distinct level: stated, solved from an ε, or else its
        defaults."""
        plain = fitting(prepared, name, self.build(name, changes))
        stated = self.levels if self.levels or self.epsilons else plain.default_levels
        learners = [self.build(name, changes, level) for level in stated] + [
            prepared.with_epsilon(plain, epsilon, terms) for epsilon in self.epsilons
        ]
        return list({learner.level: learner for learner in learners}.values()) or [plain]


def default_learner(dataset: Dataset, for_tables: str = "small-fc") -> str:
    if dataset.schema.pictures:
        return picture_learner(has_encoder=dataset.schema.image_encoder is not None)
    return for_tables if dataset.features.ndim == 2 else "convnet"


def picture_learner(*, has_encoder: bool) -> str:
    """Return the default learner of pictures."""
    return "probe" if has_encoder else "convnet"


def fitting(prepared: Prepared, name: str, learner: Learner) -> Learner:
    """Return the learner itself, unless it cannot learn this data."""
    dataset = prepared.dataset
    if obstacle := learner.obstacle(dataset.features.shape[1:], dataset.outputs):
        raise InputError(f"{name} cannot learn {prepared.name}: {obstacle}")
    learner.check_columns(dataset.schema, dataset.features)
    of_people = learner.declares and getattr(learner, "unit", None) == "person"
    if of_people and prepared.unit == "record" and prepared.most_rows > 1:
        raise InputError(f"{name} declares its ε for whole people; test it with --unit person")
    return learner


def learner_entries(
    kinds: Mapping[str, str],
    levels: Mapping[str, Sequence[float]],
    settings: Mapping[str, Any],
    group: str | None = None,
) -> dict[str, LearnerEntry]:
    """Give each learner the levels and settings that it knows; each must suit one of them."""
    entries, unused = {}, {*settings, *(flag for flag in levels if levels[flag])}
    for name, kind in kinds.items():
        level_name = learner_type(kind).level_name
        flags = ["sigma" if level_name == "sigma" else "budget", "epsilon"] if level_name else []
        flags[:1] = [""] if learner_type(kind).declares else flags[:1]  # A budget is no claim.
        own = {key: value for key, value in settings.items() if key in setting_names(kind)}
        unused -= {*flags, *own}
        if "sensitive" in setting_names(kind):
            own.setdefault("sensitive", group)
        stated = {
            key: levels[flag] for key, flag in zip(_LEVELS, flags, strict=False) if flag in levels
        }
        entries[name] = LearnerEntry.parse({"kind": kind, "settings": own, **stated})
    for key in sorted(unused):
        if levels.get(key):
            raise InputError(
                f"{key} sets no level of {' or '.join(entries)}; "
                "networks take sigma, private trees take budget, and both take epsilon"
            )
        known = sorted({each for kind in kinds.values() for each in setting_names(kind)})
        raise not_found(f"{' or '.join(entries)}: setting", key, known)
    return entries
