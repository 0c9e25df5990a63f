"""Labels from tables as people save them, and from the names of files."""

import os
import unicodedata
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import neurosim
from neurosim import InputError, load_stimuli

CLEAN = "file,identity,pose\nset/é0.png,010,-15\nset/é1.png,Zoë,7.5\nset/é2.png,010,30\n"


def save(folder, *names):
    """Each picture is one pixel, whose level is its place among the names."""
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (1, 1), index).save(folder / name)
    return folder


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path, "set/é0.png", "set/é1.png", "set/é2.png")


def loaded(folder, table, name="labels.csv", **settings):
    (folder / name).write_bytes(table.encode() if isinstance(table, str) else table)
    return load_stimuli(folder, settings)


def assert_clean(stimuli):
    assert_array_equal(stimuli.images.ravel(), [0, 1, 2])
    assert stimuli.labels.keys() == {"file", "identity", "pose"}
    assert stimuli.labels["identity"].tolist() == ["010", "Zoë", "010"]
    assert stimuli.labels["pose"].tolist() == [-15, 7.5, 30]


TABLES = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows": CLEAN.replace("30", "30°").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("7.5", "7,5"),
    "quoted decimal comma": CLEAN.replace("7.5", '"7,5"'),
    "title and gaps": "Faces, 2026\n\n" + CLEAN.replace("\n", "\n,,\n"),
    "header": CLEAN.replace("file,identity,pose", " File Name , IDENTITY,Pose\xa0,"),
    "degrees": CLEAN.replace("-15", "−15°").replace("30", "+30 Deg"),
    "typed": CLEAN.replace("-15", "– 15 º").replace("30", "３０."),
    "padded": CLEAN.replace("-15", "-015").replace("30", "030"),
    "backslashes": CLEAN.replace("set/", ".\\set\\"),
    "letter case": CLEAN.replace("set/é", "SET/É").replace(".png", ".PNG"),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(folder, form):
    assert_clean(loaded(folder, TABLES[form]))


@pytest.mark.parametrize("name", ["Labels.CSV", "labels.tsv", "labels.csv.txt", "labels.txt"])
def test_a_tables_name(folder, name):
    (folder / "labels.xlsx").write_bytes(b"")
    assert_clean(loaded(folder, CLEAN, name))
    assert_clean(load_stimuli(folder / name))


def test_names_from_macos(tmp_path):
    save(tmp_path, *(f"set/e\u0301{index}.png" for index in range(3)))
    assert load_stimuli(tmp_path).labels["file"][0] == "set/é0.png"
    assert_clean(loaded(tmp_path, CLEAN))


