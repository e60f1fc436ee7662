"""With sentence-transformers/all-MiniLM-L6-v2, which is fetched once from Hugging Face."""

import os

import numpy as np
import pandas as pd
import pytest
from support import make_table
from torch import nn

import fairgain

NAME = "sentence-transformers/all-MiniLM-L6-v2"
QUIET = {
    "workers": 1,
    "progress": False,
    "track": False,
    "games": 4,
    "users": 4,
    "select": "random",
}


@pytest.fixture(scope="module")
def encoder():
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(NAME)
    except OSError:
        if os.environ.get("FAIRGAIN_REQUIRE_ENCODER"):
            raise
        pytest.skip("Hugging Face is out of reach")


def reviews(good, bad):
    things = ["film", "meal", "hotel", "book", "trip", "show", "phone", "course", "game", "car"]
    rows = [(f"The {x} was {word}.", word in good) for word in good + bad for x in things] * 3
    return pd.DataFrame(rows, columns=["text", "liked"])


def test_a_head_on_embedded_text_knows_words_that_it_never_saw(encoder):
    encoder.save("local")
    seen = reviews(
        ["great", "lovely", "excellent", "superb"], ["awful", "terrible", "bad", "dreadful"]
    )
    options = {"label": "liked", "text": "text", "sigma": 0.1, "batch_size": 32}
    result = fairgain.run_audit(seen, encoder="local", **options | QUIET)
    assert result.results["auc"][0] > 0.95
    fairgain.train(seen, encoder=NAME, progress=False, **options).save("m")
    model, new = fairgain.NetworkModel.load("m"), reviews(["wonderful"], ["horrible"])
    np.testing.assert_allclose(
        model.encode(new[:5]), encoder.encode(list(new["text"][:5])), atol=1e-5
    )
    assert (model.predict(new) == np.where(new["liked"], "true", "false")).mean() > 0.9
    flipping = model.with_defense("flip40")
    alone = [flipping.predict(new[row : row + 1])[0] for row in range(20)]
    assert flipping.predict(pd.concat([new[:20], seen]))[:20].tolist() == alone
    with pytest.raises(fairgain.InputError, match="cannot load the encoder"):
        fairgain.run_audit(seen, encoder="./absent", **options | QUIET)


class OnMiniLM(nn.Module):
    def __init__(self, front):
        super().__init__()
        self.front, self.head = front.requires_grad_(False).eval(), nn.Linear(384, 2)

    def forward(self, rows):
        return self.head(self.front((2000 + 9 * rows).long()).last_hidden_state.mean(dim=1))


def test_a_network_object_may_hold_a_frozen_transformer(encoder, capsys):
    options = QUIET | {"label": "income", "sigma": 0.1, "progress": True, "batch_size": 32}
    result = fairgain.run_audit(make_table(), learner=OnMiniLM(encoder[0].auto_model), **options)
    assert "a frozen front, which is computed once." in capsys.readouterr().err
    assert result.results["auc"][0] > 0.7
    with pytest.raises(fairgain.InputError, match="pass its name to --encoder"):
        fairgain.run_audit(make_table(), learner=encoder, **options)
