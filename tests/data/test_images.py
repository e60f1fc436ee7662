import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import formats
import numpy as np
import pytest
from PIL import Image
from support import environment

from fairgain import InputError
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset
from fairgain.data.sources import load_dataset
from fairgain.progress import Progress


def load(path, **more):
    return load_dataset(DataConfig(source=str(path), **more))


def records(data):
    return sorted(zip(data.users, data.labels, map(bytes, data.features), strict=True))


def test_femnist_is_the_digits_by_writer_in_every_format():
    data = load(formats.write_femnist_leaf("leaf"))
    digits = [(w, c, p.tobytes()) for w, c, p in formats.make_characters() if c < 10]
    assert records(data) == sorted(digits)
    assert (data.features.shape, data.features.dtype) == ((240, 1, 28, 28), np.uint8)
    for invert in (False, True):
        other = load(formats.write_femnist_parquet("parquet", invert=invert))
        assert (other.digest, other.schema) == (data.digest, data.schema)


def test_leafs_intermediate_copies_are_read_once():
    formats.write_femnist_leaf("leaf", writers=3)
    shutil.copytree("leaf/train", "leaf/sampled_data")
    assert len(load("leaf")) == 36
    shutil.copy(next(Path("leaf/test").iterdir()), "leaf/test/again.json")
    assert load("leaf").notes == ("12 of the images repeat another of the same person",)


@pytest.mark.parametrize("label", [None, "Male"])
def test_celeba_is_the_same_in_every_format(label):
    name, size = label or "Smiling", {"people": 4, "images": 3}
    data = load(formats.write_celeba_original("original", **size), label=label)
    expected = []
    for _, person, flags, jpeg in formats.make_faces(**size):
        image = Image.open(io.BytesIO(jpeg)).resize((64, 64), Image.Resampling.BILINEAR)
        expected.append(
            (str(person), flags[name], b"".join(map(Image.Image.tobytes, image.split())))
        )
    assert (records(data), data.classes) == (sorted(expected), (f"not {name}", name))
    assert data.schema.mean == pytest.approx(data.features.mean(axis=(0, 2, 3)))
    assert data.schema.deviation == pytest.approx(data.features.std(axis=(0, 2, 3)))
    formats.write_celeba_leaf("leaf", **size)
    formats.write_celeba_parquet("parquet", **size)
    for source in ("leaf", "leaf/data/all_data/all_data.json", "parquet"):
        other = load(source, label=label)
        assert (other.digest, other.schema) == (data.digest, data.schema)


def test_celebas_official_folders_and_a_list_without_its_count():
    whole = load(formats.write_celeba_original("c/Anno", people=2))
    Path("c/Img").mkdir()
    Path("c/Anno/img_align_celeba").rename("c/Img/img_align_celeba")
    path = Path("c/Anno/list_attr_celeba.txt")
    path.write_text(path.read_text().partition("\n")[2])
    assert load("c").digest == whole.digest


def test_idx_and_npz_keep_their_rows():
    images, labels = formats.make_digits(600)
    parts = {"x_test": images[500:], "x_train": np.asfortranarray(images[:500])}
    np.savez("keras.npz", **parts, y_train=labels[:500, None], y_test=labels[500:] * 1.0)
    for source in (formats.write_idx("idx", 600), formats.write_npz("npz", 600), "keras.npz"):
        load(source).save(Path("saved"))
        data = Dataset.load(Path("saved"))
        assert np.array_equal(data.features, images[:, None])
        assert (data.labels.tolist(), data.classes) == (labels.tolist(), tuple("0123456789"))
        assert data.users.tolist() == [str(row) for row in range(600)]


def test_npz_in_colour_with_named_arrays():
    images = np.random.default_rng(0).integers(0, 256, (4, 5, 6, 3), np.uint8)
    np.savez("pets.npz", x=images, kind=["dog", "cat", "cat", "dog"], owner=[7, 7, 8, 9])
    data = load("pets.npz", label="kind", user="owner")
    assert np.array_equal(data.features[:, 2], images[..., 2])
    assert (data.labels.tolist(), data.users.tolist()) == ([1, 0, 0, 1], list("7789"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"labels": np.array([0, None])}, "'labels' is pickled"),
        ({"images": np.zeros((2, 4, 4))}, "float64, but images must be uint8"),
        ({"images": np.zeros((2, 16), np.uint8)}, r"the shape \(2, 16\)"),
        ({"labels": [0, 1, 1]}, "one value for each image"),
        ({"labels": [0, np.nan]}, "whole numbers"),
        ({"labels": [1, 1]}, "1 distinct value"),
    ],
)
def test_unusable_arrays_are_refused(arrays, message):
    np.savez("bad.npz", **{"images": np.zeros((2, 4, 4), np.uint8), "labels": [0, 1], **arrays})
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        load("bad.npz")


@pytest.mark.parametrize(
    "write",
    [
        lambda: formats.write_femnist_leaf("d", writers=2),
        lambda: formats.write_femnist_parquet("d", writers=2),
        lambda: formats.write_celeba_original("d", people=2, images=2),
        lambda: formats.write_celeba_parquet("d", people=2, images=2),
        lambda: formats.write_idx("d"),
        lambda: formats.write_npz("d"),
        lambda: formats.write_texas("d"),
    ],
)
def test_any_file_that_is_cut_short_is_named(write):
    write()
    for path in filter(Path.is_file, Path("d").rglob("*")):
        content = path.read_bytes()
        for size in (0, 3, len(content) // 2):
            path.write_bytes(content[:size])
            with pytest.raises(InputError, match=path.name):
                load("d")
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[255] * 784], [1], "pixels outside 0 to 1"),
        ([[1.0] * 783], [1], "not 784 numbers"),
        ([[1.0] * 784], [62], "the label 62"),
        ([[1.0] * 784], [1, 2], "1 x and 2 y"),
        ([[1.0] * 784], [10], "no usable image"),
    ],
)
def test_wrong_leaf_content_is_refused(x, y, message):
    content = {"users": ["w"], "num_samples": [1], "user_data": {"w": {"x": x, "y": y}}}
    Path("a.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        load("a.json")


def test_missing_parts_and_wrong_options_are_named():
    formats.write_celeba_original("all/original", people=2)
    formats.write_celeba_parquet("parquet", people=2)
    formats.write_idx("all/idx")
    Path("all/original/img_align_celeba/000005.jpg").unlink()
    next(Path("parquet").rglob("train-00001-*")).unlink()
    for source, options, message in [
        ("all/original", {}, "lacks 1 of the images, first 000005.jpg"),
        ("all/original", {"label": "smile"}, "did you mean 'Smiling'"),
        ("parquet", {}, "train-00001-of-00002.parquet is missing"),
        ("all/idx", {"user": "writer"}, "leave out the user 'writer'"),
        ("all", {}, "holds CelebA .* and IDX"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source, **options)


def test_progress_counts_the_images(capsys):
    source = formats.write_celeba_original("c", people=2)
    load_dataset(DataConfig(source=str(source)), Progress())
    assert "12/12" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can name a finished file.")
def test_a_kill_while_saving_leaves_no_copy():
    formats.write_idx("idx")
    Path("tmp").mkdir()
    script = """
import os, pathlib, numpy
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
numpy.save = lambda file, array, **_: (file.write(array), file.flush(), os.kill(os.getpid(), 9))
load_dataset(DataConfig(source="idx")).save(pathlib.Path("tmp"))
"""
    done = subprocess.run([sys.executable, "-c", script], env={**environment(), "TMPDIR": "tmp"})
    assert (done.returncode, list(Path("tmp").iterdir())) == (-9, [])
