"""What the federated trainings did to each user and each word."""

from typing import Any

import numpy as np
import pandas as pd

from fairgain.data.text.corpus import START, Corpus, Tokens
from fairgain.data.text.lexicon import FIRST_WORD, Lexicon
from fairgain.groups.vocabulary import correlation_over_users, distinct_in_sample, share_by_rank
from fairgain.learners.federated.training import Federation, Fitted
from fairgain.privacy.federated import guarantee_federated, scope_federated
from fairgain.privacy.guarantee import Claimed
from fairgain.studies.federated.config import FederatedConfig
from fairgain.studies.federated.summary import (
    CorpusFacts,
    FederatedEntry,
    FederatedSummary,
    Leaning,
    Updates,
)

_LONGEST_SAMPLE = 1000
_CORRELATIONS = {
    "accuracy_against_vocabulary": ("accuracy", "vocabulary"),
    "accuracy_known_against_vocabulary": ("accuracy_known", "vocabulary"),
    "cost_against_vocabulary": ("privacy_cost", "vocabulary"),
    "accuracy_against_variety": ("accuracy", "variety"),
    "accuracy_known_against_variety": ("accuracy_known", "variety"),
    "cost_against_variety": ("privacy_cost", "variety"),
}


def describe_trainings(
    corpus: Corpus,
    lexicon: Lexicon,
    federation: Federation,
    fitted: dict[float | None, Fitted],
    settings: FederatedConfig,
    dataset: str,
) -> tuple[FederatedSummary, pd.DataFrame, pd.DataFrame]:
    """Return the summary and the two tables.

    `fitted` is by σ, with None first.
    """
    people, sample = _people(corpus)
    targets = [text[1:] for text in federation.held_out]
    people["test_words"] = [np.sum(text != START) for text in targets]
    people["test_words_known"] = [np.sum(text >= FIRST_WORD) for text in targets]
    every_target = np.concatenate(targets)
    known = pd.DataFrame(
        {
            "word": lexicon.words,
            "in_training": _counts(np.concatenate(federation.train), lexicon),
            "in_test": _counts(every_target, lexicon),
        }
    ).sort_values("in_training", ascending=False, kind="stable")
    known.insert(1, "rank", range(1, len(known) + 1))
    ranks = sorted({round(rank) for rank in np.geomspace(1, len(known), 40).tolist()})

    baseline = _accuracies(people, targets, fitted[None])["accuracy"]
    entries, user_tables, word_tables = [], [], []
    for sigma, each in fitted.items():
        users = _accuracies(people, targets, each)
        users["privacy_cost"] = baseline - users["accuracy"]
        guesses = np.concatenate(each.guesses)[every_target != START]
        words = known.assign(predicted=pd.Series(_counts(guesses, lexicon)))
        claimed, scope = _claim(federation, sigma, settings)
        means = users[["accuracy", "accuracy_known", "privacy_cost"]].mean()
        entry = FederatedEntry(
            method="non-private" if sigma is None else "dp-fedavg",
            level=sigma,
            claimed=claimed,
            delta=settings.delta,
            epsilon_scope=scope,
            accuracy=float(means["accuracy"]),
            accuracy_known=float(means["accuracy_known"]),
            privacy_cost=float(means["privacy_cost"]),
            correlations=_correlations(users, settings.confidence),
            words_predicted=int(np.count_nonzero(words["predicted"])),
            leaning=_leaning(words["predicted"], ranks),
            updates=_updates(each),
            key=each.key,
            by_round=each.history.to_dict("list"),
        )
        entries.append(entry)
        names = {"method": entry.method, "level": sigma or np.nan}
        user_tables.append(users.assign(**names)[[*names, *users]])
        word_tables.append(words.assign(**names)[[*names, *words]])

    facts = CorpusFacts(
        dataset=dataset,
        notes=list(corpus.notes),
        leaning=_leaning(known["in_test"], ranks),
        users=len(people),
        cohort=federation.rounds.cohort,
        train_words=int(people["train_words"].sum()),
        test_words=int(people["test_words"].sum()),
        model_words=len(known),
        share_unknown=float(1 - people["test_words_known"].sum() / people["test_words"].sum()),
        variety_sample=sample,
        ranks=ranks,
    )
    users, words = (pd.concat(tables, ignore_index=True) for tables in (user_tables, word_tables))
    return FederatedSummary(settings.choices, [facts], entries), users, words


def _people(corpus: Corpus) -> tuple[pd.DataFrame, int]:
    counts = [np.unique(text[text != START], return_counts=True)[1] for text in corpus.train]
    lengths = [int(each.sum()) for each in counts]
    # Three users in four then have text enough for the sample.
    sample = min(_LONGEST_SAMPLE, int(np.quantile(lengths, 0.25)))
    columns = {
        "user": corpus.users,
        "train_words": lengths,
        "vocabulary": list(map(len, counts)),
        # Rounding errors must not break ties between ranks.
        "variety": [round(distinct_in_sample(each, sample), 4) for each in counts],
    }
    return pd.DataFrame(columns), sample


def _counts(tokens: Tokens, lexicon: Lexicon) -> np.ndarray[Any, Any]:
    return np.bincount(tokens, minlength=lexicon.tokens)[FIRST_WORD:]


def _accuracies(people: pd.DataFrame, targets: list[Tokens], fitted: Fitted) -> pd.DataFrame:
    hits = pd.Series([np.sum(a == b) for a, b in zip(targets, fitted.guesses, strict=True)])
    return people.assign(
        accuracy=hits / people["test_words"], accuracy_known=hits / people["test_words_known"]
    )


def _claim(
    federation: Federation, sigma: float | None, settings: FederatedConfig
) -> tuple[Claimed, str]:
    """Return the training's claim and its scope."""
    if sigma is None:
        return Claimed(), "No ε is claimed: this training has no clipping and no noise."
    guarantee = guarantee_federated(federation.rounds, sigma, settings.delta, settings.accountant)
    scope = scope_federated(guarantee, public_words=settings.word_list is not None)
    return Claimed.of(guarantee), scope


def _correlations(users: pd.DataFrame, confidence: float) -> dict[str, float | list[float] | None]:
    found: dict[str, float | list[float] | None] = {}
    for name, columns in _CORRELATIONS.items():
        first, second = (users[column].to_numpy(float) for column in columns)
        found[name], found[f"{name}_interval"] = correlation_over_users(first, second, confidence)
    return found


def _leaning(counts: pd.Series, ranks: list[int]) -> Leaning:
    top_10, *by_rank = share_by_rank(counts.to_numpy(), [10, *ranks])
    return Leaning(top_10, by_rank)


def _updates(fitted: Fitted) -> Updates:
    totals = fitted.history.sum()
    finite = totals["updates"] - totals["not_finite"]
    return Updates(
        updates=int(totals["updates"]),
        updates_not_finite=int(totals["not_finite"]),
        update_norm=float(totals["norm_sum"] / finite) if finite else None,
        share_clipped=float(totals["above_clip"] / finite) if finite else None,
    )
