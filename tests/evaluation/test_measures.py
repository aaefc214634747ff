import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pandas.testing import assert_frame_equal
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage import measure, morphology, segmentation
from sklearn import metrics

import napari_chromaseg as cs
from napari_chromaseg.evaluation import overlay
from napari_chromaseg.images.array import ImageArray

quick = settings(max_examples=30, deadline=None, derandomize=True)


def blobs(seed, shape=(90, 110)):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3) > 0.04


def test_worked_example_of_auma():
    reference, prediction = np.zeros((2, 20, 20), np.uint8)
    reference[2:12, 2:12] = 1
    prediction[2:12, 4:16] = 1
    row = cs.evaluate(prediction, reference).classes.loc[1]
    assert row[["auma", "ruma", "recall", "unit"]].tolist() == [20, 0.2, 0.8, "pixels"]
    assert row[["iou", "dice", "precision"]].tolist() == [80 / 140, 160 / 220, 80 / 120]


def test_right_size_in_the_wrong_place():
    reference = np.zeros((20, 20), bool)
    reference[:5, :5] = True
    row = cs.evaluate(reference[::-1], reference).classes.loc[1]
    assert row[["auma", "iou", "missed", "extra"]].tolist() == [0, 0, 1, 1]


@quick
@given(st.data(), array_shapes(min_dims=2, max_dims=3, min_side=5, max_side=9))
def test_pixel_measures_agree_with_scikit_learn(data, shape):
    prediction, reference = (
        data.draw(arrays(np.int16, shape, elements=st.sampled_from([2, 7, 300]))) for _ in range(2)
    )
    result = cs.evaluate(prediction, reference, pairing="numbers")
    flat, ids = (reference.ravel(), prediction.ravel()), result.classes.index.tolist()
    options = {"labels": ids, "average": None}
    precision, recall, dice, _ = metrics.precision_recall_fscore_support(
        *flat, **options, zero_division=np.nan
    )
    expected = np.transpose([metrics.jaccard_score(*flat, **options), dice, precision, recall])
    np.testing.assert_allclose(result.classes[["iou", "dice", "precision", "recall"]], expected)
    if len(ids) > 1:
        assert (result.confusion == metrics.confusion_matrix(*flat, labels=ids)).all(axis=None)


@quick
@given(
    arrays(
        st.sampled_from([np.uint8, np.int64, np.float32]),
        array_shapes(min_dims=2, max_dims=4, min_side=1, max_side=7),
        elements=st.sampled_from([0, 1, 2, 3, 9, 255]),
    )
)
def test_identical_masks_are_perfect(mask):
    before = mask.copy()
    classes = cs.evaluate(mask, mask, measures="all", axes="TZYX"[-mask.ndim :]).classes
    assert (classes["iou"] == 1).all()
    assert not classes.filter(regex="^(auma|missed|extra|hausdorff)").fillna(0).any(axis=None)
    assert (classes["f1"].dropna() == 1).all()
    np.testing.assert_array_equal(mask, before)


@quick
@given(st.integers(0, 1000), st.sampled_from([200, 10**6, 2**62]))
def test_renumbering_objects_changes_nothing(seed, highest):
    reference = measure.label(blobs(seed))
    prediction = measure.label(np.roll(blobs(seed), 2, 0) & ~blobs(seed + 1))
    rng = np.random.default_rng(seed)
    shuffled = [
        np.append(0, 1 + rng.choice(highest, labels.max(), replace=False))[labels]
        for labels in (prediction, reference)
    ]
    measures = ["count", "eccentricity"]
    assert_frame_equal(
        cs.evaluate(*shuffled, measures=measures).classes,
        cs.evaluate(prediction, reference, measures=measures).classes,
        atol=1e-6,
    )


@pytest.mark.parametrize("seed", range(4))
def test_matches_agree_with_an_optimal_assignment(seed):
    reference, prediction = measure.label(blobs(seed)), measure.label(np.roll(blobs(seed), 2, 1))
    shared = metrics.cluster.contingency_matrix(reference.ravel(), prediction.ravel())
    iou = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared))[1:, 1:]
    best = iou[linear_sum_assignment(iou >= 0.5, maximize=True)]
    result = cs.evaluate(prediction, reference)
    matched = result.objects.query("matched")
    np.testing.assert_allclose(np.sort(matched["iou"]), np.sort(best[best >= 0.5]))
    assert result.means["f1"] == pytest.approx(2 * len(matched) / sum(iou.shape))


def test_found_missed_extra_split_and_merged():
    reference, prediction = np.zeros((2, 14, 80), np.uint8)
    for number, (start, stop) in enumerate([(0, 10), (12, 22), (24, 36), (38, 44), (44, 50)], 1):
        reference[2:12, start:stop] = number
    spans = [(0, 9), (24, 29), (29, 33), (33, 36), (38, 51), (60, 62)]
    for number, (start, stop) in enumerate(spans, 1):
        prediction[2:12, start:stop] = number
    result = cs.evaluate(prediction, reference)
    counts = result.classes.loc[1, ["found", "missed", "extra", "split", "merged", "auma_count"]]
    assert counts.tolist() == [1, 4, 5, 1, 1, 1]
    assert result.means["f1"] == 2 / 11
    own = result.objects.dropna(subset="reference_id").sort_values("reference_id")
    assert own["outcome"].tolist() == ["found", "missed", "split", "merged", "merged"]
    assert own.iloc[0][["auma", "ruma"]].tolist() == [10, 0.1]
    assert result.objects.iloc[0][["outcome", "y", "x"]].tolist() == ["missed", 6.5, 16.5]
    assert cs.evaluate(prediction, reference, match_iou=0.3).means["found"] == 3


