"""The options of `fairgain train`."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from fairgain.audit.config import Accounting
from fairgain.commands.groups.config import FAIR_METHODS, FairMethod
from fairgain.commands.options import Given, Tracked, Training
from fairgain.data.config import Roles
from fairgain.game.config import Unit, UnitConfig
from fairgain.options import Flag
from fairgain.shards.compute import DeviceConfig

PrivateMethod = Literal[
    "dpsgd", "boundary", "dpsgd-f", "global-adapt", "regularised", "early-stopping"
]


class TrainConfig(Tracked, Roles, Training, UnitConfig, Accounting, DeviceConfig):
    """Train one private model for use, on all rows. Each run has fresh noise, and spends its ε."""

    name = "train"
    function = "fairgain.commands.train.run:run_train"
    stores_games = False
    panel = "The model"

    method: Literal[PrivateMethod, FairMethod] | None = None
    """How to train; by default, dpsgd. All but dpsgd, boundary and global-adapt need --group."""
    defense: Annotated[str, Flag("NAME")] | None = None
    """Serve only the class (label), or also change it for P% of all records (flipP)."""
    schema_epsilon: PositiveFloat | None = None
    """Without a schema, spend this ε on choosing ranges, categories and classes privately."""
    rows: PositiveInt | None = None
    """The number of rows, if it is public. It sets the sampling rate, and is otherwise counted
    with noise."""
    unit: Unit | None = None
    """What ε covers: one record, or all the rows of a person. By default it is the person with
    --user, and otherwise a record."""
    rows_per_person: PositiveInt | None = None
    """Keep at most this many rows of each person. By default it is the most that anyone has,
    which ε does not cover."""
    held_out: Annotated[Given, Flag("DATA")] = None
    """Other rows, on which to measure its accuracy."""
    register_as: Annotated[str, Flag("NAME")] | None = Field(
        default=None, alias="register", pattern=r"^[\w][\w .\-]*$"
    )
    """Put it in MLflow's model registry under this name."""

    @field_validator("defense")
    @classmethod
    def _servable(cls, name: str | None) -> str | None:
        from fairgain.audit.defenses import Defense

        if (defense := Defense.parse(name or "none")) != Defense() and not defense.answers:
            raise ValueError(f"should be label or flipP, but is {name!r}")
        return defense.name if defense.answers else None

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        levels = len(self.sigma + self.budget + self.epsilon)
        total, stops = (self.epsilon or [float("inf")])[0], self.method == "early-stopping"
        for wrong, message in (
            (levels != 1, "state the privacy once, by --epsilon, --sigma or --budget"),
            (len(self.learner) > 1, "a model has one learner"),
            (self.learner and self.method in FAIR_METHODS, f"{self.method} takes no --learner"),
            (self.method and "method" in self.settings, "give the method once, with --method"),
            (self.schema_file and self.schema_epsilon, "give --schema or --schema-epsilon"),
            (
                (self.schema_epsilon or 0) >= 0.95 * total,
                "--schema-epsilon is a part of --epsilon; leave more for the training",
            ),
            (
                self.rows_per_person and self.unit_given(self.user) != "person",
                "--rows-per-person is for an ε per person; give --user, without --unit record",
            ),
            (stops and self.held_out is None, "early-stopping chooses on the rows of --held-out"),
            (self.register_as and not self.track, "--register needs MLflow; leave out --no-track"),
        ):
            if wrong:
                raise ValueError(message)
        return self
