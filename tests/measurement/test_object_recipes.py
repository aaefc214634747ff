import json
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import ndimage
from skimage import color, draw, measure, segmentation

import napari_chromaseg as cs
from napari_chromaseg.images.array import ImageArray
from napari_chromaseg.images.image import as_image
from napari_chromaseg.measurement.objects import clumps
from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
from napari_chromaseg.measurement.objects.sorting import Limit, Rule, Sorting
from napari_chromaseg.measurement.scale import Scale


def with_discs(shape, *discs):
    mask = np.ones(shape, np.uint8)
    for y, x, radius in discs:
        mask[draw.disk((y, x), radius, shape=shape)] = 2
    return mask


def blobs(shape, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5) > 0.07


@pytest.mark.parametrize(("shape", "spacing"), [((60, 70), (0.5, 0.5)), ((9, 24, 24), (3, 1, 1))])
def test_pieces_and_measures_agree_with_scikit_image(shape, spacing):
    mask, image = blobs(shape), np.random.default_rng(1).integers(0, 4096, shape, np.uint16)
    labels, table = cs.find_objects(
        mask, smallest=0, split=False, fill_holes=False, image=image, spacing=spacing
    )
    np.testing.assert_array_equal(labels, measure.label(mask))
    regions = measure.regionprops(np.asarray(labels), image, spacing=spacing)
    for row, region in zip(table.itertuples(), regions, strict=True):
        values = region.image_intensity[region.image]
        ours = row.mean_intensity, row.median_intensity, row.integrated_intensity, row.max_intensity
        assert ours == pytest.approx((values.mean(), np.median(values), values.sum(), values.max()))
        assert row.area == pytest.approx(region.area)
        assert row.length == pytest.approx(region.axis_major_length, abs=1e-4)
        if len(shape) == 2:
            expected = region.axis_minor_length, region.perimeter
            assert (row.width, row.perimeter) == pytest.approx(expected, abs=1e-4)


def test_holes_never_take_in_another_class():
    mask = with_discs((60, 60), (30, 30, 20))
    mask[draw.disk((30, 30), 8)], mask[15, 30] = 3, 1
    assert cs.find_objects(mask, 2).table["area"].sum() == (mask == 2).sum() + 1


def test_specks_are_judged_against_the_typical_object():
    small = with_discs((60, 60), *((10, x, 2.2) for x in range(5, 60, 10)))
    assert cs.find_objects(small).table["area"].tolist() == [13] * 6
    large = with_discs((120, 200), (60, 40, 30), (60, 150, 30), (10, 100, 5))
    assert len(cs.find_objects(large).table) == 2


def test_leaves_stay_on_their_plant():
    mask = np.ones((120, 120), np.uint8)
    mask[58:62, 20:100] = mask[20:100, 58:62] = 2
    for y, x, turn in ((60, 22, 0), (60, 98, 0), (22, 60, np.pi / 2), (98, 60, np.pi / 2)):
        mask[draw.ellipse(y, x, 8, 17, rotation=turn)] = 2
    assert len(cs.find_objects(mask).table) == 1
    assert len(cs.find_objects(mask, split="always").table) >= 4


def test_the_image_splits_what_the_outline_cannot():
    mask = with_discs((90, 160), *((20, x, 12) for x in range(20, 160, 30)))
    mask[draw.ellipse(60, 80, 12, 24)] = 2
    image = (mask == 2) * 100.0
    image[45:75, 78:83] *= 0.1
    assert len(cs.find_objects(mask).table) == 6
    assert len(cs.find_objects(mask, image=image).table) == 7


def test_every_channel_is_measured_under_its_own_name():
    mask = with_discs((30, 30), (15, 15, 9))
    image = np.ones((3, 30, 30)) * np.reshape([10, 20, 30], (3, 1, 1))
    chosen = as_image(image, "CYX", channels=[0, 2])
    table = cs.find_objects(mask, image=chosen).table
    assert table.filter(regex="^mean").iloc[0].tolist() == [10, 20, 30]
    named = replace(chosen, channel_names=("DAPI", "GFP", "RFP"))
    assert cs.find_objects(mask, image=named).table["max_intensity_GFP"][0] == 20


def test_rings_and_stains():
    mask = with_discs((50, 70), (25, 20, 10), (25, 44, 10))
    image = np.random.default_rng(0).integers(30, 250, (50, 70, 3), np.uint8)
    labels, table = cs.find_objects(mask, image=image, ring=4, stains="H-DAB")
    rings = segmentation.expand_labels(np.asarray(labels), 4) * (labels == 0)
    dab = color.separate_stains(image, color.hdx_from_rgb)[..., 1] * 6
    np.testing.assert_allclose(table["mean_dab"], ndimage.mean(dab, labels, [1, 2]), rtol=1e-4)
    expected = ndimage.mean(image[..., 0], rings, [1, 2])
    np.testing.assert_allclose(table["ring_mean_intensity_0"], expected)
    with pytest.raises(cs.InputError, match="RGB"):
        cs.find_objects(mask, image=image[..., 0], stains="H&E")


