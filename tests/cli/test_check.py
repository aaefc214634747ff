from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.project import Project

SHEET = "out/check/answers.csv"


@pytest.fixture
def results(chromaseg, fields):
    """Masks of the three photos, of which a hand has wiped half a plant."""
    assert chromaseg("train photos -l strokes --name 2=Plant -o m.chromaseg").code == 0
    assert chromaseg("segment m.chromaseg photos -o out").code == 0
    mask = np.array(cs.read_labels("out/a.tif"))
    mask[:18] = 1
    tifffile.imwrite("out/a.tif", mask)


def fill_in(separator=","):
    """Answer as a user would, from the pictures alone."""
    sheet = pd.read_csv(SHEET)
    centres = [Image.open(f"out/check/{name}").getpixel((200, 200)) for name in sheet["picture"]]
    sheet["answer"] = ["plant" if green > red else "1" for red, green, _ in centres]
    sheet.loc[3, "answer"] = "?"
    sheet[::-1].to_csv(SHEET, index=False, sep=separator, encoding="utf-8-sig")


def test_pictures_go_out_and_answers_come_back(chromaseg, results):
    assert "2 for Plant" in chromaseg("check out --spots 40").out
    fill_in()
    assert chromaseg("check out --spots 80").code == 0
    assert pd.read_csv(SHEET)["answer"].notna().tolist() == [True] * 40 + [False] * 40
    fill_in(";")
    code, out, _ = chromaseg("check out")
    row = pd.read_csv("out/check.csv").set_index("name").loc["Plant"]
    assert (code, row["answers"], row["cannot_tell"]) == (0, 79, 1)
    assert row["mask_share"] == pytest.approx(1500 / 16200, rel=0.03)
    assert row["share_low"] < 1800 / 16200 < row["share_high"]
    assert "Plant covers" in out
    assert "Plant covers" in Path("out/report.html").read_text("utf-8")

    tifffile.imwrite("out/b.tif", np.ones((60, 90), np.uint8))
    assert "--afresh" in chromaseg("check out").err
    assert "Plant covers" not in Path("out/report.html").read_text("utf-8")
    assert chromaseg("check out --afresh --spots 5").code == 0
    assert pd.read_csv("out/check.backup1/answers.csv", sep=";")["answer"].notna().all()


def test_a_bad_sheet_is_named_with_its_fault(chromaseg, results):
    chromaseg("check out --spots 5")
    sheet = pd.read_csv(SHEET)
    for table, fault in ((sheet.assign(answer="weed"), "'weed'"), (sheet[1:], "delete none")):
        table.to_csv(SHEET, index=False)
        code, _, err = chromaseg("check out")
        assert (code, fault in err, "answers.csv" in err) == (1, True, True)


def test_errors_teach_a_project_and_end_the_check(chromaseg, results):
    project = Project()
    first = project.find_or_add("b.png", [Path("photos/b.png")])
    project.paint(first.id, Strokes.of(cs.read_labels("strokes/b.tif")))
    save_project("p.chromaseg", project)
    chromaseg("check out --spots 150")
    fill_in()
    assert chromaseg("check out --teach p.chromaseg").code == 0
    painted = load_project("p.chromaseg").find([Path("photos/a.png")]).strokes.dense()
    assert np.unique(painted[8:18, 10:40]).tolist() == [0, 2]
    assert "Look at the 5 pictures" in chromaseg("check out --spots 5").out
    assert chromaseg("segment p.chromaseg photos -o again").code == 0
