"""`hf:MODEL` as a learner. Importing this imports neither torch nor transformers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from fairgain.data.config import Tokenizer
from fairgain.data.dataset import Features
from fairgain.data.schema import Schema
from fairgain.data.tables.pretrained import revision_of
from fairgain.errors import InputError
from fairgain.learners.methods import PLAIN
from fairgain.learners.networks.learner import Network
from fairgain.learners.protocol import Models, Timing, TrainingSet
from fairgain.learners.timing import time_whole

if TYPE_CHECKING:
    from fairgain.learners.language.network import Adapted
    from fairgain.learners.networks.footprint import Footprint

PREFIX = "hf:"
_TIMED_TEXTS = 64


class FineTuned(Network):
    released_as = "adapter"
    is_costly = True
    tunable: ClassVar = {"learning_rate": (0.001, 0.003, 0.01), "epochs": (1, 3)}

    model: str
    """A name at Hugging Face, or a folder."""
    revision: str
    """The model's commit, or a hash of its folder. By default, that of its main branch."""
    rank: int = Field(8, ge=1, le=256)
    blocks: int = Field(1, ge=1)
    """How many of the last blocks are adapted."""
    max_tokens: int = Field(128, ge=4)
    """A longer text is cut."""
    engine: Literal["auto", "opacus"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _pin_the_revision(cls, values: Any) -> Any:
        wanted = values.get("revision")
        return values | {"revision": revision_of(values["model"], wanted and str(wanted))}

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(model=self.model, revision=self.revision, max_tokens=self.max_tokens)

    @property
    def keyed_settings(self) -> set[str]:
        return super().keyed_settings | {"rank", "blocks", "max_tokens"}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"engine": "opacus"}

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        return "opacus", None

    def check_columns(self, schema: Schema, features: Features) -> None:
        if not schema.tokens:
            raise InputError(f"{PREFIX}{self.model} reads a table's text; name it with --text")
        if schema.target:
            raise InputError(
                f"{PREFIX}{self.model} predicts classes or the next token, and "
                f"{schema.target.name!r} is read as a quantity; --task classification reads classes"
            )
        if self.by.regularises or (schema.predicts_tokens and self.by.needs_classes):
            raise InputError(f"method {self.method} cannot train {PREFIX}{self.model} on this task")

    def obstacle_to_weights(self) -> str:
        return "a language model takes no weights"

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        from fairgain.learners.language.trial import obstacle_to_adapting

        return obstacle_to_adapting(self, classes)

    def build(self, shape: tuple[int, ...], classes: int) -> "Adapted":
        """Return fresh adapters on the model. With one output, it predicts the next token."""
        from fairgain.learners.language.network import Adapted

        return Adapted.fresh(self, classes)

    def footprint(self, shape: tuple[int, ...], classes: int) -> "Footprint":
        from fairgain.learners.language.training import TextFootprint

        return TextFootprint.of(np.array(shape))

    def rough_seconds(self, data: TrainingSet) -> float:
        return np.inf

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        from fairgain.learners.language.training import fine_tune

        return fine_tune(self, data, members, seeds, device)

    def time_fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Timing:
        """Time some texts of all lengths. Their first pass includes the frozen blocks."""
        records = data.records[:: -(-len(data.records) // _TIMED_TEXTS)]
        part = TrainingSet(records, len(records), data.classes, data.schema)
        short = self.model_copy(update={"epochs": 1, "method": PLAIN.name})
        short.fit(
            replace(part, records=records[:1], base_size=1), members[:1, :0], seeds[:1], device
        )
        timing = time_whole(lambda: short.fit(part, members[:, :0], seeds, device))
        passes = self.epochs * data.included(members).sum(axis=1).mean() / len(records)
        front = timing.warm_up_seconds * len(data.records) / len(records)
        return Timing(timing.seconds * passes, front, timing.models)
