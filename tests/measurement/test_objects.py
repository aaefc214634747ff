import numpy as np
import pytest
from scipy import ndimage
from skimage import draw, measure, morphology

import napari_chromaseg as cs
from napari_chromaseg.images.array import ImageArray
from napari_chromaseg.measurement import runs
from napari_chromaseg.measurement.objects import splitting


@pytest.fixture
def mask():
    """Two touching discs, an ellipse with a hole, and a speck, in class 2."""
    mask = np.ones((80, 120), np.uint8)
    mask[draw.disk((25, 25), 14)] = mask[draw.disk((25, 48), 12)] = 2
    mask[draw.ellipse(58, 80, 10, 28, rotation=0.3)] = 2
    mask[57:60, 79:82] = 1
    mask[5:7, 100:102] = 2
    return mask


def test_each_step(mask):
    before = mask.copy()
    labels, table = cs.find_objects(mask)
    assert table["label"].tolist() == [1, 2, 3]
    assert 0 != labels[25, 25] != labels[25, 48] != 0
    assert labels[58, 80] > 0
    assert labels[5, 100] == 0
    assert table["area"].tolist() == np.bincount(labels.ravel())[1:].tolist()
    assert len(cs.find_objects(mask, split=False).table) == 2
    assert len(cs.find_objects(mask, smallest=4).table) == 4
    assert cs.find_objects(mask, fill_holes=False).labels[58, 80] == 0
    np.testing.assert_array_equal(mask, before)


def test_the_table_agrees_with_scikit_image(mask):
    image = np.random.default_rng(0).random((*mask.shape, 3))
    labels, table = cs.find_objects(ImageArray(mask, "YX", (0.5, 0.5), "µm"), 2, image=image)
    names = ["area", "perimeter", "eccentricity", "intensity_mean"]
    expected = measure.regionprops_table(np.asarray(labels), image, names, spacing=(0.5, 0.5))
    ours = table[[*names[:3], "mean_intensity_0", "mean_intensity_1", "mean_intensity_2"]]
    np.testing.assert_allclose(ours, np.transpose(list(expected.values())), atol=1e-5)
    centres = [region.centroid for region in measure.regionprops(np.asarray(labels))]
    np.testing.assert_allclose(table[["y", "x"]], centres)
    assert (labels.unit, table["unit"][0]) == ("µm", "µm²")


@pytest.mark.parametrize("shape", [(70, 70), (12, 30, 30)])
def test_holes_are_filled_as_by_scipy_and_splitting_loses_no_pixel(shape):
    inside = np.random.default_rng(0).random(shape) > 0.45
    labels = cs.find_objects(inside, smallest=0).labels
    np.testing.assert_array_equal(labels > 0, ndimage.binary_fill_holes(inside))


def test_touching_balls_in_thick_planes_are_split():
    volume = np.zeros((60, 40, 40), bool)
    volume[3:32, 5:34, 5:34] |= morphology.ball(14) > 0
    volume[27:56, 5:34, 5:34] |= morphology.ball(14) > 0
    table = cs.find_objects(volume[::3], spacing=(3, 1, 1)).table
    np.testing.assert_allclose(table["area"], [4 / 3 * np.pi * 14**3] * 2, rtol=0.1)


def test_frames_have_their_own_objects(mask):
    labels, table = cs.find_objects(np.stack([mask] * 2), axes="TYX")
    assert table["frame"].tolist() == [0, 0, 0, 1, 1, 1]
    assert np.unique(labels[1]).tolist() == [0, 4, 5, 6]


@pytest.mark.parametrize("value", [0, 1])
def test_an_empty_mask_has_an_empty_table(value):
    labels, table = cs.find_objects(np.full((20, 20), value), image=np.ones((20, 20)))
    assert not labels.any()
    assert table.empty
    assert "mean_intensity" in table


def test_a_full_mask_is_one_object():
    assert cs.find_objects(np.full((20, 20), 2)).table["area"].tolist() == [400]


def test_objects_with_ids_are_kept(discs):
    discs[:16][discs[:16] == 1] = 99  # half a disc: no neck would give it away
    assert len(cs.find_objects(discs).table) == 13


def test_batches_and_coarse_grids_give_the_same_objects(mask, monkeypatch):
    field = np.tile(mask, (2, 2)).repeat(3, 0).repeat(3, 1)
    whole = cs.find_objects(field).labels
    assert whole.max() == 12
    monkeypatch.setitem(runs._BATCH_SHAPES, False, (1, 1, 50, 50))
    np.testing.assert_array_equal(cs.find_objects(field).labels, whole)
    monkeypatch.setattr(splitting, "_LARGEST_BOX", 5000)
    coarse = cs.evaluate(cs.find_objects(field).labels, whole)
    assert coarse.means[["iou", "f1"]].tolist() == [1, 1]


def test_an_image_of_another_shape_is_refused(mask):
    with pytest.raises(cs.InputError, match=r"\(40, 120\).*\(80, 120\)"):
        cs.find_objects(mask, image=mask[:40])
