"""Who pays for user-level privacy in next-word prediction, in one call."""

from pathlib import Path

import pandas as pd

from fairgain.data.given import name_of, source_of
from fairgain.data.text.corpus import Corpus, read_corpus
from fairgain.data.text.lexicon import FIRST_WORD, Lexicon, commonest_words, read_word_list
from fairgain.errors import InputError
from fairgain.learners.federated.training import Federation
from fairgain.privacy.federated import sigma_federated
from fairgain.report.federated.wording import training_name
from fairgain.studies.federated.config import WORDS_FROM_DATA, FederatedConfig
from fairgain.studies.federated.describe import describe_trainings
from fairgain.studies.federated.result import FederatedResult
from fairgain.studies.result import provenance
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json


def study_federation(config: FederatedConfig, workspace: Workspace) -> FederatedResult:
    """Return each user's accuracy, with and without privacy."""
    source = source_of(config.data)
    given = config.data if isinstance(config.data, pd.DataFrame) else Path(source).expanduser()
    corpus = read_corpus(given, config)
    lexicon = _lexicon(corpus, config)
    federation = _federation(corpus, lexicon, config)
    dataset, rounds = name_of(source), federation.rounds
    solved = [
        sigma_federated(rounds, epsilon, config.delta, config.accountant)
        for epsilon in config.epsilon
    ]
    workspace.begin(
        f"{dataset}: {rounds.users:,} users, {rounds.cohort:,} expected in each of "
        f"{rounds.count:,} rounds; the model knows {len(lexicon.words):,} words."
    )
    folder = workspace.folder / "checkpoints"
    fitted = {
        sigma: federation.fit(sigma, folder, training_name({"level": sigma}), workspace.progress)
        for sigma in (None, *dict.fromkeys(solved or config.sigma or [1.0]))
    }
    summary, users, words = describe_trainings(corpus, lexicon, federation, fitted, config, dataset)
    return FederatedResult(provenance(config.name) | as_json(summary), users, words)


def _lexicon(corpus: Corpus, config: FederatedConfig) -> Lexicon:
    if config.word_list is None:
        return commonest_words(corpus, config.words or WORDS_FROM_DATA)
    return read_word_list(Path(config.word_list).expanduser(), config.words)


def _federation(corpus: Corpus, lexicon: Lexicon, config: FederatedConfig) -> Federation:
    tokens = lexicon.translation(corpus)
    train, held_out = ([tokens[text] for text in part] for part in (corpus.train, corpus.held_out))
    if not any((text[1:] >= FIRST_WORD).any() for text in held_out):
        raise InputError(
            f"none of the model's {len(lexicon.words):,} words is in the held-out text; "
            "check the text column and the word list"
        )
    return Federation(train, held_out, lexicon.tokens, config)
