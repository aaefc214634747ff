"""The images of one run are split by one rule."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from skimage import draw

import napari_chromaseg as cs
from napari_chromaseg.batch.mask_objects import MaskOptions, measure_masks
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
from napari_chromaseg.project.project import Project


@pytest.fixture
def masks():
    discs, lobed = np.ones((2, 120, 160), np.uint8)
    for x in (25, 75, 125):
        discs[draw.disk((60, x), 15)] = 2
    lobed[20:100, 20:50] = lobed[20:100, 90:120] = lobed[55:65, 50:90] = lobed[20:26, :70] = 2
    return discs, lobed


@pytest.mark.parametrize("from_masks", [True, False])
def test_an_odd_image_is_split_as_the_others_are(masks, tmp_path, from_masks):
    discs, lobed = masks
    alone, alike = (len(cs.find_objects(lobed, 2, are_round=r).table) for r in (None, True))
    assert alone < alike
    (folder := tmp_path / "in").mkdir()
    for name, mask in {"a": lobed, "b": discs, "c": discs}.items():
        tifffile.imwrite(folder / f"{name}.tif", mask if from_masks else mask * 100)
    if from_masks:
        measure_masks([folder], tmp_path / "out", ObjectRecipe(2), Project(), MaskOptions())
    else:
        model = cs.PixelClassifier().fit(lobed * 100, lobed, labels_are="mask")
        segment_files(model, folder, tmp_path / "out", objects={"class_id": 2})
    assert pd.read_csv(tmp_path / "out" / "counts.csv")["count"].tolist() == [alike, 3, 3]


def test_pixels_without_a_class_are_no_part_of_the_area(masks):
    masks[0][:20] = 0
    counts = cs.find_objects(masks[0], 2).counts.iloc[0]
    assert (counts["region_area"], counts["missing_pixels"]) == (100 * 160, 20 * 160)


def test_a_class_that_no_mask_holds_and_stains_without_an_image_are_refused(masks, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", (masks[0] - 1) * 255)
    paths, out = [tmp_path / "a.tif"], tmp_path / "out"
    with pytest.raises(cs.InputError, match=r"No mask holds class 2, only .*255"):
        measure_masks(paths, out, ObjectRecipe(2), Project(), MaskOptions())
    outcome = measure_masks(paths, out, ObjectRecipe(stains="H&E"), Project(), MaskOptions())
    assert "--images" in next(iter(outcome.failed.values()))
