"""Painting, and the mask that follows."""

import numpy as np
import pytest
from qtpy.QtWidgets import QAbstractButton, QScrollArea

import napari_chromaseg as cs


@pytest.mark.parametrize(
    ("name", "route", "model", "mask"),
    [
        ("Pixel Classifier", "menu", cs.PixelClassifier, "leaf mask"),
        ("Hybrid", "proxy", cs.Hybrid, "leaf hybrid mask"),
    ],
)
def test_painting_with_the_mouse_gives_the_mask_of_the_api(
    shown_viewer, open_widget, click, click_class, drag, settle, scene, expected, qtbot,
    name, route, model, mask,
):  # fmt: skip
    viewer, (image, _) = shown_viewer, scene()
    widget = open_widget(viewer, name, route)
    settle(widget)
    click(widget, "Segment")
    assert widget.status.is_problem and "Open an image" in widget.status.text

    viewer.add_image(image, name="leaf")
    settle(widget)
    assert "Start painting" in widget.status.text
    click(widget, "Start painting")
    drag(viewer, (10, 15), (30, 15), (50, 15))
    settle(widget)
    assert "Only 'Background' is painted" in widget.status.text and widget.model is None

    click_class(widget, 1)
    drag(viewer, (10, 45), (30, 45), (50, 45))
    settle(widget)
    strokes = viewer.layers["leaf strokes"]
    assert viewer.layers.selection.active is strokes and strokes.mode == "paint"
    assert (viewer.layers[mask].data[:, [5, 45]] == [1, 2]).all()
    np.testing.assert_array_equal(viewer.layers[mask].data, expected(image, strokes.data, model()))

    widget.outlines.unfold()
    widget.advanced.unfold()
    qtbot.wait(20)
    form = widget.native.findChild(QScrollArea)
    assert widget.native.width() <= 350 and form.horizontalScrollBar().maximum() == 0
    for button in widget.native.findChildren(QAbstractButton):
        assert not button.isVisible() or button.width() >= button.minimumSizeHint().width()


def test_fill_erase_undo_and_redo_each_update_the_same_layer(work, viewer, settle, expected):
    strokes = work.strokes

    def erase():
        strokes.paint((9, 15), 0)

    seen = []
    for change in (
        lambda: strokes.paint((30, 75), 3),
        lambda: strokes.fill((30, 75), 1),
        erase,
        strokes.undo,
        strokes.undo,
        strokes.redo,
    ):
        change()
        settle(work.widget)
        np.testing.assert_array_equal(work.mask.data, expected(work.image.data, strokes.data))
        seen.append(work.mask.data[5, 80])
    assert seen == [3, 1, 1, 1, 3, 1]
    assert [layer.name for layer in viewer.layers] == ["leaf", "leaf mask", "leaf strokes"]


def test_a_stroke_during_training_drops_the_older_result(work, settle, held_training, expected):
    training, shown = held_training(), []
    work.mask.events.set_data.connect(lambda _: shown.append(work.mask.data[5, 80]))
    work.strokes.paint((30, 75), 3)
    training.wait()
    assert work.mask.name == "leaf mask (updating)"
    work.strokes.paint((30, 75), 4)
    work.widget.segment()
    training.release()
    settle(work.widget)
    assert 3 not in shown and work.mask.name == "leaf mask"
    np.testing.assert_array_equal(work.mask.data, expected(work.image.data, work.strokes.data))


def test_without_live_update_the_mask_waits_and_says_so(work, settle, click):
    work.widget.live.value = False
    work.strokes.paint((30, 75), 3)
    settle(work.widget)
    assert work.mask.name == "leaf mask (out of date)" and 3 not in work.mask.data
    click(work.widget, "Segment")
    assert work.mask.name == "leaf mask" and work.mask.data[5, 80] == 3


def test_one_class_or_none_keeps_the_last_good_model(work, settle, click):
    widget, model, mask = work.widget, work.widget.model, work.mask.data.copy()
    work.strokes.data = np.where(work.strokes.data == 1, 1, 0).astype(np.uint16)
    click(widget, "Segment")
    assert widget.status.is_problem and "Only 'Class 1' is painted" in widget.status.text
    assert widget.model is model and work.mask.name == "leaf mask (out of date)"

    work.strokes.data = np.zeros_like(work.strokes.data)
    click(widget, "Segment")
    assert widget.model is model and "Nothing is painted" in widget.status.text
    np.testing.assert_array_equal(work.mask.data, mask)


def test_a_failed_training_keeps_the_last_good_model(work, settle, monkeypatch):
    widget, model, mask = work.widget, work.widget.model, work.mask.data.copy()

    def fail(*_, **__):
        raise RuntimeError("singular")

    with monkeypatch.context() as patch:
        patch.setattr(cs.PixelClassifier, "fit", fail)
        work.strokes.paint((30, 75), 3)
        settle(widget)
    assert widget.status.is_problem and "singular" in widget.status.text
    assert widget.model is model and work.mask.name == "leaf mask (out of date)"
    np.testing.assert_array_equal(work.mask.data, mask)

    work.strokes.paint((50, 75), 3)
    settle(widget)
    assert not widget.status.is_problem and work.mask.data[5, 80] == 3


