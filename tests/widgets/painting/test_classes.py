"""Classes, and several images that share them."""

import numpy as np
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QLineEdit

import napari_chromaseg as cs
from napari_chromaseg.widgets.layers.source import source_of
from napari_chromaseg.widgets.painting.handover import start_painting


def test_ids_and_colours_come_back_as_painted(viewer, open_widget, settle, scene, class_rows):
    image, strokes = scene(ids=(2, 7, 300))
    viewer.add_image(image, name="leaf")
    painted = viewer.add_labels(strokes, name="leaf - Labels")
    colours = [painted.colormap.map(class_id)[:3] for class_id in (2, 7, 300)]
    widget = open_widget(viewer, "Pixel Classifier")
    settle(widget)
    mask = viewer.layers["leaf mask"]
    assert (mask.data[:, [5, 45, 85]] == [2, 7, 300]).all()
    assert class_rows(widget) == [(f"Class {i}", "90 painted") for i in (2, 7, 300)]
    for layer in (mask, painted):
        shown = [layer.colormap.map(class_id)[:3] for class_id in (2, 7, 300)]
        np.testing.assert_allclose(shown, colours, atol=1 / 255)


def test_adding_renaming_recolouring_and_removing(
    shown_viewer, open_widget, click, click_class, class_rows, settle, scene, monkeypatch
):
    viewer = shown_viewer
    viewer.add_image(scene()[0], name="leaf")
    widget = open_widget(viewer, "Pixel Classifier")
    click(widget, "Add class")
    strokes, table = viewer.layers["leaf strokes"], widget.classes.list
    assert strokes.selected_label == 3
    assert "Type a name" in widget.status.text
    table.findChild(QLineEdit).setText("<b>Sky</b>")  # typed, but not ended with Enter
    strokes.paint((30, 75), 3)
    click_class(widget, 1)
    strokes.paint((30, 45), strokes.selected_label)
    settle(widget)
    mask, count = viewer.layers["leaf mask"], f"{(strokes.data == 2).sum()} painted"
    assert set(np.unique(mask.data)) == {2, 3}
    assert class_rows(widget) == [
        ("Background", "not painted"),
        ("Object", count),
        ("<b>Sky</b>", count),
    ]

    model = widget.model
    table.item(1, 1).setText("Leaf")
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#00ff00"))
    table.cellDoubleClicked.emit(1, 0)
    settle(widget)
    assert widget.model is model
    assert model.class_names == mask.metadata["class_names"] == {2: "Leaf", 3: "<b>Sky</b>"}
    for layer in (mask, strokes):
        np.testing.assert_array_equal(layer.colormap.map(2)[:3], [0, 1, 0])

    click_class(widget, 2)
    click(widget, "Remove")
    assert 3 not in strokes.data and len(class_rows(widget)) == 2
    assert "Ctrl+Z" in widget.status.text
    strokes.undo()
    settle(widget)
    assert "Ctrl+Z" not in widget.status.text
    assert class_rows(widget)[2] == ("<b>Sky</b>", count)
    assert widget.model.class_names[3] == "<b>Sky</b>"


def test_a_class_added_on_a_second_image_is_pooled(work, viewer, click, settle, scene):
    widget, other = work.widget, scene(seed=1, shape=(70, 120))[0]
    second = viewer.add_image(other, name="second")
    settle(widget)
    assert "'second'" in widget.status.text
    widget.picker.layer.value = second
    settle(widget)
    np.testing.assert_array_equal(viewer.layers["second mask"].data, widget.model.predict(other))

    click(widget, "Start painting")
    assert not (work.strokes.visible or work.mask.visible)
    strokes = viewer.layers["second strokes"]
    strokes.paint((30, 100), 3)
    settle(widget)
    pooled = cs.PixelClassifier().fit([work.image.data, other], [work.strokes.data, strokes.data])
    np.testing.assert_array_equal(viewer.layers["second mask"].data, pooled.predict(other))
    assert work.mask.name == "leaf mask (out of date)"

    viewer.layers.selection.active = work.strokes
    settle(widget)
    assert work.mask.name == "leaf mask" and work.mask.data[5, 80] == 3
    assert work.mask.visible and work.strokes.visible and not second.visible

    widget.strokes.pool_list.itemWidget(widget.strokes.pool_list.item(1)).click()
    settle(widget)
    assert widget.model.classes == (1, 2)


def test_images_with_other_classes_or_channels_are_not_pooled(viewer, open_widget, click, settle):
    widget = open_widget(viewer, "Pixel Classifier")
    viewer.open_sample("napari-chromaseg", "tissue")
    viewer.open_sample("napari-chromaseg", "seedlings")
    settle(widget)
    assert widget.model.class_names == {1: "Soil", 2: "Plant"}
    assert viewer.layers["Stained tissue strokes"].metadata["class_names"][1] == "Background"

    widget.picker.layer.value = viewer.add_image(np.eye(40), name="grey")
    settle(widget)
    assert widget.status.is_problem and "3 channel" in widget.status.text
    assert "grey mask" not in viewer.layers
    click(widget, "Start painting")
    assert "Background" in widget.status.text and not widget.status.is_problem


def test_too_many_classes_get_a_message(work, settle, class_rows):
    work.strokes.data = np.arange(64 * 90, dtype=np.uint16).reshape(64, 90)
    settle(work.widget)
    assert "limit is 64" in work.widget.status.text and len(class_rows(work.widget)) == 2


def test_starter_strokes_never_cover_the_users_own(viewer, scene, settle):
    image, starter = scene()
    source = source_of(viewer, viewer.add_image(image, name="leaf"))
    names, colours = {1: "Soil", 2: "Leaf"}, {1: "#aa5500", 2: "#00aa00"}
    widget = start_painting(viewer, source, starter, names, colours)
    settle(widget)
    assert (widget.model.class_names, widget.model.class_colours) == (names, colours)

    strokes = viewer.layers["leaf strokes"]
    strokes.data = np.zeros_like(starter)
    strokes.paint((9, 15), 3)
    own = strokes.data.copy()
    assert start_painting(viewer, source, starter, names, colours) is widget
    settle(widget)
    np.testing.assert_array_equal(strokes.data, np.where(own, own, starter))

    start_painting(viewer, source, starter, {1: "Leaf", 2: "Soil"}, colours)
    settle(widget)
    np.testing.assert_array_equal(strokes.data, np.where(own, own, starter))
    assert widget.model.class_names == {1: "Leaf", 2: "Soil"}
    widget.stop()
