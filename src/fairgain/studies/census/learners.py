"""What a census trains: the stated learners, each trained model's own, or the default ones."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairgain.data.dataset import Dataset
from fairgain.errors import InputError
from fairgain.learners.language.learner import PREFIX
from fairgain.learners.methods import NON_PRIVATE, ORDINARY
from fairgain.outputs import CARD, sha256_of
from fairgain.release.card.claim import read_claim
from fairgain.release.model import Model
from fairgain.studies.audit.study import stated_learners
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.entries import OwnClaim
from fairgain.studies.config import StudyConfig
from fairgain.studies.learners import LearnerEntry
from fairgain.studies.options import table_learner

_DEFAULT_EPSILONS = (3, 1)


@dataclass(frozen=True)
class TrainedModel:
    """A --model, with the learners whose models are the attack's references."""

    name: str
    model: Any
    references: dict[str, LearnerEntry]
    is_retrained: bool
    """Whether no --learner was named in place of its own."""

    @property
    def claim(self) -> OwnClaim | None:
        if not isinstance(self.model, Model) or not (claim := read_claim(self.model._about)):
            return None
        caveat = None
        if claim.odds is None:
            caveat = "given its weights"
        elif claim.has_raw_values:
            caveat = "but it holds raw values"
        return OwnClaim(
            claim.epsilon, claim.delta, "person" if claim.of_people else "record", caveat
        )

    @property
    def card(self) -> str | None:
        path = Path(self.name, CARD)
        return str(path) if isinstance(self.model, Model) and path.is_file() else None


def sha256_of_model(name: str) -> str | None:
    """Return the hash of a --model's file, or of its model.json, which covers its weights."""
    files = (path for path in (Path(name), Path(name, "model.json")) if path.is_file())
    return next(map(sha256_of, files), None)


def census_learners(config: StudyConfig, dataset: Dataset | None) -> dict[str, LearnerEntry]:
    assert isinstance(config, CensusConfig)
    if config.model:
        models = trained_models(config, dataset)
        return {name: entry for each in models for name, entry in each.references.items()}
    if config.tokenizer and not any(
        (config.sigma, config.epsilon, config.method, config.settings.get("method"))
    ):
        return _with_and_without_privacy(stated_learners(config, dataset))
    private = table_learner(config)
    is_table = dataset is None or dataset.features.ndim == 2
    stated = (config.learner, config.sigma, config.budget, config.epsilon, config.method)
    if any(stated) or config.stated or not is_table:
        return stated_learners(config, dataset, private)
    if dataset is not None and dataset.schema.image_encoder:
        ordinary = LearnerEntry(levels=(0.1,))
        return {"probe-ordinary": ordinary, "probe": LearnerEntry(epsilons=_DEFAULT_EPSILONS)}
    return {ORDINARY: LearnerEntry(), private: LearnerEntry(epsilons=_DEFAULT_EPSILONS)}


def _with_and_without_privacy(stated: dict[str, LearnerEntry]) -> dict[str, LearnerEntry]:
    """Return each learner twice. The name without the prefix is that of ordinary training."""
    both = {}
    for name, entry in stated.items():
        settings = entry.settings | {"method": NON_PRIVATE.name}
        both[name.removeprefix(PREFIX)] = entry.model_copy(
            update={"settings": settings, "levels": (1,)}
        )
        both[name] = entry.model_copy(update={"epsilons": _DEFAULT_EPSILONS[:1]})
    return both


def trained_models(config: CensusConfig, dataset: Dataset | None) -> list[TrainedModel]:
    """Return each --model. Those that trained alike share their references."""
    models: dict[str, TrainedModel] = {}
    learners: dict[str, LearnerEntry] = {}
    for source, own in zip(config.model, config.for_each_model, strict=True):
        references = {}
        for name, entry in stated_learners(own, dataset).items():
            known = (key for key, other in learners.items() if other == entry)
            name = next(known, _unused(name, learners))
            learners[name] = references[name] = entry
        is_named = isinstance(source, str | os.PathLike)
        if is_named and os.fspath(source) in models:
            raise InputError(f"--model {source} is given twice")
        name = _unused(os.fspath(source) if is_named else type(source).__name__, models)
        models[name] = TrainedModel(name, own.trained_model, references, not own.learner)
    return list(models.values())


def _unused(name: str, taken: dict[str, Any]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken)
