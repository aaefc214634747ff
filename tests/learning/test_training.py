"""Each mechanism of training, on a scene that is segmented badly without it."""

import numpy as np
from scipy.ndimage import gaussian_filter

import napari_chromaseg as cs
from napari_chromaseg.learning.network.conditioning import conditioning
from napari_chromaseg.learning.network.weighting import commonness
from napari_chromaseg.learning.starter_strokes import starter_strokes


def field(sigma, seed):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=(256, 256)), sigma)
    return values / values.std()


def classes(is_object):
    return 1 + is_object.astype(np.uint8)


LINES = np.abs(field(9, 0)) < 0.15
BLOBS = field(10, 0) > 0.3
RED_AGAINST_BLUE = np.array([1, 0, -1])


def segmented(image, strokes, other=None):
    model = cs.PixelClassifier().fit(image, strokes, labels_are="strokes")
    return model.predict(image if other is None else other) == 2


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def dabs_within(region, count):
    inside = np.argwhere(gaussian_filter(region * 1.0, 3) > 0.99)
    for row, column in np.random.default_rng(0).permutation(inside)[:count]:
        yield np.s_[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5]


def test_conditioning_keeps_faint_lines_from_drowning_beside_a_strong_edge():
    image = 0.6 - 0.02 * gaussian_filter(LINES * 1.0, 0.7) + 0.04 * field(14, 1)
    image += 0.004 * field(0, 2)
    truth = classes(LINES)
    image[:6], truth[:6] = 0, 1
    assert iou(segmented(image, starter_strokes(truth))[30:], LINES[30:]) > 0.6


def test_augmentation_prepares_for_a_darker_image():
    image = 0.5 - 0.15 * gaussian_filter(LINES * 1.0, 1) + 0.04 * field(1, 2)
    assert iou(segmented(image, classes(LINES), image - 0.12), LINES) > 0.4


def test_an_object_far_wider_than_the_painted_ones_is_not_hollowed_out():
    rows, columns = np.indices((500, 500))
    small, wide = np.hypot(rows - 70, columns - 70) < 35, np.hypot(rows - 320, columns - 320) < 160
    image = np.random.default_rng(0).normal(80, 5, small.shape) + 90 * (small | wide)
    strokes = np.zeros(image.shape, np.uint8)
    strokes[66:74, 45:95], strokes[10:140, 112:118], strokes[170:176, 10:160] = 2, 1, 1
    assert iou(segmented(image, strokes), small | wide) > 0.9


def test_a_field_full_of_object_is_known_from_one_small_object():
    rows, columns = np.indices((256, 256))
    ground, strokes = 80 + 5 * field(0, 0), np.zeros((256, 256), np.uint8)
    image = ground + 90 * (np.hypot(rows - 70, columns - 70) < 12)
    strokes[68:72, 61:79], strokes[10:140, 112:118], strokes[170:176, 10:160] = 2, 1, 1
    assert segmented(image, strokes, ground + 90).mean() > 0.9


def test_augmentation_prepares_for_a_noisier_image():
    clean = 0.5 - 0.15 * gaussian_filter(LINES * 1.0, 1.5) + 0.04 * field(2, 3)
    found = segmented(clean + 0.02 * field(0, 2), classes(LINES), clean + 0.05 * field(0, 4))
    assert iou(found, LINES) > 0.4


def test_augmentation_prepares_for_weaker_edges():
    lines, ground = gaussian_filter(LINES * 1.0, 1) + 0.1 * field(1, 2), 0.5 + 0.05 * field(14, 3)
    assert (
        iou(segmented(ground - 0.15 * lines, classes(LINES), ground - 0.08 * lines), LINES) > 0.39
    )


def test_augmentation_keeps_a_clean_image_from_teaching_trust_in_tiny_differences():
    clean = 0.5 - 0.15 * gaussian_filter(LINES * 1.0, 1.5) + 0.02 * field(6, 3)
    assert iou(segmented(clean, classes(LINES), clean + 0.025 * field(0, 4)), LINES) > 0.56


def test_augmentation_prepares_for_another_tint():
    grey, hue = 0.6 - 0.1 * BLOBS + 0.04 * field(3, 1), 0.02 * BLOBS + 0.012 * field(3, 2)
    image = grey[..., None] + hue[..., None] * RED_AGAINST_BLUE
    found = segmented(image, starter_strokes(classes(BLOBS)), image - 0.02 * RED_AGAINST_BLUE)
    assert iou(found, BLOBS) > 0.6


def test_conditioning_holds_back_the_features_that_say_nothing_of_the_classes():
    grey = 0.5 + 0.08 * field(2, 1) * np.exp(0.5 * field(15, 7))
    hue = 0.04 * BLOBS + 0.035 * field(1, 5)
    strokes = starter_strokes(classes(BLOBS))
    strokes[:, 128:] = 0
    image = grey[..., None] + hue[..., None] * RED_AGAINST_BLUE
    assert iou(segmented(image, strokes), BLOBS) > 0.69


def test_typicality_keeps_many_dabs_on_dirt_from_outweighing_the_objects():
    clean, strokes = 0.5 + 0.1 * BLOBS + 0.04 * field(2, 1), starter_strokes(classes(BLOBS))
    image = clean.copy()
    for dab in dabs_within(BLOBS, 60):
        image[dab], strokes[dab] = 0.4, 2
    assert iou(segmented(image, strokes, clean), BLOBS) > 0.38


def test_priors_hold_a_rare_class_back():
    objects = field(4, 0) > 1.8
    image = 0.5 + 0.08 * objects + 0.04 * field(3, 1)
    assert segmented(image, starter_strokes(classes(objects))).sum() < 2.4 * objects.sum()


def test_agreement_keeps_contradicted_strokes_from_bending_the_model():
    objects = field(10, 0) > 0.3
    image, strokes = 0.5 + 0.1 * objects + 0.02 * field(1, 1), starter_strokes(classes(objects))
    for dab in dabs_within(~objects, 5):
        strokes[dab] = 2
    assert iou(segmented(image, strokes), objects) > 0.89


def test_paint_on_a_speck_of_dirt_counts_for_less_than_paint_on_the_background():
    objects = field(10, 0) > 0.3
    image, strokes = 0.5 + 0.1 * objects + 0.02 * field(1, 1), starter_strokes(classes(objects))
    for dab in dabs_within(~objects, 3):
        image[dab], strokes[dab] = 0.1, 1
    data = cs.PixelClassifier().fit(image, strokes)._training_data
    weights, brightness = commonness(data, conditioning(data)), data.painted[0]
    is_dirt = brightness < (brightness.min() + np.median(brightness)) / 2
    assert weights[is_dirt].mean() < 0.7 * weights[~is_dirt & (data.targets == 0)].mean()
