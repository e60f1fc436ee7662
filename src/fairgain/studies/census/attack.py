"""The attack on a trained model, with a census's models as its references."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.census.contrasts import without_certainty
from fairgain.audit.trained import AttackFigures, attack_scores, best_of, describe_attack
from fairgain.data.dataset import Records
from fairgain.errors import InputError
from fairgain.learners.retraining import can_retrain
from fairgain.progress import Progress
from fairgain.shards.job import Job
from fairgain.shards.store import Store
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.entries import AttackOnModel, CensusEntry
from fairgain.studies.census.held_out import blind_scores, overlap
from fairgain.studies.census.learners import TrainedModel, sha256_of_model, trained_models
from fairgain.studies.census.quality import (
    figures_of_model,
    rarest_class,
    served_recall,
    utility_of,
)
from fairgain.studies.census.setup import Census
from fairgain.studies.model.asking import ask
from fairgain.studies.model.classes import match_classes
from fairgain.studies.model.references import refuse_sided, refuse_squashed
from fairgain.studies.prepare import generator
from fairgain.studies.screening.people import People
from fairgain.studies.screening.screen import Screening, screened_rows

_BLIND_AUC, _UNLIKE = 0.55, 0.05
_STRICT_ALPHA = 0.01


def attacks_on_models(
    config: CensusConfig, census: Census, progress: Progress
) -> "list[ModelAttack]":
    """Ask each --model about its rows, before any training, so that its faults show at once."""
    if not config.model:
        return []
    prepared, rows = census.prepared, screened_rows(census.prepared)
    counted = ~np.isin(rows, prepared.canaries)
    records = prepared.dataset.records(rows[counted])
    member = np.isin(rows, prepared.split.base)[counted]
    models = trained_models(config, prepared.dataset)
    answers = [_named_outputs(each, census, records, member) for each in models]
    score, truth = blind_scores(records, member)
    blind = describe_attack(score, truth, np.arange(len(truth)), config.alpha)
    about_rows = overlap(records, member)
    if _tells_apart(blind):
        about_rows.append(
            "the held-out rows differ from the training rows: an attack without the model "
            f"tells them apart with an AUC of {blind.auc:.2f}. So the attack on the model "
            "may measure that difference, and not a leak; hold out rows at random"
        )
    attacks = [
        ModelAttack(census, trained, counted, member, outputs, blind, [*notes, *about_rows])
        for trained, (outputs, notes) in zip(models, answers, strict=True)
    ]
    for note in dict.fromkeys(note for each in attacks for note in each.notes):
        progress.note(f"Warning: {note}.")
    return attacks


@dataclass(frozen=True)
class ModelAttack:
    census: Census
    trained: TrainedModel
    counted: NDArray[np.bool_]
    """The screened rows that are no canaries."""
    member: NDArray[np.bool_]
    outputs: NDArray[np.float64]
    blind: AttackFigures
    notes: list[str]

    def run(
        self, job: Job, store: Store, people: People, entry: CensusEntry
    ) -> tuple[AttackOnModel, pd.DataFrame]:
        """Return the attacks with that entry's models as references, and each record's scores."""
        prepared, task, member = self.census.prepared, people.task, self.member
        rows, defense = screened_rows(prepared)[self.counted], people.defense
        labels, users = prepared.dataset.labels[rows], prepared.dataset.users[rows]
        coins = generator(self.census.study.seed, "flips")
        outputs = defense.served(self.outputs, coins)
        score, inside = Screening(prepared, job.data).scores(
            job, store, task, lambda logits, own: defense.score(defense.served(logits, coins), own)
        )
        [target] = defense.score(*task.as_classes(outputs[None], labels))
        scores = attack_scores(target, score[:, self.counted], inside[:, self.counted])
        # Copies are resampled as one, like the rows of a person.
        person = prepared.clusters(rows)
        alpha = self.census.study.audit.alpha
        attacks = {
            name: describe_attack(own, member, person, alpha) for name, own in scores.items()
        }
        # A model that left a row out knows no more of it than a blind attack, unless a part of
        # that model was trained beforehand.
        left_out = without_certainty(score).mean(axis=0, where=~inside, dtype=np.float64)
        knowing = describe_attack(left_out[self.counted], member, person, _STRICT_ALPHA)
        right = task.correct(outputs, labels)
        accuracy = float(right[~member].mean())
        strongest = best_of(attacks.values())
        rarest = rarest_class(job.data.training)
        own = figures_of_model(task, self.outputs[~member], labels[~member], rarest)
        held_out = utility_of(
            {name: [value] for name, value in own.items()}, people, prepared.dataset
        )
        found = AttackOnModel(
            model=self.trained.name,
            sha256=sha256_of_model(self.trained.name),
            claim=self.trained.claim,
            card=self.trained.card,
            strongest=strongest,
            lira=replace(attacks["lira"], roc=None),
            attacks=attacks,
            members=int(member.sum()),
            held_out=int((~member).sum()),
            accuracy_members=float(right[member].mean()),
            accuracy_held_out=accuracy,
            auc_held_out=held_out.auc,
            recall_held_out=served_recall([own["recall"]], people, prepared.dataset),
            rmse_held_out=held_out.errors.rmse if held_out.errors else None,
            leak_detected=_tells_apart(strongest) and not _tells_apart(self.blind),
            blind_auc=self.blind.auc,
            left_out_auc=knowing.auc,
            references_know_members=_tells_apart(knowing) and not _tells_apart(self.blind),
            unlike_references=abs(accuracy - (entry.utility.accuracy or 0)) > _UNLIKE,
        )
        records = {"user": users, "member": member.astype(int), **scores, "model": found.model}
        return found, pd.DataFrame(asdict(entry.names) | records)


def _named_outputs(
    trained: TrainedModel, census: Census, records: Records, member: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], list[str]]:
    """Return `_checked_outputs`, with the model's name before each doubt or error."""
    try:
        outputs, notes = _checked_outputs(trained, census, records, member)
    except InputError as error:
        raise InputError(f"--model {trained.name}: {error}") from None
    return outputs, [f"{trained.name}: {note}" for note in notes]


def _checked_outputs(
    trained: TrainedModel, census: Census, records: Records, member: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], list[str]]:
    """Return the model's outputs in the form of a shadow model's, and any doubt about them."""
    model, dataset = trained.model, census.prepared.dataset
    outputs = ask(model, dataset, records)
    if dataset.schema.target:
        return outputs, []
    for setting in census.settings:
        if setting.name in trained.references:
            refuse_squashed(setting.name, setting.learner, dataset, records)
    matching = match_classes(model, dataset, outputs[member], records.labels[member])
    if matching.reordered and trained.is_retrained and can_retrain(model):
        refuse_sided(model, str(matching.note))
    return matching.applied(outputs, dataset.outputs), [matching.note] if matching.note else []


def _tells_apart(attack: AttackFigures) -> bool:
    return bool(attack.auc > _BLIND_AUC and attack.auc_interval[0] > 0.5)
