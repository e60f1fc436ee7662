"""How a model's budget is divided: its sizes, then its schema, and the rest for training."""

import math
from typing import Literal

import numpy as np

from fairgain.errors import InputError
from fairgain.learners.methods import EARLY_STOPPING
from fairgain.learners.protocol import Learner
from fairgain.privacy.gaussian import epsilon_gaussian, mu_at_advantage, mu_at_epsilon
from fairgain.privacy.guarantee import Accountant, Guarantee, solve_level
from fairgain.release.ledger import Ledger
from fairgain.release.private_schema import default_mu
from fairgain.studies.train.config import TrainConfig
from fairgain.studies.train.rows import GivenRows, capped

_COUNT_EPSILON = 0.02
"""Or that share of an ε below 1."""
_CAP_SHARE, _MOST_CAP_EPSILON = 0.1, 0.3
_LEAST_SIZE = 50


def with_cap(rows: GivenRows, config: TrainConfig, ledger: Ledger) -> GivenRows:
    """Return the rows that each person keeps, and set the ledger's unit."""
    if not config.of_people:
        return rows
    rows_of_people = np.unique(rows.people, return_counts=True)[1]
    if config.user is None and rows_of_people.max() == 1:
        raise InputError("to cover whole people, name their column with --user")
    if config.rows_per_person:
        ledger.rows = config.rows_per_person
    elif config.public_values:
        ledger.rows = int(rows_of_people.max())
        ledger.uncovered("the most rows that a person has")
    else:
        ledger.cap(rows_of_people, min(_CAP_SHARE * _target_epsilon(config), _MOST_CAP_EPSILON))
    return capped(rows, ledger.rows)


def known_size(rows: GivenRows, config: TrainConfig, ledger: Ledger) -> int:
    """Return the number of rows, as it is declared or released."""
    if config.rows:
        ledger.uncovered("the number of rows")
        return config.rows
    epsilon = _COUNT_EPSILON * min(_target_epsilon(config), 1)
    return max(ledger.count(len(rows), epsilon), _LEAST_SIZE)


def training_size(size: int, config: TrainConfig) -> int:
    """Return how many of so many rows are expected to train."""
    return max(round(size * (1 - config.measuring_share)), 1)


def schema_mu(
    learner: Learner, size: int, columns: int, config: TrainConfig, ledger: Ledger
) -> float:
    """Return the Gaussian budget for what the schema leaves open."""
    if config.schema_epsilon:
        return mu_at_epsilon(config.schema_epsilon, config.delta / 2)
    if math.isinf(epsilon := _target_epsilon(config)):
        terms = training_size(size, config), config.delta, ledger.rows, config.accountant
        epsilon = _claim(with_method(learner, config), *terms).epsilon
    return default_mu(mu_at_epsilon(epsilon, config.delta), size / ledger.rows, columns)


def at_level(learner: Learner, size: int, config: TrainConfig, ledger: Ledger) -> Learner:
    """Return the learner with all that is left of the budget, and enter its training."""
    terms = size, ledger.training_delta, ledger.rows, config.accountant
    if config.epsilon or config.max_advantage:
        learner = _solved(learner, size, config, ledger)
    learner = with_method(learner, config)
    ledger.train(_claim(learner, *terms))
    return learner


def _solved(learner: Learner, size: int, config: TrainConfig, ledger: Ledger) -> Learner:
    """Return it at the weakest level at which the whole ledger meets the target."""
    figure: Literal["epsilon", "advantage"] = "advantage" if config.max_advantage else "epsilon"
    limit = (config.max_advantage or config.epsilon[0]) * (1 - 1e-9)
    terms = size, ledger.training_delta, ledger.rows, config.accountant
    if learner.solves_exactly:

        def whole(each: Learner) -> Guarantee | None:
            claim = each.guarantee(*terms)
            return claim and ledger.claim_with(claim)

        return learner.within(figure, limit, whole)

    # The other learners' claims are one (ε, δ), so that ε is solved for in their place.
    def figure_at(epsilon: float) -> float:
        claim = Guarantee(epsilon, ledger.training_delta, "", ledger.rows)
        return getattr(ledger.claim_with(claim), figure)

    own = solve_level(figure_at, limit, strongest=1e-6, weakest=1e6, what=figure)
    return learner.with_epsilon(own, *terms)


def with_method(learner: Learner, config: TrainConfig) -> Learner:
    """Return it under the stated method, with --sigma read as the noise of all its releases."""
    if config.sigma:
        learner = learner.with_joint_level()
    if config.method not in (None, EARLY_STOPPING):
        [learner] = learner.by_methods([config.method])
    return learner


def _claim(
    learner: Learner, size: int, delta: float, rows: int, accountant: Accountant
) -> Guarantee:
    if (claim := learner.guarantee(size, delta, rows, accountant)) is None:
        raise InputError(
            f"{learner.method_name} is not private, so it has no ε to be released under"
        )
    return claim


def _target_epsilon(config: TrainConfig) -> float:
    """Return about the ε that the whole is to have, or infinity if a level is stated instead."""
    if config.max_advantage:
        return epsilon_gaussian(1 / mu_at_advantage(config.max_advantage), config.delta)
    return config.epsilon[0] if config.epsilon else math.inf
