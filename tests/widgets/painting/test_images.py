"""The images that labs have: transforms, axes, channels, pyramids."""

import dask.array as da
import numpy as np
import pytest

import napari_chromaseg as cs


@pytest.fixture
def paint(open_widget, click, settle, viewer):
    """Start painting on the topmost image, and put these strokes in the new layer."""

    def paint(strokes, widget=None):
        widget = widget or open_widget(viewer, "Pixel Classifier")
        click(widget, "Start painting")
        layer = widget.strokes.layer
        layer.data = strokes.reshape(layer.data.shape)
        settle(widget)
        assert not widget.status.is_problem, widget.status.text
        return widget, viewer.layers[f"{widget.picker.source.name} mask"]

    return paint


def test_strokes_and_mask_lie_on_a_transformed_image_and_follow_it(viewer, scene, paint, settle):
    image, strokes = scene()
    layer = viewer.add_image(
        image, scale=(0.5, 0.5), translate=(7, -3), rotate=20, shear=[0.1], units=("um", "um")
    )
    widget, mask = paint(strokes)
    for _ in range(2):
        for other in (mask, widget.strokes.layer):
            assert other.units == layer.units
            for corner in [(0, 0), (63, 0), (0, 89)]:
                np.testing.assert_allclose(other.data_to_world(corner), layer.data_to_world(corner))
        layer.scale, layer.translate = (2, 2), (40, 1)
        settle(widget)
    assert widget.model.signature.spacing[0] == pytest.approx(2)


def test_labels_that_do_not_fit_get_a_message_naming_both(work, viewer, click):
    widget, mask = work.widget, work.mask.data.copy()
    other = viewer.add_labels(np.ones((10, 20), int), name="small")
    click(widget, "Segment")
    widget.strokes.choice.value = other
    assert widget.status.is_problem
    assert all(part in widget.status.text for part in ("'small'", "(10, 20)", "'leaf'", "(64, 90)"))

    work.strokes.translate = (5, 0)
    assert widget.strokes.choice.value is work.strokes
    click(widget, "Segment")
    assert "'leaf strokes' (64, 90) does not lie on 'leaf' (64, 90)" in widget.status.text
    np.testing.assert_array_equal(work.mask.data, mask)


def test_czyx_loses_its_channel_axis_and_keeps_its_spacing(viewer, scene, paint, expected):
    image, strokes = scene(shape=(5, 64, 90))
    image = np.moveaxis(image, -1, 0)
    viewer.add_image(image, scale=(1, 4, 0.5, 0.5), translate=(0, 1, 2, 3))
    widget, mask = paint(strokes)
    assert widget.picker.axes.current_choice.startswith("CZYX (a guess)")
    assert (list(mask.scale), list(mask.translate)) == ([4, 0.5, 0.5], [1, 2, 3])
    api = expected(image, strokes, axes="CZYX", spacing=(4, 0.5, 0.5))
    np.testing.assert_array_equal(mask.data, api)


def test_a_guess_of_axes_can_be_changed(viewer, scene, paint, settle, expected):
    image, strokes = scene(shape=(6, 64, 90))
    viewer.add_image(image[..., 1])
    widget, mask = paint(strokes)
    assert widget.model.signature.is_volume
    widget.picker.axes.value = "TYX"
    settle(widget)
    assert not widget.model.signature.is_volume
    np.testing.assert_array_equal(mask.data, expected(image[..., 1], strokes, axes="TYX"))


def test_one_stroke_serves_all_channels_of_a_time_series(viewer, scene, open_widget, click, settle):
    image = np.moveaxis(scene(shape=(2, 64, 90))[0], -1, 1)
    viewer.add_image(image, name="film", axis_labels=("t", "c", "y", "x"))
    widget = open_widget(viewer, "Pixel Classifier")
    click(widget, "Start painting")
    strokes = viewer.layers["film strokes"]
    for channel, column, class_id in [(0, 15, 1), (2, 45, 2)]:
        strokes.paint(strokes.world_to_data((1, channel, 30, column)), class_id)
    settle(widget)
    mask = viewer.layers["film mask"]
    for channel in range(3):
        viewer.dims.point = (0, channel, 0, 0)
        assert mask.get_value((0, channel, 5, 45), world=True) == 2


