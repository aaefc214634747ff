import io

import dask.array as da
import numpy as np
import PIL.Image
import pytest
from scipy.ndimage import gaussian_filter

import napari_chromaseg as cs


def renumbered(labels, *values):
    """The lowest label becomes the first of `values`, and so on."""
    return np.array(values)[np.unique(labels, return_inverse=True)[1]]


def notes(result):
    return " ".join(result.notes)


@pytest.fixture
def ours(discs):
    return (discs > 0).astype(np.uint8) + 1


STORED = {
    "0/1": lambda inside: inside.astype(np.uint8),
    "0/255": lambda inside: inside.astype(np.uint8) * 255,
    "0/65535": lambda inside: (inside * 65535).astype(">u2"),
    "1/2": lambda inside: inside + 1,
    "bool": lambda inside: inside,
    "float": lambda inside: inside.astype(np.float32),
    "grey RGB": lambda inside: np.dstack([inside * np.uint8(255)] * 3),
    "red on black": lambda inside: inside[..., None] * np.uint8([200, 0, 0]),
    "RGBA": lambda inside: inside[..., None] * np.uint8([0, 200, 0, 255]),
    "dask": lambda inside: da.from_array(inside, chunks=40),
}


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
def test_any_binary_reference_is_paired_but_a_swap_is_not_hidden(ours, store):
    reference = store(ours == 2)
    right = cs.evaluate(ours, reference)
    assert right.classes["iou"].tolist() == [1, 1]
    assert right.classes["background"].tolist() == [True, False]
    assert right.means["found"] == 12

    swapped = cs.evaluate(3 - ours, reference)
    assert swapped.classes["iou"].tolist() == [0, 0]
    assert "clusters" in notes(swapped)
    assert cs.evaluate(3 - ours, reference, pairing="clusters").means["iou"] == 1


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
def test_any_binary_prediction_is_paired(ours, discs, store):
    for reference in (ours, discs):
        assert cs.evaluate(store(ours == 2), reference).classes["iou"].tolist() == [1, 1]


@pytest.mark.parametrize("values", [(1, 2, 3), (0, 1, 2)])
def test_two_swapped_classes_score_badly(three_classes, values):
    reference = renumbered(three_classes, *values)
    assert cs.evaluate(three_classes, reference).classes["iou"].tolist() == [1, 1, 1]
    swapped = cs.evaluate(renumbered(three_classes, 1, 3, 2), reference)
    assert swapped.classes["iou"].tolist() == [1, 0, 0]


def test_two_swapped_classes_of_one_patch_each_score_badly(discs):
    reference = np.where(discs <= 2, discs, 0)
    result = cs.evaluate(renumbered(reference, 0, 2, 1), reference)
    assert result.classes["iou"].tolist() == [1, 0, 0]


def test_unrelated_numbers_are_paired_by_overlap_with_a_warning_if_out_of_order(three_classes):
    in_order = cs.evaluate(three_classes, renumbered(three_classes, 0, 5, 15))
    assert in_order.pairing.classes == {1: 0, 2: 5, 3: 15}
    assert not in_order.notes
    crossed = cs.evaluate(three_classes, renumbered(three_classes, 0, 15, 5))
    assert crossed.pairing_text == "1 → 0;  3 → 5;  2 → 15"
    assert "out of order" in notes(crossed)


@pytest.mark.parametrize("values", [(1, 2, 3), (0, 1, 2), (0, 128, 255), (2, 7, 300)])
def test_a_missed_class_scores_zero(three_classes, values):
    ids = values if values[0] == 2 else (1, 2, 3)
    prediction = renumbered(three_classes, ids[0], ids[1], ids[0])
    classes = cs.evaluate(prediction, renumbered(three_classes, *values)).classes
    assert classes["iou"].tolist()[1:] == [1, 0]
    assert classes.loc[values[2], ["ruma", "recall"]].tolist() == [1, 0]
    assert np.isnan(classes.loc[values[2], "precision"])


def test_a_missed_first_class_is_not_taken_for_partial_annotation(three_classes):
    classes = cs.evaluate((three_classes == 3) + 1, three_classes - 1).classes
    assert classes["iou"].tolist()[1:] == [0, 1]


@pytest.mark.parametrize("values", [(1, 2), (0, 1), (0, 255)])
def test_an_invented_class_has_a_row_and_lowers_the_mean(three_classes, values):
    result = cs.evaluate(three_classes, renumbered(three_classes == 2, *values))
    invented = result.classes.loc[3]
    assert (invented["iou"], invented["auma"]) == (0, (three_classes == 3).sum())
    assert np.isnan(invented["ruma"])
    assert result.means["iou"] == 0.5
    assert "Predicted 3 has no class" in notes(result)


