"""From pictures to a census, a model and its answers, with a tiny random encoder."""

import io
import json
import re
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import call

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
from fairgain.data.tables import picture_encoder
from fairgain.errors import InputError
from fairgain.release.served import _load_pyfunc

QUIET = {"progress": False, "track": False, "accountant": "rdp"}
SMALL = {"models": 4, "confirm": 0, "workers": 1, **QUIET}
COLOURS = {"red": (200, 30, 30), "blue": (30, 30, 200)}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A classifier, whose files lack the pooler as those of google/vit-base-patch16-224 do."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=16, patch_size=8, num_hidden_layers=1, initializer_range=0.3, **sizes
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.ViTForImageClassification(config).save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return str(folder)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir()
        for number in range(40):
            pixels = colour + rng.integers(-25, 25, size=(12, 12, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"secret{number}.png")
    return folder


@pytest.fixture(scope="module")
def probe(photos, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe") / "model"
    fairgain.train(photos, encoder=encoder, sigma=0.3, rows=80, out=folder, **QUIET)
    return folder


def shown(folder):
    page = Path(folder, "report.html").read_text(encoding="utf-8")
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)" alt="[^"]* of ([^"]+)"', page)
    return [(user, Image.open(io.BytesIO(b64decode(content)))) for content, user in found]


def test_a_vector_depends_on_its_own_picture_alone(photos, encoder):
    whole = load_dataset(DataConfig(source=str(photos), encoder=encoder))
    picture_encoder._load.cache_clear()
    Path("two.csv").write_text(f"f,y\n{photos / whole.users[70]},a\n{photos / whole.users[3]},b\n")
    two = load_dataset(DataConfig(source="two.csv", picture="f", label="y", encoder=encoder))
    assert np.array_equal(two.features, whole.features[[70, 3]])


def test_the_model_states_its_encoder_and_holds_no_name_of_a_picture(probe, photos, encoder):
    model = fairgain.NetworkModel.load(probe)
    assert [tuple(each.shape) for each in model.network.parameters()] == [(2, 16), (2,)]
    assert "to choose the classes" in model.epsilon_scope
    assert f"the training of the encoder {encoder}" in model.epsilon_scope.split("Not covered")[1]
    for path in filter(Path.is_file, probe.rglob("*")):
        assert not re.search(rb"secret\d|" + re.escape(bytes(photos)), path.read_bytes()), path


def test_predict_names_each_picture(probe, photos, monkeypatch):
    Path("list.csv").write_text(f"file\n{photos}/red/secret1.png\n{photos}/blue/secret1.png\n")
    for data, first, colours in (
        (photos, "blue/secret0.png", ["blue"] * 40 + ["red"] * 40),
        (photos / "red", "secret0.png", ["red"] * 40),
        (photos / "red/secret3.png", "secret3.png", ["red"]),
        ("list.csv --picture file", f"{photos}/red/secret1.png", ["red", "blue"]),
    ):
        assert not call(f"predict {probe} {data} --out answers.csv", monkeypatch)
        answers = pd.read_csv("answers.csv")
        assert (answers["picture"][0], answers["prediction"].tolist()) == (first, colours)
    assert call(f"predict {probe} list.csv --out answers.csv", monkeypatch) == 2
    model = fairgain.NetworkModel.load(probe)
    assert model.predict(photos)["red/secret7.png"] == "red"
    assert model.predict_proba([photos / "blue/secret7.png"])["blue"].item() > 0.5


def test_the_served_model_takes_a_files_content_and_no_path(probe, photos):
    served, file = _load_pyfunc(str(probe)), photos / "red/secret0.png"
    request = pd.DataFrame({"picture": [b64encode(file.read_bytes()).decode()]})
    assert served.predict(request)["prediction"].tolist() == ["red"]
    with pytest.raises(InputError, match="base64"):
        served.predict(pd.DataFrame({"picture": [str(file)]}))


def test_only_show_values_puts_the_most_exposed_on_the_page(photos, encoder):
    result = fairgain.run_census(photos, encoder=encoder, out="c", show_values=True, **SMALL)
    entries = result.summary["results"]
    assert [each["learner"] for each in entries] == ["probe-ordinary", "probe", "probe"]
    assert entries[0]["epsilon_upper"] is None
    assert encoder in entries[1]["epsilon_scope"]
    assert [user for user, _ in shown("c")[:24]] == result.people["user"][:24].tolist()
    for user, image in shown("c"):
        assert image.getpixel((6, 6)) == pytest.approx(COLOURS[user.split("/")[0]], abs=45)
    fairgain.run_census(photos, encoder=encoder, out="c", **SMALL)
    assert not shown("c")


def test_arrays_of_images_are_shown_too_and_their_model_takes_pictures():
    images = np.arange(60, dtype=np.uint8).repeat(16).reshape(60, 4, 4) * 4
    np.savez("grey.npz", images=images, labels=np.arange(60) // 30)
    options = {"learner": "probe", "sigma": 2, "epochs": 2, "learning_rate": 0.01}
    fairgain.run_census("grey.npz", out="c", show_values=True, **options, **SMALL)
    assert len(shown("c")) == 24
    for user, image in shown("c"):
        assert image.getpixel((0, 0)) == pytest.approx(4 * int(user), abs=2)
    model = fairgain.train("grey.npz", public_values=True, measure=0, rows=60, **options, **QUIET)
    Image.new("RGB", (50, 30), (200, 200, 200)).save("light.png")
    assert np.allclose(model.predict_proba("light.png"), model.predict_proba(images[50:51]))
