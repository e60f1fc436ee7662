"""Small, seeded data sets in the real formats. Each has a signal that a model can learn.

The writers of one data set, given the same sizes and seed, write the same records.
"""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

ATTRIBUTES = """5_o_Clock_Shadow Arched_Eyebrows Attractive Bags_Under_Eyes Bald Bangs Big_Lips
Big_Nose Black_Hair Blond_Hair Blurry Brown_Hair Bushy_Eyebrows Chubby Double_Chin Eyeglasses Goatee
Gray_Hair Heavy_Makeup High_Cheekbones Male Mouth_Slightly_Open Mustache Narrow_Eyes No_Beard
Oval_Face Pale_Skin Pointy_Nose Receding_Hairline Rosy_Cheeks Sideburns Smiling Straight_Hair
Wavy_Hair Wearing_Earrings Wearing_Hat Wearing_Lipstick Wearing_Necklace Wearing_Necktie Young"""


def make_characters(writers=20, images=12, seed=0):
    """(writer, character, pixels): `images` digits and 2 letters each. A bar's row is the digit."""
    rng, rows = np.random.default_rng(seed), []
    for writer in range(writers):
        for character in [*(np.arange(images) + writer) % 10, 10, 61]:
            pixels = np.full((28, 28), 255, np.uint8)
            top, left = 4 + 2 * (character % 10), rng.integers(2, 8)
            pixels[top : top + 2, left : left + 18] = rng.integers(0, 90, (2, 18))
            rows.append((f"f{writer:04}_{writer % 50:02}", int(character), pixels))
    return rows


def write_femnist_leaf(folder, writers=20, images=12, seed=0):
    """As LEAF's split by sample leaves it: every writer is in both train and test."""
    rows = [
        (w, (p.ravel() / 255).tolist(), c) for w, c, p in make_characters(writers, images, seed)
    ]
    test = rows[::3]
    del rows[::3]
    for part, own in (("train", rows), ("test", test)):
        _write_leaf(Path(folder, part, f"all_data_0_niid_05_keep_0_{part}_9.json"), own)
    return Path(folder)


def write_femnist_parquet(folder, writers=20, images=12, seed=0, invert=False):
    rows = [
        {"image": _cell(~p if invert else p), "writer_id": w, "hsf_id": 0, "character": c}
        for w, c, p in make_characters(writers, images, seed)
    ]
    pd.DataFrame(rows).to_parquet(_new(folder, "data/train-00000-of-00001.parquet"))
    return Path(folder)


def make_faces(people=20, images=6, seed=0):
    """(file name, person, attributes, JPEG). A smile is a white patch in the lower half."""
    rng, rows = np.random.default_rng(seed), []
    for number, person in enumerate(rng.permutation(np.arange(people).repeat(images)), 1):
        flags = dict(zip(ATTRIBUTES.split(), (rng.random(40) < 0.5).tolist(), strict=True))
        pixels = rng.integers(0, (200, 120, 60), (22, 18, 3), np.uint8).repeat(10, 0).repeat(10, 1)
        if flags["Smiling"]:
            pixels[130:190, 40:140] = 255
        jpeg = _encode(pixels[:218, :178], "JPEG")
        rows.append((f"{number:06}.jpg", int(person) + 1, flags, jpeg))
    return rows


def write_celeba_original(folder, people=20, images=6, seed=0):
    faces = make_faces(people, images, seed)
    lines = [str(len(faces)), " ".join(ATTRIBUTES.split()) + " "]
    for name, _, flags, jpeg in faces:
        _new(folder, f"img_align_celeba/{name}").write_bytes(jpeg)
        lines.append(" ".join([name, *(" 1" if flag else "-1" for flag in flags.values())]))
    _new(folder, "list_attr_celeba.txt").write_text("\n".join(lines) + "\n", newline="\r\n")
    _new(folder, "identity_CelebA.txt").write_text("".join(f"{n} {p}\n" for n, p, _, _ in faces))
    return Path(folder)


def write_celeba_leaf(folder, people=20, images=6, seed=0):
    write_celeba_original(Path(folder, "data/raw"), people, images, seed)
    rows = [(str(p), n, float(f["Smiling"])) for n, p, f, _ in make_faces(people, images, seed)]
    _write_leaf(Path(folder, "data/all_data/all_data.json"), rows)
    return Path(folder)


def write_celeba_parquet(folder, people=20, images=6, seed=0):
    frame = pd.DataFrame(
        {"image": _cell(np.asarray(Image.open(io.BytesIO(jpeg)))), "celeb_id": person, **flags}
        for _, person, flags, jpeg in make_faces(people, images, seed)
    )
    names = ("train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001")
    for start, name in enumerate(names):
        path = _new(folder, f"img_align+identity+attr/{name}.parquet")
        frame[start::3].to_parquet(path, index=False)
    return Path(folder)