@pytest.mark.parametrize("count", [3, 4, 12, 200])
@pytest.mark.parametrize("values", [(0, 255), (1, 2)])
def test_many_clusters_make_one_class(ours, count, values):
    rng = np.random.default_rng(0)
    clusters = np.where(ours == 2, 1, rng.integers(2, count + 1, ours.shape))
    if count == 3 and values == (1, 2):  # could be a classifier's swapped and invented classes
        assert "clusters" in notes(cs.evaluate(clusters, renumbered(ours, *values)))
        return
    result = cs.evaluate(clusters, renumbered(ours, *values))
    assert result.pairing.rule == "clusters"
    assert result.classes["iou"].tolist() == [1, 1]


def test_a_small_class_gets_a_cluster_in_which_it_is_the_minority(discs):
    left = np.indices(discs.shape)[1] < 32
    result = cs.evaluate(left + 1, left & (discs > 0), pairing="clusters")
    assert result.pairing.classes == {1: 0, 2: 1}


@pytest.mark.parametrize("ids", [2, 3, 12])
@pytest.mark.parametrize("factor", [1, 2**58])
def test_objects_with_ids_make_one_class(discs, ids, factor):
    reference = np.where(discs <= ids, discs, 0).astype(np.uint64) * np.uint64(factor)
    if ids < 4:
        assert "too few patches" in notes(cs.evaluate((reference > 0) + 1, reference))
    holds = "objects" if ids < 4 else "auto"
    result = cs.evaluate((reference > 0) + 1, reference, reference_holds=holds)
    assert result.classes["name"].tolist() == ["background", "objects"]
    assert result.means[["iou", "found", "f1"]].tolist() == [1, ids, 1]
    assert sorted(result.objects["reference_id"]) == [n * factor for n in range(1, ids + 1)]


def test_a_nucleus_inside_its_cytoplasm_is_a_class_not_an_object():
    cell = np.zeros((40, 40), np.uint8)
    cell[5:35, 5:35], cell[15:25, 15:25] = 1, 2
    assert cs.evaluate(cell > 0, cell).classes.loc[2, "iou"] == 0


def test_what_a_mask_holds_can_be_said(discs):
    assert len(cs.evaluate(discs, discs).classes) == 2
    result = cs.evaluate(discs, discs, reference_holds="classes", prediction_holds="classes")
    assert result.classes.index.tolist() == list(range(13))


def test_black_objects_on_white(ours):
    result = cs.evaluate(ours, ours == 1)
    assert result.pairing.rule == "inverted"
    assert result.classes["background"].tolist() == [False, True]
    assert result.means[["iou", "found"]].tolist() == [1, 12]


def test_a_swap_against_crowded_white_objects_is_not_taken_for_black_objects():
    cells = (np.indices((64, 64)) % 16 != 8).all(axis=0)
    assert cs.evaluate(2 - cells, cells * 255).means["iou"] == 0


@pytest.mark.parametrize("kind", ["blurred", "jpeg", "colour", "float", "three pixels"])
def test_soft_edges_are_not_classes(ours, kind):
    soft = gaussian_filter((ours == 2) * 1.0, 0.7)
    reference = np.rint(soft * 255).astype(np.uint8)
    if kind == "jpeg":
        PIL.Image.fromarray((ours == 2) * np.uint8(255)).save(file := io.BytesIO(), "JPEG")
        reference = np.array(PIL.Image.open(file))
    elif kind == "colour":
        reference = np.dstack([reference, reference // 2, 0 * reference])
    elif kind == "float":
        reference = soft
    elif kind == "three pixels":
        reference = (ours == 2) * np.uint8(255)
        reference[0, :3] = 3, 40, 90
    result = cs.evaluate(ours, reference)
    assert len(result.classes) == 2
    assert result.means["iou"] > 0.98
    assert "soft edges" in notes(result) or "fractions" in notes(result)


def test_a_thin_class_is_kept(ours):
    reference = (ours == 2) * np.uint8(255)
    reference[31] = 128
    assert cs.evaluate(ours, reference).classes.index.tolist() == [0, 128, 255]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, float])
def test_a_picture_is_refused(ours, dtype):
    picture = np.random.default_rng(0).random(ours.shape)
    if dtype is not float:
        picture = (picture * np.iinfo(dtype).max).astype(dtype)
    for masks in ((ours, picture), (picture, ours)):
        with pytest.raises(cs.InputError, match="looks like a picture"):
            cs.evaluate(*masks)


