import json
from pathlib import Path

import pandas as pd
import pytest

from fairgain.data.text.corpus import TextOptions, build_corpus, read_corpus
from fairgain.data.text.lexicon import FIRST_WORD, UNKNOWN, commonest_words, read_word_list
from fairgain.errors import InputError

LINE = "now is the winter of our discontent made glorious summer by this sun of york"
COLUMNS = TextOptions(user="who", text="said")


def spoken(corpus, user=0):
    tokens = [*corpus.train[user], *corpus.held_out[user][1:]]
    return " ".join(corpus.words[token] for token in tokens)


def leaf(path, x, y, count=None):
    data = {user: {"x": x, "y": y} for user in "ab"}
    content = {"users": ["a", "b"], "num_samples": [count or len(x)] * 2, "user_data": data}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return Path(path)


def test_the_last_fifth_of_each_user_is_held_out():
    rows = [("b", "One, two;\nTHREE"), ("a", LINE), ("b", "..."), ("b", "four five"), ("c", "hi")]
    pd.DataFrame(rows, columns=["Who", "Said"]).to_csv("t.csv", index=False)
    corpus = read_corpus(Path("t.csv"), COLUMNS)
    assert corpus.users == ["a", "b", "c"]
    assert spoken(corpus, 1) == "<start> one two three <start> four five"
    held_out = [[corpus.words[token] for token in text[1:]] for text in corpus.held_out]
    assert held_out == [["sun", "of", "york"], ["five"], []]
    assert "1 text(s) without a word are left out" in corpus.notes


def test_reddit_joins_its_splits_in_order_and_drops_its_markers():
    for split, word in (("train", "first"), ("val", "second"), ("test", "third")):
        x = [[["<BOS>", word, "post"], ["<EOS>", "<PAD>", "<PAD>"]]]
        leaf(f"reddit/{split}/r_{split}.json", x, [{"target_tokens": []}], count=3)
    corpus = read_corpus(Path("reddit"), TextOptions())
    assert spoken(corpus) == "<start> first post <start> second post <start> third post"


@pytest.mark.parametrize("split", [[], ["training"]])
def test_sent140_gives_only_the_tweet(split):
    path = leaf("s.json", [["1", "Mon Apr 06", "NO_QUERY", "a", LINE, *split]], [1])
    assert spoken(read_corpus(path, TextOptions())) == f"<start> {LINE}"


@pytest.mark.parametrize("stride", [1, 5])
def test_shakespeare_s_windows_give_each_word_once(stride):
    starts = range(0, len(LINE) - 20, stride)
    path = leaf("s.json", [LINE[i : i + 20] for i in starts], [LINE[i + 20] for i in starts])
    assert spoken(read_corpus(path, TextOptions())) == f"<start> {LINE}"


def test_bad_input_is_named():
    frame = pd.DataFrame({"who": ["a", "b"], "said": LINE})
    for data, options, message in [
        (frame, TextOptions(), "--user and --text; it has who, said"),
        (frame, TextOptions(user="who", text="sad"), "did you mean 'said'"),
        (frame, TextOptions(user="who", text="who"), "both the user and the text"),
        (frame.assign(who=["a", None]), COLUMNS, "is empty"),
        (frame.assign(who="a"), COLUMNS, "needs two users"),
        (leaf("pixels.json", [[0.5] * 5], [1]), TextOptions(), "is not text"),
        (leaf("text.json", [LINE], [1]), COLUMNS, "leave out the option 'user'"),
        (Path("absent.csv"), COLUMNS, "not found"),
    ]:
        with pytest.raises(InputError, match=message):
            read_corpus(data, options)


def test_the_vocabulary_comes_from_a_list_or_from_the_training_text_alone():
    corpus = build_corpus([("a", "x y y z secret"), ("b", "y z z z secret")])
    assert commonest_words(corpus, 9).words == ["z", "y", "x"]
    Path("list.txt").write_text("\ufeffY 120\r\n\r\ny\r\nother\t7\r\nx\r\n", encoding="utf-8")
    lexicon = read_word_list(Path("list.txt"), 2)
    assert lexicon.words == ["y", "other"]
    tokens = lexicon.translation(corpus)[corpus.train[0]]
    assert tokens[1:].tolist() == [UNKNOWN, FIRST_WORD, FIRST_WORD, UNKNOWN]