def make_stays(rows=400, seed=0):
    """As text, with gaps. Charges grow with the length of stay and the severity."""
    rng = np.random.default_rng(seed)
    days, severity = rng.geometric(0.2, rows), rng.integers(1, 5, rows)
    charges = 5000 * days * (1 + severity / 2) * rng.lognormal(0, 0.3, rows)
    columns = {
        "RECORD_ID": 120130000000 + np.arange(rows),
        "DISCHARGE": np.where(np.arange(rows) < rows // 2, "2013Q1", "2013Q2"),
        "PROVIDER_NAME": rng.choice(["Clínica del Sur", '"Mercy Hospital'], rows),
        "TYPE_OF_ADMISSION": rng.choice([*"123459`"], rows),
        "PAT_STATE": rng.choice(["TX", "TX", "LA", "ZZ", ""], rows),
        "PAT_STATUS": rng.choice(["01", "01", "03", "20", "`"], rows),
        "SEX_CODE": rng.choice([*"MFU", ""], rows),
        "RACE": rng.choice([*"12345`"], rows),
        "ETHNICITY": rng.choice(["1", "2", ""], rows),
        "ADMIT_WEEKDAY": rng.integers(1, 8, rows),
        "LENGTH_OF_STAY": [f"{day:04}" for day in days],
        "PAT_AGE": [f"{band:02}" for band in rng.integers(0, 22, rows)],
        "TOTAL_CHARGES": [f"{dollars:.2f}" for dollars in charges],
        "TOTAL_NON_COV_CHARGES": "0.00",
        "TOTAL_CHARGES_ACCOMM": [f"{dollars / 3:.2f}" for dollars in charges],
        "RISK_MORTALITY": rng.integers(0, 5, rows),
        "ILLNESS_SEVERITY": severity,
    }
    return pd.DataFrame(columns).astype(str)


def tab_file(stays):
    """The header ends in an empty field that the rows lack."""
    lines = ["\t".join(stays.columns) + "\t", *map("\t".join, stays.to_numpy().tolist())]
    return "".join(f"{line}\r\n" for line in lines).encode("latin-1")


def write_texas(folder, rows=400, seed=0):
    """Two quarters: one plain, and one in its zip beside a file that is not needed."""
    stays = make_stays(rows, seed)
    _new(folder, "PUDF_base1_1q2013_tab.txt").write_bytes(tab_file(stays[: rows // 2]))
    with zipfile.ZipFile(_new(folder, "PUDF_2Q2013_tab.zip"), "w") as archive:
        for name, part in (("base1", stays[rows // 2 :]), ("base2", stays[["RECORD_ID"]])):
            member = zipfile.ZipInfo(f"PUDF_{name}_2q2013_tab.txt")
            archive.writestr(member, tab_file(part), zipfile.ZIP_DEFLATED)
    return Path(folder)


def write_texas_extract(folder, rows=400, seed=0):
    stays = make_stays(rows, seed).drop(columns=["RECORD_ID", "PROVIDER_NAME"])
    stays["PAT_STATUS"] = stays["PAT_STATUS"].str.lstrip("0")
    for name in ("NON_COV_CHARGES_ACCOMM", "CHARGES_ANCIL", "NON_COV_CHARGES_ANCIL"):
        stays[f"TOTAL_{name}"] = "0.0"
    stays.replace(["", "`"], "INVALID").to_csv(_new(folder, "texas.csv"), index=False)
    return Path(folder, "texas.csv")


def make_digits(rows=60, seed=0):
    _, labels, pixels = zip(*make_characters(1, rows, seed)[:rows], strict=True)
    return np.stack(pixels), np.array(labels, np.uint8)


def write_idx(folder, rows=60, seed=0):
    """The training files are gzip and the test files plain."""
    for kind, array in zip(("images-idx3", "labels-idx1"), make_digits(rows, seed), strict=True):
        train, test = (
            bytes([0, 0, 8, part.ndim]) + np.array(part.shape, ">u4").tobytes() + part.tobytes()
            for part in np.split(array, [rows * 5 // 6])
        )
        _new(folder, f"train-{kind}-ubyte.gz").write_bytes(gzip.compress(train, mtime=0))
        _new(folder, f"t10k-{kind}-ubyte").write_bytes(test)
    return Path(folder)


def write_npz(folder, rows=60, seed=0):
    images, labels = make_digits(rows, seed)
    np.savez_compressed(_new(folder, "digits.npz"), images=images, labels=labels)
    return Path(folder, "digits.npz")


def _write_leaf(path, rows):
    people = {}
    for user, x, y in rows:
        people.setdefault(user, {"x": [], "y": []})["x"].append(x)
        people[user]["y"].append(y)
    counts = [len(each["y"]) for each in people.values()]
    content = {"users": list(people), "num_samples": counts, "user_data": people}
    _new(path.parent, path.name).write_text(json.dumps(content))


def _cell(pixels):
    return {"bytes": _encode(pixels, "PNG"), "path": None}


def _encode(pixels, form):
    Image.fromarray(pixels).save(content := io.BytesIO(), form)
    return content.getvalue()


def _new(folder, name):
    (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
    return path