def test_cancel_keeps_the_last_good_model(work, held_training, click, qtbot):
    widget, model, training = work.widget, work.widget.model, held_training()
    work.strokes.paint((30, 75), 3)
    training.wait()
    qtbot.waitUntil(lambda: widget.status.cancel_button.native.isVisibleTo(widget.native))
    click(widget, "Cancel")
    training.release()
    assert widget.status.text == "Cancelled." and widget.model is model
    assert work.mask.name == "leaf mask (out of date)" and 3 not in work.mask.data
    click(widget, "Segment")
    assert work.mask.data[5, 80] == 3


def test_closing_the_dock_mid_run_ends_the_work(work, viewer, held_training, open_widget, settle):
    training = held_training()
    work.strokes.paint((30, 75), 3)
    training.wait()
    viewer.window.remove_dock_widget(work.widget.native)
    training.release()
    work.strokes.paint((50, 75), 3)
    settle(work.widget)
    assert work.mask.name == "leaf mask (out of date)" and 3 not in work.mask.data

    settle(open_widget(viewer, "Pixel Classifier"))
    assert work.mask.name == "leaf mask" and work.mask.data[5, 80] == 3


@pytest.mark.parametrize("deleted", ["image", "strokes", "mask"])
def test_a_layer_deleted_mid_run(work, viewer, held_training, settle, deleted):
    training = held_training()
    work.strokes.paint((30, 75), 3)
    training.wait()
    viewer.layers.remove(getattr(work, deleted))
    training.release()
    settle(work.widget)
    assert not work.widget.status.is_problem
    if deleted != "image":
        assert viewer.layers["leaf mask"].data[5, 80] == 3
    else:
        assert 3 not in work.mask.data and "updating" not in work.mask.name


def test_layers_renamed_mid_run(work, viewer, held_training, settle):
    training = held_training()
    work.strokes.paint((30, 75), 3)
    training.wait()
    work.image.name, work.strokes.name, work.mask.name = "photo", "mine", "result"
    training.release()
    settle(work.widget)
    assert [layer.name for layer in viewer.layers] == ["photo", "result", "mine"]
    assert work.mask.data[5, 80] == 3 and work.widget.strokes.choice.current_choice == "mine"


def test_the_optional_layers_equal_the_api_and_go_when_unticked(
    viewer, open_widget, click, settle, scene
):
    image, strokes = scene()
    viewer.add_image(image, name="leaf")
    viewer.add_labels(strokes, name="Labels")
    widget = open_widget(viewer, "Hybrid")
    widget.clusters.value = 5
    widget.seed.setValue(3)
    for box in ("Uncertainty", "Probabilities", "Pixels that the network decided"):
        click(widget, box, wait=False)
    settle(widget)
    model = cs.Hybrid(n_clusters=5, seed=3).fit(image, strokes)
    for name, values in {
        "leaf hybrid mask": model.predict(image, strokes=strokes),
        "leaf hybrid uncertainty": model.uncertainty(image, strokes=strokes),
        "leaf hybrid probability of Class 2": model.predict_proba(image, strokes=strokes)[..., 1],
        "leaf decided by network": model.decided_by_network(image),
    }.items():
        np.testing.assert_array_equal(viewer.layers[name].data, values)

    click(widget, "Probabilities")
    viewer.layers.remove("leaf hybrid uncertainty")
    viewer.layers["Labels"].paint((30, 75), 1)
    settle(widget)
    assert not any("probability" in c.name or "uncertainty" in c.name for c in viewer.layers)


def test_the_published_method(work, click, expected):
    click(work.widget, "Published method (colour only)")
    assert work.widget.model.as_published
    published = expected(work.image.data, work.strokes.data, cs.PixelClassifier.paper())
    np.testing.assert_array_equal(work.mask.data, published)


def test_paint_here_next_steps_through_places(work, viewer, click, settle):
    work.image.scale = work.strokes.scale = (2, 2)
    places = []
    for number in (1, 2):
        click(work.widget, "Paint here next")
        assert work.widget.status.text.startswith(f"Place {number} of")
        ring = viewer.layers["leaf: paint here"]
        places.append(tuple(ring.data[0].astype(int)))
        np.testing.assert_allclose(viewer.scene.camera.center[-2:], 2 * ring.data[0])
    assert places[0] != places[1] and not work.strokes.data[places[1]]
    assert viewer.layers.selection.active is work.strokes and work.strokes.mode == "paint"

    work.strokes.paint(places[1], 2)
    settle(work.widget)
    assert not ring.visible
    click(work.widget, "Paint here next")
    assert work.widget.status.text.startswith("Place 1 of") and ring.visible