@pytest.mark.parametrize("kind", ["singleton axes", "opaque", "not finite", "tiny"])
def test_awkward_images(viewer, scene, paint, expected, kind):
    image, strokes = scene()
    grey = image[..., 1].astype(np.float32)
    if kind == "singleton axes":
        viewer.add_image(grey[None, None], scale=(1, 1, 2, 2))
        api = expected(grey, strokes, spacing=(2, 2))
    elif kind == "opaque":
        viewer.add_image(np.dstack([image, np.full(grey.shape, 255, np.uint8)]))
        api = expected(image, strokes)
    elif kind == "not finite":
        grey[0, :2] = np.nan, np.inf
        viewer.add_image(grey, contrast_limits=(0, 255))
        api = expected(grey, strokes)
        assert not api[0, :2].any() and api[1:].all()
    else:
        grey, strokes = grey[8:11, 15:50:10], strokes[8:11, 15:50:10]
        viewer.add_image(grey)
        api = expected(grey, strokes)
    _, mask = paint(strokes)
    np.testing.assert_array_equal(mask.data.squeeze(), api)
    np.testing.assert_array_equal(mask.scale[-2:], viewer.layers[0].scale[-2:])


def test_split_channels_are_one_image_and_the_choice_is_in_the_model(
    viewer, scene, paint, settle, expected
):
    image, strokes = scene()
    viewer.add_image(image, channel_axis=-1, name="cells")
    widget, mask = paint(strokes)
    np.testing.assert_array_equal(mask.data, expected(image, strokes))
    ticks = widget.picker.channels
    ticks.itemWidget(ticks.item(1)).click()
    settle(widget)
    assert widget.model.signature.channels == (0, 2)
    np.testing.assert_array_equal(mask.data, expected(image, strokes, channels=(0, 2)))
    np.testing.assert_array_equal(widget.model.predict(image), mask.data)


def test_a_dask_pyramid_is_computed_only_where_it_is_seen(
    shown_viewer, open_widget, click, settle, scene, qtbot
):
    viewer, finest_reads = shown_viewer, []
    image = np.tile(scene()[0], (20, 23, 1))[..., 1]

    def note(block):
        finest_reads.append(block.shape)
        return block

    finest = da.from_array(image.repeat(2, 0).repeat(2, 1), 512).map_blocks(note, meta=image[:0])
    levels = [finest, da.from_array(image, 512), da.from_array(image[::2, ::2], 512)]
    layer = viewer.add_image(levels, name="slide", contrast_limits=(0, 255))
    layer.visible = False  # so that napari itself reads nothing
    widget = open_widget(viewer, "Pixel Classifier")
    widget.picker.level.value = 1
    widget.ready_to_paint()
    layer.visible = False
    viewer.scene.camera.center, viewer.scene.camera.zoom = (100, 100), 4
    qtbot.wait(200)
    finest_reads.clear()
    strokes = viewer.layers["slide strokes"]
    strokes.brush_size = 5
    strokes.paint((30, 15), 1)
    strokes.paint((30, 45), 2)
    settle(widget)
    mask = viewer.layers["slide mask (incomplete)"]
    assert mask.data[:100, :100].all() and not mask.data[-100:, -100:].any()
    np.testing.assert_allclose(mask.data_to_world((-0.5, -0.5)), (-0.5, -0.5))
    assert list(mask.scale) == [2, 2]

    viewer.scene.camera.center = (2500, 4100)
    qtbot.waitUntil(lambda: bool(mask.data[-1, -1]), timeout=30_000)
    assert not mask.data[0, -1]

    click(widget, "Segment")
    assert mask.name == "slide mask" and not finest_reads
    api = cs.PixelClassifier().fit(image, strokes.data, spacing=(2, 2)).predict(image)
    np.testing.assert_array_equal(mask.data, api)


def test_the_plane_in_view_comes_first(viewer, scene, paint, settle):
    image, strokes = scene(shape=(12, 64, 90))
    viewer.add_image(image, axis_labels=("t", "y", "x"))
    viewer.dims.set_point(0, 9)
    widget, mask = paint(strokes)
    updated = []
    mask.events.set_data.connect(lambda _: updated.append(np.flatnonzero(mask.data[:, 5, 80] == 3)))
    widget.strokes.layer.paint((2, 30, 75), 3)
    settle(widget)
    assert list(updated[0]) == [9] and len(updated[-1]) == 12
