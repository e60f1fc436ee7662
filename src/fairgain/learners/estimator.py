"""A user's own scikit-learn style model, or their own training function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from fairgain.data.dataset import Records
from fairgain.data.schema import Target
from fairgain.errors import InputError
from fairgain.learners import inputs
from fairgain.learners.factories import FromFactory, columns_of, frozen_in, sample_of
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.retraining import quiet
from fairgain.learners.stopping import fit_estimator, obstacle_to_stopping
from fairgain.learners.tabular import Tabular, generator_for
from fairgain.privacy.guarantee import Accountant, Guarantee


class Estimator(FromFactory, Tabular):
    """No ε is claimed for it."""

    inputs: Literal["auto", "raw", "encoded"] = "auto"

    @property
    def takes_raw(self) -> bool:
        return self.inputs == "raw" or (self.inputs == "auto" and bool(self._why_raw()))

    def identity(self) -> dict[str, Any]:
        own = {key: value for key, value in super().identity().items() if key != "inputs"}
        return own | {"inputs": "raw"} if self.takes_raw else own

    def caveat(self, shape: tuple[int, ...], classes: int) -> str:
        if not self.takes_raw:
            rows = "gets the encoded rows; --inputs raw gives it the table as it came"
        elif self.inputs == "auto":
            rows = f"gets the raw rows, as {self._why_raw()}"
        else:
            rows = "gets the raw rows"
        if frozen := frozen_in(self.factory):
            return (
                f"{rows}. Each shadow model trains its frozen {' and '.join(frozen)} again; a "
                "part that never saw these people can stay frozen inside a Procedure"
            )
        return rows

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        if reason := super().obstacle(shape, classes):
            return reason
        with inputs.users_code(self.factory):
            made = self.make(shape, classes)
        if reason := obstacle_to_stopping(made):
            return reason
        if hasattr(made, "predict_proba") or hasattr(made, "decision_function"):
            return "it is a classifier, and this is a regression" if classes == 1 else None
        if classes == 1:
            return None if hasattr(made, "predict") else "it has no predict"
        return (
            "it has neither predict_proba nor decision_function; for numbers, add --task regression"
        )

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Estimators":
        fitted, shown, target = [], self._showing(data), data.schema.target
        for included, seed in zip(data.included(members), seeds, strict=True):
            rng = generator_for(seed)
            # Unshuffled, the members would always come last.
            own = data.records[rng.permutation(np.flatnonzero(included))]
            with inputs.users_code(self.factory):
                model = self._fitted(data, own, shown(self.given(own)), rng)
            fitted.append((model, np.array([0]) if target else self._classes(own)))
        every = np.array([0]) if target else self._classes(data.records)
        return Estimators(self.factory, fitted, data.classes, every, shown, target)

    def _why_raw(self) -> str | None:
        named = "it was fitted on named columns" if columns_of(self.factory) else None
        return inputs.why_raw(sample_of(self.factory)) or named

    def _showing(self, data: TrainingSet) -> Callable[[Any], Any]:
        """From what `given` gives to what the model takes."""
        if not self.takes_raw:
            return np.asarray
        if inputs.reads_texts(sample_of(self.factory)):
            column = inputs.text_column(data.records.frame, data.schema)
            return partial(inputs.texts_of, column=column)
        chosen = partial(inputs.features_of, columns=columns_of(self.factory))
        if inputs.needs_arrays(sample_of(self.factory)):
            return lambda frame: np.array(chosen(frame), dtype=np.float32)
        if not inputs.needs_categories(sample_of(self.factory)):
            return chosen
        types = inputs.category_types(chosen(data.records.frame))
        return lambda frame: inputs.as_categories(chosen(frame), types)

    def _classes(self, records: Records) -> NDArray[np.int64]:
        """Those that occur, in the order of the model's columns."""
        if self.takes_raw:
            return inputs.sorted_classes(records.frame, records.labels)
        return np.unique(records.labels)

    def _labels(self, data: TrainingSet, own: Records, *, named: bool) -> Any:
        """Classes are numbered without gaps, which XGBoost demands, unless they are `named`."""
        if (target := data.schema.target) and not self.takes_raw:
            return target.unscaled(own.labels)
        if own.frame is not None and self.takes_raw and (named or target):
            return own.frame.iloc[:, -1].copy()
        return pd.Index(self._classes(own)).get_indexer(own.labels)

    def _fitted(
        self, data: TrainingSet, own: Records, features: Any, rng: np.random.Generator
    ) -> Any:
        model = self.make(data.shape, data.classes)
        settings = model.get_params() if hasattr(model, "get_params") else {}
        # Shadow models that shared a `random_state` would share their randomness.
        names = (
            name for name in sorted(settings) if name.endswith(("random_state", "random_seed"))
        )
        if seeds := {name: int(rng.integers(2**31)) for name in names}:
            model.set_params(**seeds)
        model, named = quiet(model), self.takes_raw and _weighs_by_name(settings, own.frame)
        labels = self._labels(data, own, named=named)
        fit_estimator(model, features, labels, has_classes=not data.schema.target)
        return model


