"""Pictures as people save them, in a folder or behind a table's paths."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairgain.data.config import DataConfig
from fairgain.data.images.pictures import open_picture
from fairgain.data.sources import load_dataset
from fairgain.errors import InputError


def save(path, colour="red", size=(20, 10)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)


def load(source, **options):
    return load_dataset(DataConfig.parse({"source": source, **options}))


@pytest.mark.parametrize(
    ("image", "name", "colour"),
    [
        (Image.new("L", (8, 8), 100), "grey.jpg", (100, 100, 100)),
        (Image.new("1", (8, 8), 1), "bits.bmp", (255, 255, 255)),
        (Image.new("RGB", (8, 8), (0, 90, 200)).quantize(), "palette.gif", (0, 90, 200)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "clear.png", (255, 255, 255)),
        (Image.new("LA", (8, 8), (0, 128)), "half.png", (127, 127, 127)),
        (Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "print.jpg", (0, 255, 255)),
        (Image.new("I;16", (8, 8), 100 * 257), "deep.png", (100, 100, 100)),
        (Image.new("I;16", (8, 8), 100 * 257), "deep.tif", (100, 100, 100)),
        (Image.new("I", (8, 8), 100 * 257), "deep.pgm", (100, 100, 100)),
    ],
)
def test_each_mode_has_the_colour_that_a_viewer_shows(image, name, colour):
    image.save(name)
    assert open_picture(Path(name)).getpixel((4, 4)) == pytest.approx(colour, abs=2)


def test_a_photograph_is_turned_as_its_exif_says():
    image, exif = Image.new("RGB", (40, 20), "black"), Image.Exif()
    image.paste("white", (0, 0, 20, 20))
    exif[0x0112] = 6  # A quarter turn clockwise, which brings the left half to the top.
    image.save("phone.jpg", exif=exif)
    upright = open_picture(Path("phone.jpg"))
    assert upright.size == (20, 40)
    assert upright.getpixel((10, 5))[0] > 250 > 5 > upright.getpixel((10, 35))[0]


def test_a_folder_has_a_class_for_each_subfolder_and_skips_the_rest():
    save("pets/NA/2024/trip/a  b.JPG", size=(300, 700))
    save("pets/dog/b.png", "blue")
    save("pets/cover.png")
    Path("pets/__MACOSX/dog").mkdir(parents=True)
    for name in (".DS_Store", "dog/Thumbs.db", "dog/._b.png", "__MACOSX/dog/b.png", "dog/a.txt"):
        Path("pets", name).write_text("no picture")
    dataset = load("pets")
    assert dataset.users.tolist() == ["NA/2024/trip/a  b.JPG", "dog/b.png"]
    assert [dataset.classes[each] for each in dataset.labels] == ["NA", "dog"]
    assert dataset.features.shape == (2, 3, 32, 32)
    assert dataset.features[1, :, 0, 0].tolist() == [0, 0, 255]
    assert [note.partition(" are")[0] for note in dataset.notes] == ["1 file(s)", "1 picture(s)"]
    assert (dataset.picture_files, dataset.values) == ((), {})


def test_a_tables_paths_start_from_its_folder_and_its_other_columns_are_no_features():
    save("study/img/a.png")
    save("study/img/b.png", "blue")
    rows = {
        "File": ["img/a.png", "img\\b.png"],
        "y": ["x", "z"],
        "who": ["Ann", "Bo"],
        "age": [3, 9],
    }
    pd.DataFrame(rows).to_csv("study/list.csv", index=False)
    assert load("study/list.csv", picture="file", label="y").users[1] == "img/b.png"
    dataset = load("study/list.csv", picture="file", label="y", user="who", group="age")
    assert dataset.features[:, :, 0, 0].tolist() == [[255, 0, 0], [0, 0, 255]]
    assert (dataset.users.tolist(), dataset.groups["age"].tolist()) == (["Ann", "Bo"], ["3", "9"])
    assert dataset.roles == {"File": "picture", "y": "label", "who": "user", "age": "ignored"}


def test_an_accent_in_a_path_may_be_spelled_either_way():
    save("caf\u00e9.png")
    save("Zoe\u0308.png", "blue")
    pd.DataFrame({"file": ["cafe\u0301.png", "Zo\u00eb.png"], "y": [0, 1]}).to_csv("list.csv")
    dataset = load("list.csv", picture="file", label="y")
    assert dataset.features[:, :, 0, 0].tolist() == [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.png", "gone.png as a picture: No such file"),
        ("cut.png", "cut.png as a picture: .*truncated"),
        ("text.png", "text.png as a picture: it is damaged"),
        ("", "names no picture in data row 2"),
    ],
)
def test_a_bad_picture_is_named(path, message):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(30, 30), dtype="u1")).save("a.png")
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:400])
    Path("text.png").write_text("<html>")
    Path("list.csv").write_text(f"file,y\na.png,0\n{path},1\n")
    with pytest.raises(InputError, match=message):
        load("list.csv", picture="file", label="y")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["a.png", "b.png"], {}, "have no classes"),
        (["all/cat/a.png", "all/dog/b.png"], {}, "are in all, which makes one class"),
        (["train/cat/a.png", "test/cat/b.png"], {}, "test and train, which look like parts"),
        (["cat/a.png", "dog/b.png"], {"user": "owner"}, "leave out the option 'user'"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(files, options, message):
    for name in files:
        save(Path("pets", name))
    with pytest.raises(InputError, match=message):
        load("pets", **options)
