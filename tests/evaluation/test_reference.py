"""What a reference means never depends on the prediction."""

import numpy as np
import pytest
import shapely

import napari_chromaseg as cs


def poor_predictions(truth):
    rng = np.random.default_rng(0)
    left = np.indices(truth.shape)[1] < 90
    yield truth
    yield np.where(left & (truth == 1), 2, truth)  # most of the background is called object
    yield np.where(truth == 1, rng.integers(1, 4, truth.shape), truth)
    yield np.where(truth == 1, 3, truth)
    yield np.where(truth == 2, 3, np.where(truth == 3, 1, truth))
    yield np.array([0, 1, 3, 2])[truth]
    yield np.array([0, 2, 1, 3])[truth]
    yield np.full(truth.shape, 3)


@pytest.mark.parametrize("values", [(0, 2, 3), (0, 1, 2), (1, 2, 3)])
def test_a_complete_reference_is_scored_everywhere_however_poor_the_prediction(
    three_classes, values
):
    reference = np.array([0, *values])[three_classes]
    for prediction in poor_predictions(three_classes):
        pairs = [(prediction == c, three_classes == c) for c in (2, 3)]
        expected = [(ours & true).sum() / (ours | true).sum() for ours, true in pairs]
        result = cs.evaluate(prediction, reference)
        assert result.classes.loc[list(values[1:]), "iou"].tolist() == pytest.approx(expected)
        assert result.confusion.to_numpy().sum() == reference.size


@pytest.mark.parametrize("everything", [2, 255, True])
@pytest.mark.parametrize("values", [(0, 1), (0, 255), (1, 2)])
def test_an_all_object_prediction_is_paired_with_the_objects(discs, everything, values):
    result = cs.evaluate(np.full(discs.shape, everything), np.where(discs, *values[::-1]))
    assert result.classes["iou"].tolist() == [0, np.mean(discs > 0)]
    assert result.means["recall"] == 1


def test_black_stays_the_object_when_the_prediction_is_inside_out(discs):
    reference = np.where(discs, 0, 255)
    assert cs.evaluate(1 + (discs > 0), reference).means["iou"] == 1
    assert cs.evaluate(1 + (discs == 0), reference).means["iou"] == 0
    assert cs.evaluate(1 + (discs == 0), reference, background=0).means["iou"] == 1


def test_strokes_are_recognised_whatever_is_predicted(three_classes):
    strokes = np.zeros_like(three_classes)
    strokes[31:34, 5:100] = 1
    strokes[16, 12:21], strokes[16, 44:53] = three_classes[16, 16], three_classes[16, 48]
    for prediction in poor_predictions(three_classes):
        assert cs.evaluate(prediction, strokes).confusion.to_numpy().sum() == np.sum(strokes > 0)


def test_planes_that_nobody_annotated_are_left_out(three_classes):
    reference = np.zeros((5, *three_classes.shape), np.uint8)
    reference[2] = three_classes
    assert cs.evaluate(np.stack([three_classes] * 5), reference).means["iou"] == 1


def test_the_headline_gives_the_count_and_the_signed_area(discs):
    fewer = cs.evaluate(1 + np.isin(discs, range(1, 10)), discs)
    change = np.isin(discs, range(1, 10)).sum() / np.count_nonzero(discs) - 1
    assert fewer.headline.startswith(f"9 objects against 12, area {change:+.0%}, IoU")
    assert repr(fewer).startswith(fewer.headline)


@pytest.mark.parametrize("kind", ["mask", "polygon"])
def test_regions_limit_the_score(discs, kind):
    prediction, top = 1 + (discs > 0), np.indices(discs.shape)[0] < 32
    prediction[~top] = 2
    regions = top if kind == "mask" else {"top": shapely.box(0, 0, 128, 32)}
    result = cs.evaluate(prediction, discs, regions=regions)
    assert result.means[["iou", "found", "missed", "extra"]].tolist() == [1, 4, 0, 0]
    assert "outside the regions" in " ".join(result.notes)