def test_a_name_in_an_old_encoding_can_be_saved(tmp_path):
    try:
        save(tmp_path, os.fsdecode(b"Zo\xeb/1.png"))
    except (OSError, UnicodeError):
        pytest.skip("this file system has Unicode names only")
    assert load_stimuli(tmp_path).labels["identity"].tolist() == ["Zo\ufffd"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("é1", "é9", 'labels.csv:3: "set/é9.png" does not exist'),
        ("é1.png", "é1.jpg", 'Did you mean "é1.png"'),
        ("é1", "é" * 300, "does not exist"),
        ("set/é1", "C:\\faces\\set\\é1", "from the table's own folder"),
        ("é1", "é0", "labels.csv:3: .* is listed twice, first on line 2"),
        ("set/é1", "set/../set/É0", "is listed twice"),
        ("file,", "picture,", 'column called "file".*columns: {file:'),
        ("pose", "Identity", 'two columns called "identity"'),
        ("7.5", "7,5", "labels.csv:3: this row has more cells"),
        ("7.5", '"1,234"', "labels.csv:3: .*decimal or in thousands"),
        ("7.5\nset/é2.png,010,30", '"7,5"\nset/é2.png,010,1.234', "labels.csv:4: .*in thousands"),
        ("set/é1.png", "", "no file"),
        ("Zoë", '"Zoë', "labels.csv:3: a quote opens"),
    ],
    ids=lambda text: text[:20],
)
def test_faulty_tables(folder, old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        loaded(folder, CLEAN.replace(old, new))


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
def test_an_encoding_that_cannot_be_told_from_windows(folder, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        loaded(folder, CLEAN.encode(encoding))


@pytest.mark.parametrize("name", ["labels.xlsx", "labels.csv"])
def test_a_workbook_is_not_passed_over(folder, name):
    with zipfile.ZipFile(folder / name, "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    for path in (folder, folder / name):
        with pytest.raises(InputError, match=f"{name} is a workbook"):
            load_stimuli(path)


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["010", "11"]])
def test_identities_that_only_look_like_numbers(folder, cells):
    table = "file,identity\nset/é0.png,{}\nset/é1.png,{}".format(*cells)
    assert loaded(folder, table).labels["identity"].tolist() == cells


def test_values_that_differ_only_in_letter_case_are_noted(folder, run):
    loaded(folder, CLEAN.replace("010,30", "ZOË,30"))
    look = {"look": {"steps": 1, "record": ["retina.rate"]}}
    results = run({"model": {"layers": {"retina": {"kind": "input"}}}, "phases": look}, folder)
    assert list(results.notes) == ['"Zoë" and "ZOË" count as two values of identity.']


OTHER_NAMES = CLEAN.replace("file,identity,pose", "Picture,Subject ID,Yaw (°)")
COLUMNS = {"file": "picture", "identity": "Subject ID", "pose": "Yaw (°)"}


def test_columns_with_other_names(folder):
    assert_clean(loaded(folder, OTHER_NAMES, columns=COLUMNS))
    swapped = CLEAN.replace("identity,pose", "pose,identity")
    assert_clean(loaded(folder, swapped, columns={"identity": "pose", "pose": "identity"}))
    both = loaded(folder, CLEAN, columns={"identity": "pose"}).labels
    assert both["identity"].tolist() == [-15, 7.5, 30]


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        (COLUMNS | {"pose": "yaw"}, r'has no "yaw". Did you mean "yaw_\(°\)"'),
        ({"file": "picture", "subject id": "who"}, "The label comes first"),
        ({"file": "photo"}, 'column called "photo"'),
    ],
)
def test_faulty_columns(folder, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        loaded(folder, OTHER_NAMES, columns=columns)


def test_a_setting_that_cannot_apply_is_refused(folder):
    with pytest.raises(InputError, match=r'"columns" is for a labels\.csv'):
        load_stimuli(folder, {"columns": COLUMNS})


def test_columns_and_a_pattern_in_an_experiment_whose_data_is_replaced(folder, write):
    loaded(folder, OTHER_NAMES, columns=COLUMNS)
    np.save(folder / "other.npy", [[0]])
    experiment = write("""
        model: {layers: {retina: {kind: input}}}
        data:
          path: other.npy
          columns: {file: Picture, pose: Yaw (°)}
          pattern: "é{take}.png"
          filter: {pose: [7.5, 30], take: [0, 2]}
        phases: {look: {steps: 1, record: [retina.rate]}}
    """)
    assert neurosim.run(experiment, folder)["look/retina.rate"].values.ravel().tolist() == [2]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{identity}_{pose}.png", "010_-15.png 010_+30.BMP Zoe\u0308_7.5.png"),
        ("{Identity}_{pose:number}", "010_-15.png 010_030.png Zoë_7,5°.png"),
        (
            "img-*-{identity} at{pose}.*",
            "IMG-1-010 at-15.png|img-22-010 at30.png|img--Zoë at7.5.png",
        ),
        ("{pose}.png", "010/-15.png 010/30.png Zoë/7.5.png"),
        ("{pose}\\{identity}", "-15/010.png 30/010.png 7.5/Zoë.png"),
        ("{identity}/*/{pose}", "010/a/-15.png 010/b/30.png Zoë/a/7.5.png"),
    ],
)
def test_labels_from_names(tmp_path, pattern, names):
    first, third, second = names.split("|" if "|" in names else " ")
    stimuli = load_stimuli(save(tmp_path, first, second, third), {"pattern": pattern})
    assert_clean(stimuli.take(np.argsort(stimuli.images.ravel())))


def test_a_name_with_two_readings_is_not_guessed(tmp_path):
    save(tmp_path, "anna_lee_015.png")
    with pytest.raises(InputError, match='identity could be "anna" or "anna_lee"'):
        load_stimuli(tmp_path, {"pattern": "{identity}_{pose}"})
    labels = load_stimuli(tmp_path, {"pattern": "{identity}_{pose:number}"}).labels
    assert (labels["identity"].tolist(), labels["pose"].tolist()) == (["anna_lee"], [15])


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        ("{identity}_{pose}.png", '"a+.png" does not fit'),
        ("{identity}_{pose", 'has a "{"'),
        ("{pose:d}", "{label:number}"),
        ("(?P<identity>.*)", "needs a label in braces"),
        ("{pose}_{pose}", "must differ"),
        # A regular expression would take years over this one.
        ("*a" * 19 + "{pose}b", "does not fit"),
    ],
)
def test_faulty_patterns(tmp_path, pattern, complaint):
    with pytest.raises(InputError, match=complaint):
        load_stimuli(save(tmp_path, "a" * 100 + ".png"), {"pattern": pattern})
