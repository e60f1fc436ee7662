"""The options of `fairgain train`."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from fairgain.audit.config import Accounting
from fairgain.data.config import Roles
from fairgain.data.limits import MAX_ROWS
from fairgain.game.config import Unit, UnitConfig
from fairgain.learners.methods import EARLY_STOPPING, FAIR_METHODS, TrainMethod
from fairgain.options import Flag
from fairgain.shards.compute import DeviceConfig
from fairgain.studies.options import Given, Levels, Tracked

_MEASURING_SHARE = 0.1


class TrainConfig(Tracked, Roles, Levels, UnitConfig, Accounting, DeviceConfig):
    """Train one private model for use. Each run has fresh noise, and spends its ε."""

    name = "train"
    stores_games = False
    panel = "The model"

    method: TrainMethod | None = None
    """How to train a network; by default, dpsgd. A method that reads groups needs --group."""
    defense: Annotated[str, Flag("NAME")] | None = None
    """Serve only the class (label), or also change it for P% of all records (flipP)."""
    max_advantage: float | None = Field(default=None, gt=0, le=0.99)
    """In place of an ε: guarantee that no attack's true-positive rate exceeds its false-positive
    rate by more than this."""
    public_values: bool = False
    """Declare the table's ranges, categories, classes and layout public, and read them without
    noise. The model then shows them."""
    schema_epsilon: PositiveFloat | None = None
    """Spend at most this ε on the types, ranges, categories and classes that no schema declares. By
    default it follows from ε and the number of rows."""
    measure: Annotated[float, Flag("SHARE")] | None = Field(default=None, ge=0, le=0.5)
    """The share of people who measure the model and do not train it; 0 trains on all. By default
    it is 0.1, or 0 with --held-out."""
    rows: int | None = Field(default=None, gt=0, le=MAX_ROWS)
    """The number of rows, if it is public. It sets the sampling rate, and is otherwise counted
    with noise."""
    unit: Unit | None = None
    """What ε covers: one record, or all the rows of a person. By default it is the person with
    --user, and otherwise a record."""
    rows_per_person: PositiveInt | None = None
    """Keep at most this many rows of each person. By default the cap is chosen privately, so that
    about nine in ten people keep all."""
    held_out: Annotated[Given, Flag("DATA")] = None
    """Other people's rows, on which to measure the model. Its ε covers them too."""
    register_as: Annotated[str, Flag("NAME")] | None = Field(
        default=None, alias="register", pattern=r"^[\w][\w .\-]*$"
    )
    """Put it in MLflow's model registry under this name."""
    replace: bool = False
    """Replace the model that --out holds. It has spent its ε, and cannot be made again."""

    @property
    def measuring_share(self) -> float:
        if self.measure is None:
            return _MEASURING_SHARE if self.held_out is None else 0
        return self.measure

    @property
    def measures(self) -> bool:
        return bool(self.measuring_share) or self.held_out is not None

    @property
    def of_people(self) -> bool:
        return self.unit_given(self.user) == "person"

    @field_validator("defense")
    @classmethod
    def _servable(cls, name: str | None) -> str | None:
        from fairgain.audit.defenses import Defense

        if (defense := Defense.parse(name or "none")) != Defense() and not defense.answers:
            raise ValueError(f"should be label or flipP, but is {name!r}")
        return defense.name if defense.answers else None

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        levels = len(self.sigma + self.budget + self.epsilon) + bool(self.max_advantage)
        total, stops = (self.epsilon or [float("inf")])[0], self.method == EARLY_STOPPING
        for wrong, message in (
            (
                levels != 1,
                "state the privacy once, by --epsilon, --max-advantage, --sigma or --budget",
            ),
            (len(self.learner) > 1, "a model has one learner"),
            (self.learner and self.method in FAIR_METHODS, f"{self.method} takes no --learner"),
            (self.method and "method" in self.settings, "give the method once, with --method"),
            (
                self.public_values and self.schema_epsilon,
                "give --public-values or --schema-epsilon",
            ),
            (
                (self.schema_epsilon or 0) >= 0.95 * total,
                "--schema-epsilon is a part of --epsilon; leave more for the training",
            ),
            (
                self.rows_per_person and not self.of_people,
                "--rows-per-person is for an ε per person; give --user, without --unit record",
            ),
            (stops and not self.measures, "early-stopping needs rows of --measure or --held-out"),
            (self.register_as and not self.track, "--register needs MLflow; leave out --no-track"),
        ):
            if wrong:
                raise ValueError(message)
        return self