def test_an_object_is_in_the_regions_of_its_centre():
    mask = with_discs((40, 100), (20, 2, 8), (20, 28, 8), (20, 52, 8), (20, 85, 8))
    image = np.ones(mask.shape)
    image[:4, :10] = np.nan
    regions = {"a": shapely.box(0, 0, 30, 40), "b": shapely.box(25, 0, 50, 40)}
    found = cs.find_objects(mask, image=image, regions=regions, spacing=(5, 5), unit="um")
    assert found.table["region"].tolist() == ["a", "a; b"]
    assert found.table["on_edge"].tolist() == [True, False]
    assert found.table["area"][1] == 25 * (mask[:, 15:40] == 2).sum()
    assert found.counts["missing_pixels"].tolist() == [40, 0]
    np.testing.assert_allclose(found.counts["density"], [2 / 0.029, 1 / 0.025])
    assert cs.find_objects(mask, regions=regions, keep_edge=False).counts["count"].tolist() == [
        1,
        1,
    ]


def test_strips_of_a_lazy_mask_give_the_same_objects(monkeypatch):
    mask = blobs((150, 90)).astype(np.uint8) + 1
    whole = cs.find_objects(mask, 2)
    monkeypatch.setattr(clumps, "_STRIP", 700)
    monkeypatch.setattr(clumps, "_PATCH", 4)
    streamed = cs.find_objects(da.from_array(mask, 64), 2)
    np.testing.assert_array_equal(streamed.labels, whole.labels)
    pd.testing.assert_frame_equal(streamed.table, whole.table)


def test_an_unknown_depth_gives_voxels():
    volume = ImageArray(np.full((3, 8, 8), 2), "ZYX", (0.5, 0.5), "µm")
    for table in (cs.measure(volume), cs.find_objects(volume).table):
        assert (table["area"][0], table["unit"][0]) == (192, "voxels")


def test_a_stored_recipe_sorts_alike_in_another_unit():
    mask = with_discs((40, 120), (20, 15, 6), (20, 50, 9), (20, 95, 14))
    rules = (Rule("large", Limit("area", low=400)),)
    sorting = Sorting((Limit("length", low=15),), (), rules, "small", Scale((1.0, 1.0), "µm"))
    recipe = ObjectRecipe.from_json(
        json.loads(json.dumps(ObjectRecipe(2, sorting=sorting).to_json()))
    )
    for size, unit in ((1, "µm"), (1000, "nm")):
        table = recipe.apply(ImageArray(mask, "YX", (size, size), unit)).table
        assert table[["label", "kind"]].to_numpy().tolist() == [[1, "large"], [2, "small"]]


def test_kinds_are_learnt_from_a_few_examples_and_not_from_places():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    table = pd.DataFrame({"label": np.arange(300) + 1, "x": truth, "width": rng.random(300) + 1})
    table["area"] = np.where(truth == 0, 30, 300) * rng.lognormal(0, 0.2, 300)
    table["mean_intensity"] = np.where(truth == 1, 900, 200) + rng.normal(0, 60, 300)
    names = np.array(["debris", "bright", "dim"])
    model = cs.ObjectClassifier().fit(table, {i + 1: names[i % 3] for i in range(12)})
    assert (model.predict(table.assign(x=0)) == names[truth]).mean() > 0.97
    for kinds, message in (({1: "a"}, "2 to"), ({1: "a", 999: "b"}, "999")):
        with pytest.raises(cs.InputError, match=message):
            cs.ObjectClassifier().fit(table, kinds)
    with pytest.raises(cs.InputError, match="mean_intensity"):
        model.predict(table.drop(columns="mean_intensity"))


def test_a_rule_follows_its_channel_by_name_or_else_by_position():
    mask, image = with_discs((30, 30), (15, 15, 9)), np.stack([np.ones((30, 30)), np.eye(30) + 9])
    rules = (Rule("positive", Limit("mean_intensity_GFP", low=5)),)
    recipe = ObjectRecipe(
        sorting=Sorting(rules=rules, channels=("intensity_DAPI", "intensity_GFP"))
    )
    for names, kind in ((None, "positive"), (("GFP", "DAPI"), "object")):
        named = replace(as_image(image, "CYX"), channel_names=names)
        assert recipe.apply(mask, named).table["kind"][0] == kind


def test_black_shapes_on_a_white_ground_are_the_objects():
    mask = with_discs((80, 120), (40, 30, 10), (40, 90, 10))
    assert len(cs.find_objects(np.where(mask == 2, 0, 255).astype(np.uint8)).table) == 2


def test_a_gap_between_objects_parts_them_but_a_pale_centre_does_not():
    around_a_gap = with_discs((100, 100), *((y, x, 12) for y in (40, 60) for x in (40, 60)))
    ring = with_discs((100, 100), (50, 50, 20))
    ring[draw.disk((50, 50), 13)] = 1
    for mask, count in ((around_a_gap, 4), (ring, 1)):
        labels, table = cs.find_objects(mask, 2, split="always")
        assert (len(table), labels[50, 50] > 0) == (count, True)
