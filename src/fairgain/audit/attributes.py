"""Attribute inference: who can be made to give away one column of their row.

Each attacked row has one of a few kinds, and a variant for every kind. The attack sees a model's
score on each variant, and picks a kind. The models come in the census's blocks, so each row is
attacked both when it is in and when it is out.

The attack is a conditional logit over the kinds. It goes by the guess's log-probability, the served
score for the known label on each variant, and the mean of that score over the other blocks' models
that left the person out. In a regression, the score falls with the error. It is fitted on members
in the other folds, and applied unchanged whether the person is in or out.

The gap's interval treats blocks and people as crossed random effects, and adds a jackknife over the
folds for the attack's weights. It is never narrower than drawing anew who is left out would make
it.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, stdtrit

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, readings, without_certainty

Numbers = NDArray[np.int64]
Marks = NDArray[np.bool_]

FOLDS = 5
_MOST_FITTED = 150_000
"""Variants on which one fold's attack is fitted. It has only five weights."""
_TRUSTS = np.linspace(0, 1.25, 11)
_LEAST_TRUST = 0.01


@dataclass(frozen=True)
class Targets:
    """The attacked rows."""

    kind: Numbers
    """Each row's true kind."""
    prior: Floats
    """The log-probability of each kind without the model, of shape (rows, kinds)."""
    fold: Numbers
    """Nothing that is fitted on a fold's rows is used on that fold."""


@dataclass(frozen=True)
class Attempts:
    """What came of the attack."""

    right: Marks
    """Where it found the true kind, of shape (models, rows)."""
    member: Marks
    refitted: Floats
    """Each row's gap under the weights of every fold, of shape (folds, rows). These only show how
    much the fit matters."""

    def __getitem__(self, rows: Marks) -> "Attempts":
        return Attempts(self.right[:, rows], self.member[:, rows], self.refitted[:, rows])


@dataclass(frozen=True)
class Gap:
    """How often the attack is right about the same rows when they are in and when they are out."""

    members: float
    others: float
    gap: float
    gap_interval: list[float]


def folds_of(cluster: Numbers, rng: np.random.Generator) -> Numbers:
    """Return each row's fold. The rows of a cluster, numbered from 0, share theirs."""
    return (rng.permutation(cluster.max() + 1) % FOLDS)[cluster]


def tempered(imputed: Floats, kind: Numbers) -> Floats:
    """Return an imputer's log-probabilities (rows, kinds), drawn towards the kinds' shares.

    They are drawn as far as predicts best, so an imputer that has learned only noise becomes the
    guess of the commonest kind.
    """
    shares, rows = np.log(np.bincount(kind) / len(kind)), np.arange(len(kind))
    blends = (log_softmax(shares + trust * (imputed - shares), axis=1) for trust in _TRUSTS)
    return max(blends, key=lambda blend: blend[rows, kind].sum())


