import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely

import napari_chromaseg as cs
from napari_chromaseg.measurement.outlines import Outline


def plant(name):
    return np.asarray(cs.read_labels(f"truth/{name}_mask.png")) > 0


def finds_the_plant(image):
    return np.mean((cs.load("m.chromaseg").predict(image) == 2) == plant("c")) > 0.99


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}.png", "{}_mask.png"),
        ("{}_img.png", "{}_masks.png"),
        ("{}.png", "{}_cp_masks.png"),
        ("{}.png", "{}_Simple Segmentation.png"),
        ("images/{}.png", "masks/{}.png"),
    ],
)
def test_images_and_masks_pair_within_one_folder(chromaseg, fields, image, mask):
    for name in "ab":
        for source, target in ((f"photos/{name}.png", image), (f"truth/{name}_mask.png", mask)):
            path = Path("both", target.format(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, path)
    for line in ("train both -l both", "train both"):
        code, out, err = chromaseg(f"{line} -o m.chromaseg")
        assert (code, err, "2 image(s)" in out, "whole mask" in out) == (0, "", True, True)
    assert finds_the_plant(fields["c"])


def test_a_mask_of_classes_is_asked_about(chromaseg, fields, save):
    mask = plant("a").astype(np.uint8)
    mask[18:] *= 2
    save("classes.png", mask)
    line = "train photos/a.png -l classes.png -o m.chromaseg"
    assert "--labels-are" in chromaseg(line).err
    assert chromaseg(f"{line} --labels-are mask").code == 0
    assert cs.load("m.chromaseg").predict(fields["a"])[50, 50] == 1


@pytest.mark.parametrize("suffix", ["_RoiSet.zip", ".geojson"])
def test_outlines_train_and_score(chromaseg, fields, suffix):
    Path("drawn").mkdir()
    for shift, name in enumerate("abc"):
        box = shapely.box(10 + 9 * shift, 8, 40 + 9 * shift, 28)
        cs.write_outlines(f"drawn/{name}{suffix}", [Outline(box)])
    assert chromaseg("train photos -l drawn -o m.chromaseg").code == 0
    assert finds_the_plant(fields["c"])
    chromaseg("segment m.chromaseg photos -o out --objects 2")
    code, out, _ = chromaseg("evaluate out drawn")
    assert code == 0
    assert "All images: 3 objects against 3" in out


def test_outlines_of_several_classes_are_strokes_with_names(chromaseg, fields):
    strokes = [
        Outline(shapely.box(15, 12, 35, 24), kind="Algae"),
        Outline(shapely.box(5, 40, 80, 44), kind="Background"),
    ]
    cs.write_outlines("a.geojson", strokes)
    assert chromaseg("train photos/a.png -l a.geojson -o m.chromaseg").code == 0
    assert cs.load("m.chromaseg").class_names == {1: "Background", 2: "Algae"}
    assert finds_the_plant(fields["c"])
    out = chromaseg("train photos/a.png -l a.geojson --labels-are mask -o m.chromaseg").out
    assert [line.split() for line in out.splitlines()[1:3]] == [
        ["1", "Background", "5160"],
        ["2", "Algae", "240"],
    ]


def test_a_file_per_channel_in_subfolders(chromaseg, fields, save):
    for day, name in (("day1", "a"), ("day2", "b")):
        Path("plate", day).mkdir(parents=True)
        for channel in (0, 1):
            save(f"plate/{day}/B02_w{channel + 1}.tif", fields[name][..., channel])
        save(f"plate/{day}/B02_mask.png", plant(name) * 255)
    assert "--pattern" in chromaseg("train plate -o m.chromaseg").err
    assert chromaseg("train plate --pattern *_w{C}.tif -o m.chromaseg").code == 0
    assert len(cs.load("m.chromaseg").signature.channels) == 2
