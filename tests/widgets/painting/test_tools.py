"""Other ways to strokes than the brush, and the manners of the form."""

import threading

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication
from shapely import box

import napari_chromaseg as cs
from napari_chromaseg.defaults import MAX_SEED
from napari_chromaseg.measurement.outlines import Outline
from napari_chromaseg.widgets.layers.placement import check_aligned
from napari_chromaseg.widgets.layers.source import source_of
from napari_chromaseg.widgets.layers.view import look_at, view_of


def test_fill_to_borders_paints_the_clicked_region_as_one_step(
    shown_viewer, open_widget, click, drag, settle, scene
):
    shown_viewer.add_image(scene()[0], name="leaf")
    widget = open_widget(shown_viewer, "Pixel Classifier")
    click(widget, "Fill to borders")
    widget.classes.paint_with(2)
    drag(shown_viewer, (30, 45))
    settle(widget)
    strokes = shown_viewer.layers["leaf strokes"]
    assert (strokes.data[:, 33:57] == 2).mean() > 0.95
    assert not strokes.data[:, :28].any() and not strokes.data[:, 62:].any()
    strokes.undo()
    assert not strokes.data.any()
    strokes.mode = "paint"
    assert not widget.border_fill.box.value


def test_outlines_become_strokes(work, viewer, click, settle, tmp_path):
    widget = work.widget
    viewer.add_shapes([[(28.75, 1.75), (28.75, 4.75), (30.75, 4.75), (30.75, 1.75)]], scale=(2, 2))
    widget.classes.paint_with(1)
    before = work.strokes.data.copy()
    click(widget, "Add shapes")
    before[58:62, 4:10] = 1
    assert_array_equal(work.strokes.data, before)

    cs.write_outlines(tmp_path / "a.geojson", [Outline(box(70, 5, 80, 9), kind="Sky")])
    widget.outlines.add_file(tmp_path / "a.geojson")
    settle(widget)
    before[5:9, 70:80] = 3
    assert_array_equal(work.strokes.data, before)
    assert widget.model.class_names[3] == "Sky"


def test_a_layer_that_may_be_a_whole_mask_is_asked_about(viewer, open_widget, settle, scene):
    viewer.add_image(scene()[0], name="leaf")
    mask = np.zeros((64, 90), np.uint8)
    mask[:, 30:60] = 255
    given = viewer.add_labels(mask.copy(), name="leaf labels")
    widget = open_widget(viewer, "Pixel Classifier")
    settle(widget)
    assert "strokes or a whole mask" in widget.status.text and widget.model is None
    widget.strokes.kind.value = "mask"
    settle(widget)
    assert widget.model.class_names == {1: "Background", 2: "Object"}
    assert_array_equal(widget.model.predict(scene(seed=1)[0])[:, [10, 45, 80]] == [1, 2, 1], True)
    assert_array_equal(given.data, mask)


def test_an_unknown_bit_depth_is_asked_for(work, viewer, settle):
    widget, noise = work.widget, np.random.default_rng(0).integers(0, 16, work.image.data.shape)
    deeper = (work.image.data.astype(int) * 16 + noise).astype(np.uint16)
    widget.picker.layer.value = viewer.add_image(deeper, name="deeper", rgb=True)
    settle(widget)
    assert "Bit depth" in widget.status.text and "deeper mask" not in viewer.layers
    widget.picker.bit_depth.value = 12
    settle(widget)
    assert (viewer.layers["deeper mask"].data[:, :55] == work.mask.data[:, :55]).mean() > 0.97


def test_the_looks_of_the_mask_the_swatch_the_wheel_and_the_seed(work, click, settle):
    widget, mask = work.widget, work.mask
    assert [mask.colormap.map(class_id)[3] for class_id in (1, 2)] == [0, 1]
    widget.overlays.look.value = "Fills, background too"
    assert mask.colormap.map(1)[3] == 1
    widget.overlays.look.value = "Outlines"
    assert mask.contour and not mask.colormap.map(1)[3]

    click(widget, "Add class")
    swatch = widget.classes.list.item(2, 0).icon().pixmap(8).toImage().pixelColor(2, 2)
    assert_allclose(work.strokes.colormap.map(3), swatch.getRgbF(), atol=0.01)

    keys = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase)
    for control in (widget.overlays.look.native, widget.seed):
        wheel = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *keys, False)
        QApplication.sendEvent(control, wheel)
    assert widget.overlays.look.value == "Outlines" and widget.seed.value() == 0

    widget.seed.setValue(MAX_SEED)
    settle(widget)
    assert widget.model.seed == MAX_SEED


def test_a_stroke_reads_no_lazy_pixels_on_the_gui_thread(viewer, open_widget, settle, scene):
    image, strokes = scene()
    readers = []

    def note(block):
        readers.append(threading.current_thread())
        return block

    opaque = np.dstack([image, np.full(strokes.shape, 255, np.uint8)])
    viewer.add_image(da.from_array(opaque).map_blocks(note, meta=opaque[:0]), name="a", rgb=True)
    layer = viewer.add_labels(strokes, name="a strokes")
    widget = open_widget(viewer, "Pixel Classifier")
    settle(widget)
    readers.clear()
    layer.paint((30, 75), 3)
    settle(widget)
    assert widget.model.classes == (1, 2, 3) and threading.main_thread() not in readers


def test_units_are_converted_as_napari_does(viewer):
    volume = np.zeros((8, 40, 50), np.uint8)
    image = viewer.add_image(volume, scale=(2, 0.5, 0.5), units=["um"] * 3)
    aligned = viewer.add_labels(volume, scale=(2000, 500, 500), units=["nm"] * 3)
    check_aligned(aligned, image)
    with pytest.raises(cs.InputError, match="does not lie on"):
        check_aligned(viewer.add_labels(volume, scale=(2, 0.5, 0.5), units=["nm"] * 3), image)

    source = source_of(viewer, image)
    look_at(viewer, source, (5, 10, 20))
    assert_allclose(viewer.scene.camera.center[-2:], (5000, 10000))
    assert viewer.dims.point[0] == pytest.approx(10000)
    viewer.scene.camera.zoom = max(viewer.canvas.size) / (10 * 500)
    view = view_of(viewer, source)
    assert view["Z"] == (5, 6) and 14 <= view["X"][0] < 20 < view["X"][1] <= 27


def test_the_dock_leads_on_to_the_check_the_objects_and_the_folder(work, viewer, click, settle):
    for button, name in [
        ("Check", "Evaluation"),
        ("Next: Objects", "Objects"),
        ("Next: Folder", "Folder"),
    ]:
        click(work.widget, button)
        assert not work.widget.status.is_problem, work.widget.status.text
        settle(dock := viewer.window.dock_widgets[f"{name} (Chromaseg)"])
        dock.stop()
    assert viewer.window.dock_widgets["Objects (Chromaseg)"].mask.value is work.mask
    assert work.widget.project.model is work.widget.model
