"""What a census finds for one setting under one defense: an entry of summary.json's results."""

from dataclasses import dataclass

from fairgain.audit.trained import AttackFigures
from fairgain.privacy.guarantee import Claimed
from fairgain.report.wording import Entry
from fairgain.studies.census.attributes import AttributeInference
from fairgain.studies.census.memorised import Quoted
from fairgain.studies.census.traits import CommonTrait
from fairgain.studies.screening.people import Fairness, Population, TrueCorrelation
from fairgain.studies.usefulness import Utility
from fairgain.summaries import if_known, inline


@dataclass(frozen=True)
class Names:
    """What tells the entries apart. These are also the first columns of people.csv."""

    dataset: str
    learner: str
    level: float | None
    method: str | None
    defense: str


@dataclass(frozen=True)
class GroupCounts:
    column: str
    value: str
    counts: Population = inline()


@dataclass(frozen=True)
class GroupCertificate:
    """What the games certify of the worst off together. It is no one person's own risk."""

    risk: float
    ceiling: float
    people: int
    guesses: int
    correct: int
    claimed_epsilon: float | None
    """The claim that covers everyone in the group, if there is one."""

    @property
    def exceeds_claim(self) -> bool:
        return self.claimed_epsilon is not None and self.risk > self.claimed_epsilon


@dataclass(frozen=True)
class OwnClaim:
    """What a model of `train` guarantees. Its references may claim something else."""

    epsilon_upper: float
    delta: float
    epsilon_unit: str
    caveat: str | None
    """What keeps the model from being private as it is."""


@dataclass(frozen=True, kw_only=True)
class AttackOnModel:
    """The attacks on a trained model, with an entry's models as their references."""

    model: str
    sha256: str | None
    """Of its file, if it has one."""
    claim: OwnClaim | None
    card: str | None
    strongest: AttackFigures
    """Each figure from the attack that is strongest by it. The pages quote these."""
    lira: AttackFigures = inline()
    attacks: dict[str, AttackFigures]
    members: int
    held_out: int
    accuracy_members: float
    accuracy_held_out: float
    auc_held_out: float | None
    recall_held_out: float | None
    rmse_held_out: float | None
    blind_auc: float
    """Of an attack that sees the rows, but not the model."""
    left_out_auc: float
    """Of the references that left each row out."""
    leak_detected: bool
    """Whether an attack tells the members apart, where the blind one cannot."""
    references_know_members: bool
    unlike_references: bool


@dataclass(frozen=True, kw_only=True)
class CensusEntry:
    """docs/files.md explains each key."""

    names: Names = inline()
    level_name: str | None
    models: int
    games: int
    train_size: int
    delta: float
    confidence: float
    claimed: Claimed = inline()
    epsilon_unit: str | None
    epsilon_scope: str
    leak_detected: bool
    leak_p_value: float
    counts: Population = inline()
    fairness: Fairness = inline()
    unfairness_by_chance: list[float] | None
    rho: TrueCorrelation = inline()
    utility: Utility = inline()
    recall: float | None
    recall_class: str | None
    confirmed: int
    max_risk_certified: float | None
    certified_ceiling: float | None
    group_certificate: GroupCertificate | None
    exceeds_claim: bool
    contradicted_by: Entry | None
    groups: list[GroupCounts]
    traits: list[CommonTrait]
    key: str
    texts: list[Quoted] | None = if_known()
    train_options: str | None = if_known()
    """What `train` needs besides an ε to train this way, if it can."""
    model_attack: AttackOnModel | None = if_known()
    attribute_inference: dict[str, AttributeInference] | None = if_known()
