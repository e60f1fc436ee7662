"""Who pays for user-level privacy in next-word prediction, in one call."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.commands.federated.config import WORDS_FROM_DATA, FederatedConfig
from fairgain.commands.federated.result import FederatedResult, describe_trainings
from fairgain.commands.federated.track import federated_runs
from fairgain.commands.result import provenance, refuse_other_results
from fairgain.config import without_none
from fairgain.data.given import Given, name_of, source_of
from fairgain.data.text.corpus import Corpus, read_corpus
from fairgain.data.text.lexicon import FIRST_WORD, Lexicon, commonest_words, read_word_list
from fairgain.errors import InputError
from fairgain.files import Folder, exclusive, kept_or_temporary, write_csv, write_json
from fairgain.learners.federated.training import Federation
from fairgain.progress import Progress
from fairgain.report.federated import write_federated_page
from fairgain.report.federated_wording import training_name
from fairgain.tracking.store import open_tracker


def run_federated(
    data: Given,
    *,
    out: Folder = None,
    track: bool = True,
    progress: bool = True,
    **options: Any,
) -> FederatedResult:
    """Train a next-word model by federated averaging, with and without user-level privacy, and
    measure each user's accuracy against their vocabulary.

    `options` are those of `fairgain federated`. Without `out`, nothing is kept.
    """
    settings = FederatedConfig.parse(
        {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in without_none(options).items()
        }
    )
    refuse_other_results(out, "federated")
    shown, source = Progress(quiet=not progress), source_of(data)
    given = data if isinstance(data, pd.DataFrame) else Path(source).expanduser()
    corpus = read_corpus(given, settings)
    lexicon = _lexicon(corpus, settings)
    federation = _federation(corpus, lexicon, settings)
    facts: dict[str, Any] = {"dataset": name_of(source), "notes": list(corpus.notes)}
    sigmas, rounds = settings.sigmas(federation.rounds), federation.rounds
    with (
        kept_or_temporary(out) as folder,
        exclusive(Path(folder)),
    ):
        shown.note(
            f"{facts['dataset']}: {rounds.users:,} users, {rounds.cohort:,} expected in each of "
            f"{rounds.count:,} rounds; the model knows {len(lexicon.words):,} words."
        )
        fitted = {
            sigma: federation.fit(
                sigma, Path(folder, "checkpoints"), training_name({"level": sigma}), shown
            )
            for sigma in (None, *sigmas)
        }
        found, *tables = describe_trainings(corpus, lexicon, federation, fitted, settings, facts)
        head = provenance("federated") | {"settings": settings.model_dump(mode="json")}
        result = FederatedResult(head | found, *tables)
        if out:
            write_csv(Path(out, "users.csv"), result.users)
            write_csv(Path(out, "words.csv"), result.words)
            write_json(Path(out, "summary.json"), result.summary)
            write_federated_page(result.summary, result.users, Path(out, "report.html"))
        if out and track:
            with open_tracker() as tracker:
                tracker.log(f"{facts['dataset']}/federated", federated_runs(Path(out)))
    return result


def _lexicon(corpus: Corpus, settings: FederatedConfig) -> Lexicon:
    if settings.word_list is None:
        return commonest_words(corpus, settings.words or WORDS_FROM_DATA)
    return read_word_list(Path(settings.word_list).expanduser(), settings.words)


def _federation(corpus: Corpus, lexicon: Lexicon, settings: FederatedConfig) -> Federation:
    tokens = lexicon.translation(corpus)
    train, held_out = ([tokens[text] for text in part] for part in (corpus.train, corpus.held_out))
    if not any((text[1:] >= FIRST_WORD).any() for text in held_out):
        raise InputError(
            f"none of the model's {len(lexicon.words):,} words is in the held-out text; "
            "check the text column and the word list"
        )
    return Federation(train, held_out, lexicon.tokens, settings)
