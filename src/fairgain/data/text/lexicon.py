"""The words that a language model knows. All others are `<unk>` to it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fairgain.data.reading import reading
from fairgain.data.tables.words import words
from fairgain.data.text.corpus import START, Corpus, Tokens
from fairgain.errors import InputError

UNKNOWN, FIRST_WORD = START + 1, START + 2


@dataclass(frozen=True)
class Lexicon:
    words: list[str]
    """Word i is the model's token FIRST_WORD + i."""

    @property
    def tokens(self) -> int:
        return FIRST_WORD + len(self.words)

    def translation(self, corpus: Corpus) -> Tokens:
        """The model's token for each of the corpus's."""
        own = {word: token for token, word in enumerate(self.words, FIRST_WORD)}
        tokens = np.array([own.get(word, UNKNOWN) for word in corpus.words], dtype=np.int32)
        tokens[START] = START
        return tokens


def commonest_words(corpus: Corpus, size: int) -> Lexicon:
    """This reads the training text without noise, so no ε covers it."""
    counts = corpus.counts()
    used = np.flatnonzero(counts).tolist()
    ranked = sorted(used, key=lambda token: (-counts[token], corpus.words[token]))
    return Lexicon([corpus.words[token] for token in ranked[:size]])


def read_word_list(path: Path, size: int | None) -> Lexicon:
    """The first word of each line, so that a count may follow it."""
    with reading(path, "a word list in UTF-8"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    firsts = [found[0] for line in lines if (found := words(line))]
    if len(listed := list(dict.fromkeys(firsts))) < 2:
        raise InputError(f"the word list {path} needs at least two words, each on its own line")
    return Lexicon(listed[:size])