def attack(
    score: NDArray[np.float32], member: Marks, targets: Targets, rng: np.random.Generator
) -> Attempts:
    """Attack each row in each model. `member` has the shape (models, rows).

    `score` holds the log-odds of each row's label, in the shape (models, rows, kinds). The attack
    is a conditional logit over the kinds. It is fitted on members, and is never told whether the
    row that it attacks is one.
    """
    clues = _Clues.of(score, member, targets.prior)
    weights = np.zeros((FOLDS, _Clues.COUNT))
    for fold in range(FOLDS):
        models, rows = np.nonzero(member & (targets.fold != fold))
        most = min(_MOST_FITTED // score.shape[2], len(rows))
        taken = rng.choice(len(rows), most, replace=False)
        weights[fold] = _fit(clues.at(models[taken], rows[taken]), targets.kind[rows[taken]])
    rows = np.arange(len(targets.kind))
    right = np.empty((FOLDS, *member.shape), np.bool_)
    for model in range(len(score)):
        own = clues.at(np.full(len(rows), model), rows)
        right[:, model] = np.tensordot(weights, own, 1).argmax(axis=1) == targets.kind
    refitted = np.stack([readings(each, member).mean(axis=0) for each in right])
    return Attempts(right[targets.fold, :, rows].T, member, refitted)


@dataclass(frozen=True)
class _Clues:
    """What the attack goes by. Each score counts on two scales: the one tells confident answers
    apart, and the other doubtful ones."""

    COUNT = 5

    prior: Floats
    served: list[NDArray[np.float32]]
    """For each scale, of shape (models, rows, kinds)."""
    expected: list[NDArray[np.float32]]
    """For each scale and block, the mean over the other blocks' models that left the row out."""

    @classmethod
    def of(cls, score: NDArray[np.float32], member: Marks, prior: Floats) -> "_Clues":
        finite, blocks = without_certainty(score), len(score) // BLOCK
        served, expected = [np.arcsinh(finite), expit(finite)], []
        for each in served:
            left_out = (each * ~member[:, :, None]).reshape(blocks, BLOCK, *prior.shape).sum(axis=1)
            expected.append((left_out.sum(axis=0) - left_out) / (blocks - 1))
        return cls(prior, served, expected)

    def at(self, models: Numbers, rows: Numbers) -> Floats:
        """Return the clues for those pairs of a model and a row, as (clues, kinds, pairs).

        Only differences between kinds count, so a model that ignores the column gives exact zeros.
        """
        clues: list[NDArray[np.floating]] = [self.prior[rows]]
        for served, expected in zip(self.served, self.expected, strict=True):
            usual = expected[models // BLOCK, rows]
            clues += [served[models, rows] - usual, usual]
        stacked = np.ascontiguousarray(np.stack(clues).transpose(0, 2, 1))
        return stacked - stacked[:, :1]


def _fit(clues: Floats, kind: Numbers) -> Floats:
    """Return the likeliest weights, under a weak pull towards the prior alone."""
    scale = np.sqrt(clues.var(axis=1).mean(axis=1))
    scale = np.where(scale > 1e-6, scale, 1)
    clues, pairs = clues / scale[:, None, None], np.arange(len(kind))
    start = np.eye(len(clues))[0] * scale

    def loss(weights: Floats) -> tuple[float, Floats]:
        chances = log_softmax(np.tensordot(weights, clues, 1), axis=0)
        errors, pull = np.exp(chances), weights - start
        errors[kind, pairs] -= 1
        value = pull @ pull / 2 - chances[kind, pairs].sum()
        return value / len(kind), (pull + np.tensordot(clues, errors, 2)) / len(kind)

    bounds = [(_LEAST_TRUST * scale[0], None), *[(None, None)] * (len(clues) - 1)]
    return scipy.optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-6).x / scale


def gap_of(attempts: Attempts, cluster: Numbers, confidence: float) -> Gap:
    """Return the accuracies in and out, and their difference.

    Blocks and clusters of rows are crossed random effects, so the interval is for other models and
    other people alike. Each effect gets its own quantile of t, as the blocks are few. Other people
    would also give other weights, and the folds are a jackknife for that.
    """
    right, member = attempts.right, attempts.member
    cluster = np.unique(cluster, return_inverse=True)[1]
    sizes, blocks, rows = np.bincount(cluster), len(right) // BLOCK, len(cluster)
    totals = _by_cluster(readings(right, member), cluster)
    members, others = float(right[member].mean()), float(right[~member].mean())
    gap, people = members - others, len(sizes)
    if people < 2:
        return Gap(members, others, gap, [-1.0, 1.0])
    errors = (totals - gap * sizes) / rows
    of_person, of_block = errors.mean(axis=0), errors.sum(axis=1)
    rest = errors - of_person - of_block[:, None] * sizes / rows
    between_people = (of_person**2).sum() * people / (people - 1)
    between_blocks = of_block.var(ddof=1) / blocks
    in_both = (rest**2).sum() * people / (people - 1) / (blocks * (blocks - 1))
    # A reading is skewed, so a handful of them can all be small and positive by chance. The
    # variance from drawing anew which model leaves a person out does not shrink with them.
    counts = _by_cluster(right, cluster).reshape(blocks, BLOCK, people)
    by_chance = counts.var(axis=1).sum() * (BLOCK / (BLOCK - 1) / (blocks * rows)) ** 2
    # Single answers that tip over from one fit to the next are counted among the people's already.
    refitted = attempts.refitted
    tipped = _by_cluster(refitted, cluster).var(axis=0).sum() / rows**2
    between_fits = (FOLDS - 1) * max(refitted.mean(axis=1).var() - tipped, 0)
    t_people, t_blocks, t_folds = stdtrit([people - 1, blocks - 1, FOLDS - 1], (1 + confidence) / 2)
    crossed = t_blocks**2 * between_blocks + t_people**2 * max(between_people - in_both, 0)
    least = t_people**2 * max(between_people, by_chance)
    half = np.sqrt(max(crossed, least) + t_folds**2 * between_fits)
    return Gap(members, others, gap, np.clip([gap - half, gap + half], -1, 1).tolist())


def own_accuracies(attempts: Attempts, person: Numbers) -> tuple[Floats, Floats]:
    """Return the attack's accuracy on each person's rows when they are in, and when out."""
    right, member = attempts.right, attempts.member
    tries = _by_cluster(np.stack([member.sum(axis=0), (~member).sum(axis=0)]), person)
    found = np.stack([(right & member).sum(axis=0), (right & ~member).sum(axis=0)])
    inside, outside = _by_cluster(found, person) / tries
    return inside, outside


def _by_cluster(values: Floats | Numbers | Marks, cluster: Numbers) -> Floats:
    """Return the sums of (any, rows) as (any, clusters)."""
    return np.stack([np.bincount(cluster, each) for each in values])
