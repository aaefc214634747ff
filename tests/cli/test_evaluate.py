import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import napari_chromaseg as cs


@pytest.fixture
def masks(fields, save):
    """Predictions in masks/ with background 1, which lack 0, 5 and 10 of a plant's 20 rows."""
    for lost, name in enumerate("abc"):
        plant = np.asarray(cs.read_labels(f"truth/{name}_mask.png")) > 0
        plant[: 8 + 5 * lost] = False
        save(f"masks/{name}.tif", 1 + plant)


def scores(path="scores.csv"):
    table = pd.read_csv(path)
    return table[table["background"].ne(True)].set_index("image")


def test_two_files_are_scored_whatever_their_names(chromaseg, masks):
    shutil.copy("truth/b_mask.png", "other.png")
    code, out, err = chromaseg("evaluate masks/b.tif other.png -o scores.csv")
    assert (code, err) == (0, "")
    assert "1 → 0;  2 → 255" in out
    assert scores().loc["b.tif", ["auma", "ruma", "iou"]].tolist() == [150, 0.25, 0.75]


def test_folders_give_a_row_per_image_and_the_means(chromaseg, masks):
    code, out, _ = chromaseg("evaluate masks truth -o scores.csv --objects objects.csv")
    assert code == 0
    assert scores()["iou"].to_dict() == {"a.tif": 1, "b.tif": 0.75, "c.tif": 0.5, "(mean)": 0.75}
    assert [line.split()[0] for line in out.splitlines()[1:5]] == list(scores().index)
    assert pd.read_csv("objects.csv")["auma"].tolist() == [0, 150, 300]


def test_one_file_finds_its_reference_in_a_folder(chromaseg, masks):
    assert chromaseg("evaluate masks/c.tif truth -o scores.csv").code == 0
    assert scores()["iou"].to_dict() == {"c.tif": 0.5}


def test_unpaired_and_bad_files_are_reported_and_the_rest_scored(chromaseg, masks, save):
    for path in ["masks/lonely.png", "truth/forgotten.png", "masks/small.png"]:
        shutil.copy("truth/a_mask.png", path)
    save("truth/small.png", np.eye(9))
    Path("truth/c_mask.png").write_bytes(b"\x89PNG")
    code, out, err = chromaseg("evaluate masks truth -o scores.csv")
    assert (code, err.count("Error")) == (1, 4)
    assert all(name in err for name in ("lonely.png", "forgotten.png", "c_mask.png", "(9, 9)"))
    assert "2 scored, 4 not scored" in out
    assert scores().loc["(mean)", ["iou", "images"]].tolist() == [0.875, 2]
    assert "Not scored" in scores().loc["forgotten.png", "notes"]


def test_rival_names_are_never_guessed_between(chromaseg, masks):
    shutil.copy("truth/b_mask.png", "truth/a_gt.png")
    code, _, err = chromaseg("evaluate masks truth -o scores.csv")
    assert code == 1
    assert "a_gt.png and a_mask.png" in err
    assert scores()["iou"].dropna().index.tolist() == ["b.tif", "c.tif", "(mean)"]


def test_a_miss_is_zero_and_two_empty_masks_stay_out_of_the_means(chromaseg, masks, save):
    for name in "bc":
        save(f"masks/{name}.tif", np.ones((60, 90)))
    save("truth/c_mask.png", np.zeros((60, 90)))
    assert chromaseg("evaluate masks truth -o scores.csv").code == 0
    np.testing.assert_equal(scores()["iou"].tolist(), [1, 0, np.nan, 0.5])
    assert scores().loc["(mean)", "undefined"] > 0


def test_one_swapped_image_scores_badly(chromaseg, masks, save):
    save("masks/a.tif", 3 - cs.read_labels("masks/a.tif"))
    chromaseg("evaluate masks truth -o scores.csv")
    assert scores().loc["a.tif", "iou"] == 0
    chromaseg("evaluate masks truth -o scores.csv --pairing 1=255,2=0")
    assert scores().loc["a.tif", "iou"] == 1


def test_options_equal_the_api(chromaseg, masks, fields):
    line = "evaluate masks truth -o scores.csv --measures all --image photos --ignore strokes"
    code, _, err = chromaseg(f"{line} --spacing 0.5,0.5 --unit um --match-iou 0.9")
    assert code == 1
    assert "c.tif" in err  # it has no strokes
    expected = cs.evaluate(
        cs.read_labels("masks/b.tif"),
        cs.read_labels("truth/b_mask.png"),
        measures="all",
        image=fields["b"],
        ignore=cs.read_labels("strokes/b.tif"),
        spacing=(0.5, 0.5),
        unit="um",
        match_iou=0.9,
    ).means.drop("undefined")
    row = scores().loc["b.tif"]
    assert row[expected.index].tolist() == pytest.approx(expected.tolist())
    assert (row["unit"], row["found"]) == ("µm²", 0)


def test_a_volume_is_measured_in_its_files_unit(chromaseg):
    volume = np.zeros((5, 20, 30), np.uint8)
    volume[1:3, :5, :4] = 1
    metadata = {"axes": "ZYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite("=a.tif", volume + 1, imagej=True, resolution=(2, 2), metadata=metadata)
    tifffile.imwrite("b.tif", volume)
    assert chromaseg("evaluate =a.tif b.tif -o scores.csv").code == 0
    assert scores().loc["'=a.tif", ["reference_area", "unit"]].tolist() == [30, "µm³"]


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_mask_painted_on_a_turned_photo_in_napari_fits(chromaseg, fields, save, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    save("turned.jpg", fields["a"], exif=exif, quality=98)
    assert chromaseg("train turned.jpg -l strokes/a.tif -o m.chromaseg").code == 0
    assert chromaseg("segment m.chromaseg turned.jpg -o out").code == 0
    assert chromaseg("evaluate out/turned.tif truth/a_mask.png -o scores.csv").code == 0
    assert scores()["iou"].item() > 0.9


def test_regions_limit_the_score_and_so_do_those_of_the_run(chromaseg, masks, save):
    save("lower.png", np.indices((60, 90))[0] >= 18)
    assert chromaseg("evaluate masks truth --regions lower.png -o scores.csv").code == 0
    assert scores()["iou"].tolist() == [1] * 4
    chromaseg("train photos -l truth -o m.chromaseg")
    chromaseg("segment m.chromaseg photos --regions lower.png -o out")
    assert chromaseg("evaluate out truth -o scores.csv").code == 0
    assert scores()["reference_area"].tolist() == [300] * 4
