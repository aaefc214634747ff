import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_chromaseg as cs


@pytest.fixture
def nuclei(discs):
    return np.random.default_rng(0).normal(np.where(discs > 0, 120 + 60 * (discs % 2), 30), 8)


MASKS = {
    "0/255": lambda discs: (discs > 0) * np.uint8(255),
    "0/1": lambda discs: (discs > 0).astype(np.uint8),
    "bool": lambda discs: discs > 0,
    "black on white": lambda discs: (discs == 0) * np.uint8(255),
    "False on True": lambda discs: discs == 0,
    "soft edges": lambda discs: np.rint(gaussian_filter((discs > 0) * 255.0, 0.5)).astype(np.uint8),
    "an id per object": lambda discs: discs,
    "scattered ids": lambda discs: discs * 1000,
}


@pytest.mark.parametrize("store", MASKS.values(), ids=MASKS)
def test_binary_and_instance_masks_give_background_and_object(nuclei, discs, store):
    model = cs.PixelClassifier().fit(nuclei, store(discs))
    assert model.class_names == {1: "Background", 2: "Object"}
    assert np.mean(model.predict(nuclei) == 1 + (discs > 0)) > 0.995


def test_masks_that_disagree_on_which_level_is_the_background_are_asked_about(nuclei, discs):
    masks = [MASKS[name](discs) for name in ("0/255", "black on white")]
    with pytest.raises(cs.InputError, match="'inverted'"):
        cs.PixelClassifier().fit([nuclei, nuclei], masks)
    as_stated = cs.PixelClassifier().fit(nuclei, masks[1], labels_are="mask")
    assert np.mean(as_stated.predict(nuclei) == 1 + (discs == 0)) > 0.995


def test_a_class_mask_with_0_is_asked_about_and_keeps_its_background(nuclei, three_classes):
    with pytest.raises(cs.InputError, match="labels_are"):
        cs.PixelClassifier().fit(nuclei, three_classes - 1)
    model = cs.PixelClassifier().fit(nuclei, three_classes - 1, labels_are="mask")
    assert np.mean(model.predict(nuclei) == three_classes) > 0.99
    as_strokes = cs.PixelClassifier().fit(nuclei, three_classes - 1, labels_are="strokes")
    assert as_strokes.classes == (1, 2)
    with pytest.raises(cs.InputError, match="strokes, mask, objects"):
        cs.PixelClassifier().fit(nuclei, three_classes, labels_are="classes")


def test_carefully_filled_objects_with_a_dab_of_background_are_strokes(nuclei, three_classes):
    strokes = np.where(three_classes > 1, three_classes, 0)
    strokes[30:33, 30:33] = 1
    assert cs.PixelClassifier().fit(nuclei, strokes).class_names[1] == "Class 1"


def test_five_classes_of_one_stroke_each_are_not_objects():
    image = np.random.default_rng(0).normal(np.arange(100) // 20 * 40, 5, (60, 100))
    strokes = np.zeros(image.shape, np.uint8)
    strokes[10:50, 10::20] = [1, 2, 3, 4, 5]
    assert cs.PixelClassifier().fit(image, strokes).classes == (1, 2, 3, 4, 5)


def test_two_dabs_are_strokes_even_on_edges():
    image, strokes = np.random.default_rng(0).normal(100, 2, (60, 60)), np.zeros((60, 60), np.uint8)
    for class_id, place in enumerate((np.s_[10:17, 10:17], np.s_[40:47, 40:47]), 1):
        image[place], strokes[place] = 200 * (class_id - 1), class_id
    assert cs.PixelClassifier().fit(image, strokes).classes == (1, 2)
