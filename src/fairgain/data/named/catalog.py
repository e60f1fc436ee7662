"""The data sets that have a name: where each lies, and where it comes from."""

from dataclasses import dataclass
from pathlib import Path

from fairgain.data.reading import list_files

_HERE = Path(__file__).parents[1]
PRIVATE = Path("private")
# The project's folders, then the copy in an installed wheel, then that of an editable install.
_FOLDERS = (PRIVATE, Path("data"), _HERE / "bundled", _HERE.parents[2] / "data")


@dataclass(frozen=True)
class Download:
    address: str
    sha256: str


@dataclass(frozen=True)
class Entry:
    about: str
    origin: str
    """What to get, and from where."""
    download: Download | None = None
    table: str = ""
    """The file in its folder, if it is a plain table."""


CATALOG = {
    "adult": Entry(
        "census incomes",
        "adult.data and adult.test from https://archive.ics.uci.edu/static/public/2/adult.zip",
    ),
    "counties": Entry(
        "US county populations",
        "counties.csv from data/counties in fairgain's source",
        table="counties.csv",
    ),
    "femnist": Entry(
        "handwritten digits by writer",
        "the JSON files that https://github.com/TalwalkarLab/leaf builds",
        Download(
            "https://huggingface.co/datasets/flwrlabs/femnist/resolve/main/"
            "data/train-00000-of-00001.parquet",
            "cdb389c8d41d5facab79a4a8d452724c30d9c629a1c1e0b1e9ae9de2c633522b",
        ),
    ),
    "celeba": Entry(
        "faces by person",
        "identity_CelebA.txt, list_attr_celeba.txt and the unpacked img_align_celeba from "
        "http://mmlab.ie.cuhk.edu.hk/projects/CelebA.html, or the Parquet files of "
        "https://huggingface.co/datasets/flwrlabs/celeba (CelebA's own terms apply to both)",
    ),
    "texas": Entry(
        "hospital stays",
        "the tab-delimited zip of each quarter, after accepting the data use agreement, from "
        "https://www.dshs.texas.gov/center-health-statistics/"
        "texas-health-care-information-collection/download-and-purchase-data/"
        "texas-inpatient-public-use-data-file-pudf/"
        "public-use-data-File-pudf-inpatient-free-download",
    ),
}


def folder_of(name: str) -> Path | None:
    """Where a named data set lies; None if it is missing."""
    folders = (folder / name for folder in _FOLDERS)
    return next((folder for folder in folders if folder.exists() and list_files(folder)), None)


def how_to_get(name: str) -> str:
    entry = CATALOG[name]
    ways = [f"put into {PRIVATE / name}/ {entry.origin}"]
    if entry.download:
        ways.insert(0, f"run `fairgain data {name}` to download it")
    if (PRIVATE / f"{name}.dvc").exists():
        ways.insert(0, f"run `dvc pull {PRIVATE / name}.dvc` to restore it")
    return ", or ".join(ways)
