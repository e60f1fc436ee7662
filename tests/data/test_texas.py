import zipfile
from pathlib import Path

import formats
import numpy as np
import pytest

from fairgain import InputError
from fairgain.data.config import DataConfig
from fairgain.data.schema import Numbers
from fairgain.data.sources import load_dataset

NAME = "PUDF_base1_1q2013_tab.txt"


def load(path, **more):
    return load_dataset(DataConfig(source=str(path), **more))


def load_stays(stays, **more):
    Path(NAME).write_bytes(formats.tab_file(stays))
    return load(NAME, **more)


def test_codes_are_categories_and_four_columns_are_numbers():
    stays, data = formats.make_stays(), load(formats.write_texas("texas"))
    assert data.users.tolist() == stays["RECORD_ID"].tolist()
    assert data.labels.tolist() == [float(each) > 50_000 for each in stays["TOTAL_CHARGES"]]
    numbers = [column.name for column in data.schema.columns if isinstance(column, Numbers)]
    assert numbers == ["PAT_AGE", "RISK_MORTALITY", "ILLNESS_SEVERITY", "LENGTH_OF_STAY"]
    assert data.features.shape == (400, 2 + 7 + 4 + 4 + 4 + 6 + 3 + 7 + 4)
    assert data.features[:, -4] == pytest.approx(stays["PAT_AGE"].astype(int).to_numpy() / 21)


def test_every_form_gives_the_same_features():
    data, stays = load(formats.write_texas("texas")), formats.make_stays()
    with zipfile.ZipFile("texas/PUDF_2Q2013_tab.zip") as archive:
        archive.extractall("texas")
    resaved = stays.replace("`", "*")
    resaved.loc[::2, "PAT_STATUS"] = resaved["PAT_STATUS"].replace({"01": "1.0", "03": "3"})
    for other in (load("texas"), load(formats.write_texas_extract("csv")), load_stays(resaved)):
        assert np.array_equal(other.features, data.features)
        assert np.array_equal(other.labels, data.labels)


def test_wide_age_bands_are_not_older_and_stays_need_charges():
    stays = formats.make_stays(8)
    stays["PAT_AGE"] = ["00", "21", "22", "23", "24", "25", "26", "05"]
    stays["TOTAL_CHARGES"] = ["50000.00", "50000.01", *"12345`"]
    data = load_stays(stays)
    assert data.features[:, -4] * 21 == pytest.approx([0, 21, 3, 9, 13, 16, 19])
    assert data.labels.tolist() == [0, 1, 0, 0, 0, 0, 0]
    assert [note[:14] for note in data.notes] == ["1 of the stays", "5 of the stays"]


def test_record_ids_that_a_spreadsheet_rounded_do_not_merge_people():
    data = load_stays(formats.make_stays().assign(RECORD_ID="1.2013E+11"))
    assert len(set(data.users)) == 400


def test_another_label_leaves_the_charges_out():
    data = load_stays(formats.make_stays(), label="ETHNICITY")
    assert (data.classes, len(data.schema.columns)) == (("1", "2"), 11)


def test_bad_values_and_absent_columns_are_named():
    stays = formats.make_stays()
    with pytest.raises(InputError, match=f"{NAME}: column 'RACE' not found"):
        load_stays(stays.drop(columns="RACE"))
    stays.loc[6, "TOTAL_CHARGES"] = "61.000,50"
    with pytest.raises(InputError, match=f"{NAME}: TOTAL_CHARGES is '61.000,50' in data row 7"):
        load_stays(stays)


def test_a_value_that_is_no_code_does_not_become_a_category():
    stays = formats.make_stays()
    stays.loc[3, "RACE"] = ""
    expected = load_stays(stays)
    stays.loc[3, "RACE"] = "White"
    data = load_stays(stays)
    assert data.digest == expected.digest
    assert "RACE is no code in 1 of the rows" in data.notes[0]
    assert "data row 4;" in data.notes[0]
    assert "white" not in data.notes[0].lower()


def test_a_column_of_codes_may_be_given_another_kind():
    assert load_stays(formats.make_stays(), text="PAT_STATE").roles["PAT_STATE"] == "text"