@pytest.mark.parametrize("spacing", [(1, 1), (0.25, 0.25)])
def test_shape_measures_agree_with_scikit_image(spacing):
    reference, prediction = blobs(0), ndimage.binary_dilation(blobs(0))
    image = np.random.default_rng(0).random(reference.shape)
    result = cs.evaluate(prediction, reference, measures="all", image=image, spacing=spacing)
    row, true = result.classes.loc[1], {}
    for side, mask in (("reference", reference), ("predicted", prediction)):
        regions = measure.regionprops(measure.label(mask), image, spacing=spacing)
        true[side] = regions
        solid = [r for r in regions if r.perimeter]
        expected = {
            "area": sum(r.area for r in regions),
            "count": len(regions),
            "perimeter": sum(r.perimeter for r in regions),
            "form_factor": np.mean([4 * np.pi * r.area / r.perimeter**2 for r in solid]),
            "eccentricity": np.mean([r.eccentricity for r in regions if r.num_pixels > 1]),
            "mean_intensity": image[mask].mean(),
        }
        assert {name: row[f"{side}_{name}"] for name in expected} == pytest.approx(expected)
    one = result.objects.query("matched").iloc[0]
    first = true["reference"][one["reference_id"] - 1]
    second = true["predicted"][one["predicted_id"] - 1]
    assert one["ruma_perimeter"] == pytest.approx(abs(second.perimeter / first.perimeter - 1))
    difference = abs(first.intensity_mean - second.intensity_mean)
    assert one["auma_mean_intensity"] == pytest.approx(difference)


@pytest.mark.parametrize("shape, spacing", [((90, 110), (1, 1)), ((12, 40, 40), (4, 1, 1))])
def test_boundary_measures_agree_with_distance_transforms(shape, spacing):
    masks = blobs(1, shape), blobs(1, shape) & ~np.roll(blobs(2, shape), 3, -1)
    rims = [segmentation.find_boundaries(mask, mode="inner") for mask in masks]
    distances = [ndimage.distance_transform_edt(~a, spacing)[b] for a, b in (rims, rims[::-1])]
    precision, recall = (np.mean(d <= 2) for d in distances)
    row = cs.evaluate(*masks, measures="boundary", spacing=spacing).classes.loc[1]
    assert row["boundary_f"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert row["hausdorff_95"] == pytest.approx(max(np.percentile(d, 95) for d in distances))


def test_a_missed_class_has_no_distance_and_is_counted_as_undefined(three_classes):
    result = cs.evaluate(
        np.where(three_classes == 3, 1, three_classes), three_classes, measures="boundary"
    )
    assert result.classes.loc[3, "boundary_f"] == 0
    assert result.means[["hausdorff_95", "precision", "iou", "undefined"]].tolist() == [
        0,
        1,
        0.5,
        2,
    ]


def test_a_volume_is_measured_in_its_own_unit():
    ball = np.pad(morphology.ball(20), 2)[::2]
    reference = ImageArray(ball, "ZYX", (1.0, 0.5, 0.5), "µm")
    row = cs.evaluate(ball, reference, measures="all").classes.loc[1]
    assert row["unit"] == "µm³"
    assert row["reference_area"] == pytest.approx(4 / 3 * np.pi * 10**3, rel=0.02)
    assert row["reference_perimeter"] == pytest.approx(4 * np.pi * 10**2, rel=0.2)
    assert 0.8 < row["reference_form_factor"] <= 1
    assert row["reference_eccentricity"] < 0.2
    with pytest.raises(cs.InputError, match="pixels of"):
        cs.evaluate(ImageArray(ball, "ZYX", (1.0, 0.5, 0.5), "nm"), reference)


def test_oblong_pixels():
    circle = np.pad(morphology.disk(40), 2)[::2]
    row = cs.evaluate(circle, circle, measures="all", spacing=(2, 1)).classes.loc[1]
    assert row["reference_perimeter"] == pytest.approx(2 * np.pi * 40, rel=0.12)
    assert row["reference_eccentricity"] < 0.2


@pytest.mark.parametrize("with_ids", [False, True])
def test_time_frames_are_never_joined(discs, with_ids):
    stack = np.stack([discs if with_ids else discs > 0] * 5)
    assert cs.evaluate(stack, stack).means["found"] == 12
    series = cs.evaluate(stack, ImageArray(stack, "TYX"))
    assert series.means["found"] == 60
    assert series.objects["frame"].value_counts().tolist() == [12] * 5
    assert series.classes["unit"].iloc[0] == "pixels"


def test_memory_does_not_grow_with_objects_squared():
    labels = np.kron(np.arange(1, 40001).reshape(200, 200), np.pad(np.ones((2, 2), int), (0, 1)))
    tracemalloc.start()
    result = cs.evaluate(labels * 10**12, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.means["found"] == 40000
    assert peak < 200 * labels.size


def test_overlay_and_outlines():
    reference = np.array([[1, 2, 2, 1, 3, 3]] * 5)
    prediction = np.array([[1, 2, 1, 2, 2, 3]] * 5)
    ignore = np.indices(reference.shape)[0] == 4
    result = cs.evaluate(prediction, reference, ignore=ignore)
    labels = overlay.overlay(result)
    names = [overlay.NAMES.get(value) for value in labels[0].tolist()]
    assert names == [None, "Agreed", "Missed", "Extra", "Wrong class", "Agreed"]
    assert not labels[4].any()
    assert overlay.overlay(result, 3)[0].tolist() == [0, 0, 0, 0, overlay.MISSED, overlay.AGREED]
    lines = [overlay.OUTLINE_NAMES.get(value) for value in overlay.outlines(result, 2)[2].tolist()]
    assert lines == [None, "Both", "Reference", "Prediction", "Prediction", None]