def _weighs_by_name(settings: dict[str, Any], frame: pd.DataFrame) -> bool:
    """Return whether class weights are given for the label's own values, and not for numbers."""
    weights = (each for name, each in settings.items() if "class_weight" in name)
    return any(
        isinstance(each, dict) and frame.iloc[:, -1].isin(list(each)).any() for each in weights
    )


class OwnTraining(Estimator):
    """A `Procedure`. Its level is the ε that it declares."""

    level_name: ClassVar[str] = "epsilon"
    declares = True

    epsilon: PositiveFloat | None = None
    delta: float = Field(1e-5, ge=0, lt=1)
    unit: Literal["record", "person"] = "record"

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee | None:
        if self.epsilon is None:
            return None
        if self.unit == "record" and rows > 1 and self.delta:
            raise InputError(
                "this Procedure's ε is declared for a record, and the audit is of whole people; "
                "declare one for them, with unit='person', or pass --unit record"
            )
        if self.delta > delta:
            raise InputError(f"to test a claim at δ = {self.delta:g}, pass that as --delta")
        epsilon = self.epsilon * (rows if self.unit == "record" else 1)
        return Guarantee(
            epsilon, self.delta, "as its author declares; fairgain only tests it", rows
        )

    def with_epsilon(
        self,
        epsilon: float,
        base_size: int,
        delta: float,
        rows: int = 1,
        accountant: Accountant = "pld",
    ) -> Self:
        unit = "person" if rows > 1 else self.unit
        return self.model_copy(update={"epsilon": epsilon, "unit": unit})

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        return Tabular.obstacle(self, shape, classes)

    def _why_raw(self) -> str:
        return "it is a Procedure"

    def _showing(self, data: TrainingSet) -> Callable[[Any], Any]:
        return super()._showing(data) if self.takes_raw else partial(pd.DataFrame, copy=True)

    def _fitted(
        self, data: TrainingSet, own: Records, features: Any, rng: np.random.Generator
    ) -> Any:
        labels = (
            self._labels(data, own, named=True)
            if self.takes_raw or data.schema.target
            else own.labels
        )
        procedure = self.make(data.shape, data.classes)
        return procedure.fit(features, pd.Series(labels), int(rng.integers(2**31)))


@dataclass(frozen=True)
class Estimators:
    factory: str
    fitted: list[tuple[Any, NDArray[np.int64]]]
    """Each model, with the classes that it has seen."""
    classes: int
    every: NDArray[np.int64]
    """The classes of a model that has a column for those that it has not seen too."""
    shown: Callable[[Any], Any]
    target: Target | None

    def scores(self, features: Any) -> NDArray[np.float32]:
        shape = (len(self.fitted), len(features), self.classes)
        logits = np.full(shape, inputs.IMPOSSIBLE, dtype=np.float32)
        for own, (model, seen) in zip(logits, self.fitted if len(features) else (), strict=False):
            with inputs.users_code(self.factory):
                outputs = inputs.outputs_of(model, self.shown(features), self.target)
            if (width := outputs.shape[1]) not in (len(seen), len(self.every), self.classes):
                raise InputError(f"{self.factory} gives {width} columns for {len(seen)} classes")
            columns = {self.classes: np.arange(width), len(self.every): self.every, len(seen): seen}
            own[:, columns[width]] = outputs
        return logits