def test_a_partly_annotated_reference(three_classes):
    reference = three_classes.copy()
    reference[:, 64:] = 0
    prediction = three_classes.copy()
    prediction[:, 100:] = 2
    result = cs.evaluate(prediction, reference)
    assert result.classes["iou"].tolist() == [1, 1, 1]
    assert result.classes["extra"].sum() == 0
    assert "50.0%" in notes(result)
    swapped = cs.evaluate(renumbered(three_classes, 1, 3, 2), reference)
    assert swapped.classes["iou"].tolist() == [1, 0, 0]
    assert 0 in cs.evaluate(prediction, reference, unannotated=None).classes.index


@pytest.mark.parametrize("how", ["value", "nan", "ignore"])
def test_pixels_can_be_left_out(ours, how):
    reference, prediction, band = ours - 1.0, ours.copy(), np.zeros(ours.shape, bool)
    band[:32] = True
    prediction[band] = 2
    if how != "ignore":
        reference[band] = 255 if how == "value" else np.nan
    keywords = {"value": {"unannotated": 255}, "nan": {}, "ignore": {"ignore": band}}[how]
    result = cs.evaluate(prediction, reference, **keywords)
    assert result.means[["iou", "found", "extra"]].tolist() == [1, 8, 0]


@pytest.mark.parametrize("values", [(1, 2), (0, 1), (0, 255)])
def test_missing_predicted_pixels_are_errors_and_no_class(ours, values):
    prediction = ours.copy()
    prediction[:16, :32] = 0
    result = cs.evaluate(prediction, renumbered(ours, *values))
    assert result.pairing.classes == {0: None, 1: values[0], 2: values[1]}
    assert result.classes["precision"].tolist() == [1, 1]
    assert result.means["recall"] == (prediction == 2).sum() / (ours == 2).sum()


@pytest.mark.parametrize("values", [(1, 2), (0, 1), (0, 255)])
def test_empty_masks(ours, values):
    nothing, empty_reference = np.ones_like(ours), np.full(ours.shape, values[0])
    missed = cs.evaluate(nothing, renumbered(ours, *values))
    assert missed.means[["iou", "f1", "missed"]].tolist() == [0, 0, 12]
    invented = cs.evaluate(ours, empty_reference)
    assert invented.means[["iou", "extra"]].tolist() == [0, 12]
    both = cs.evaluate(nothing, empty_reference, measures="all")
    assert np.isnan(both.means["iou"])
    assert both.objects.empty


def test_the_pairing_can_be_changed(three_classes):
    result = cs.evaluate(three_classes, three_classes > 1, pairing={2: 1, 3: 1})
    assert result.classes["paired_with"].tolist() == ["1", "2, 3"]
    assert result.means["iou"] == 1
    assert "by hand" in repr(result)
    other_ground = cs.evaluate(three_classes, three_classes, background=3)
    assert other_ground.classes["background"].tolist() == [False, False, True]


@pytest.mark.parametrize(
    "keywords",
    [
        {"pairing": "best"},
        {"pairing": {1: "soil"}},
        {"measures": ["roundness"]},
        {"measures": "mean_intensity"},
        {"reference_holds": "cells"},
        {"match_iou": 0},
        {"ignore": np.ones((3, 3))},
        {"ignore": np.ones((96, 128))},
        {"spacing": (1, 2, 3)},
    ],
)
def test_mistakes_are_input_errors(ours, keywords):
    with pytest.raises(cs.InputError):
        cs.evaluate(ours, ours, **keywords)


def test_masks_that_do_not_line_up_are_both_named(ours):
    with pytest.raises(cs.InputError, match=r"prediction.*\(96, 128\).*reference.*\(95, 128\)"):
        cs.evaluate(ours, ours[1:])
    with pytest.raises(cs.InputError, match="read_labels"):
        cs.evaluate("mask.png", ours)


def test_strokes_are_no_objects_but_an_annotated_region_has_them(three_classes):
    strokes, region = np.zeros((2, *three_classes.shape), np.uint8)
    strokes[14:19, ::2] = three_classes[14:19, ::2] * (np.arange(0, 128, 2) % 32 % 16 == 0)
    region[:32] = three_classes[:32]
    result = cs.evaluate(three_classes, strokes, measures="all")
    assert result.means["iou"] == 1
    assert result.means[["f1", "auma_count", "auma_perimeter", "boundary_f"]].isna().all()
    assert result.objects.empty
    assert cs.evaluate(three_classes, region).classes["found"].sum() == 4
