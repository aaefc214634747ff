import io

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QCheckBox, QFileDialog, QScrollArea
from skimage.draw import disk

import napari_chromaseg as cs
from napari_chromaseg.evaluation.overlay import AGREED, EXTRA, MISSED
from napari_chromaseg.widgets.base import dock_around
from napari_chromaseg.widgets.layers.placement import Placement

PLACED = {"scale": (0.5, 0.5), "translate": (30, -10), "units": "um"}


@pytest.fixture
def truth():
    """Six discs, numbered 1 to 6 on 0."""
    labels = np.zeros((96, 128), np.int32)
    for number, place in enumerate(np.ndindex(2, 3), 1):
        labels[disk(np.add(place, 0.5) * 40, 6 + number)] = number
    return labels


@pytest.fixture
def mask(truth):
    """Background 1 and objects 2. It misses the largest disc, and invents a small square."""
    labels = 1 + np.isin(truth, range(1, 6)).astype(np.uint8)
    labels[85:90, 5:10] = 2
    return labels


@pytest.fixture
def scored(viewer, open_widget, click, truth, mask):
    viewer.add_labels(truth, name="truth")
    viewer.add_labels(mask, name="ours")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    return widget


def tick(widget, name):
    boxes = widget.inputs.predictions.findChildren(QCheckBox)
    (box,) = [box for box in boxes if box.text() == name and not box.isHidden()]
    box.click()


def click_row(qtbot, table, row):
    place = table.visualRect(table.model().index(row, 0)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)


def copied(widget):
    widget.results.copy_button.native.click()
    return pd.read_csv(io.StringIO(QApplication.clipboard().text()), sep="\t")


@pytest.mark.parametrize("route", ["proxy", "menu"])
def test_one_click_gives_the_table_and_the_overlay(viewer, open_widget, click, truth, mask, route):
    widget = open_widget(viewer, "Evaluation", route)
    reference = viewer.add_labels(truth, name="truth", **PLACED)
    viewer.add_labels(mask, name="ours", **PLACED)
    for _ in range(2):
        click(widget, "Evaluate")
    row = widget.results.classes.frame.loc["objects"]
    assert row["auma"] == ((truth == 6).sum() - 25) * 0.25
    assert row[["found", "missed", "extra"]].tolist() == [5, 1, 1]
    assert widget.results.headline.value.startswith("6 objects against 6, area -")
    assert "µm²" in widget.results.units.value
    assert "1 → background;  2 → objects" in widget.results.pairing.summary.value
    assert len(viewer.layers) == 3
    overlay = viewer.layers["Evaluation"]
    expected = np.select([truth == 6, truth > 0, mask == 2], [MISSED, AGREED, EXTRA])
    assert_array_equal(overlay.data, expected)
    assert Placement.of(overlay).options() == Placement.of(reference).options()


@pytest.mark.parametrize("colour", [255, (255, 0, 0)])
def test_masks_that_opened_as_images_are_told_from_the_photo(
    viewer, open_widget, click, tmp_path, truth, mask, colour
):
    photo = np.random.default_rng(0).integers(255, size=(*truth.shape, 3), dtype=np.uint8)
    Image.fromarray(np.uint8(np.multiply.outer(truth > 0, colour))).save(tmp_path / "a.png")
    Image.fromarray(photo).save(tmp_path / "b.png")
    widget = open_widget(viewer, "Evaluation")
    viewer.open([tmp_path / "a.png", tmp_path / "b.png"], plugin="napari")
    viewer.add_labels(mask, name="my mask")
    click(widget, "Evaluate")
    assert (widget.inputs.reference.value.name, widget.inputs.image.value.name) == ("a", "b")
    assert widget.results.current.means["iou"] == cs.evaluate(mask, truth).means["iou"]


def test_each_missing_input_is_asked_for(viewer, open_widget, click, truth):
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert "Choose the reference" in widget.status.text
    viewer.add_labels(truth)
    click(widget, "Evaluate")
    assert "Tick a prediction" in widget.status.text
    click(widget, "Compare methods")
    assert "Choose the image" in widget.status.text
    assert len(viewer.layers) == 1


@pytest.mark.parametrize("fault", ["shape", "transform"])
def test_layers_that_do_not_line_up_are_both_named(viewer, open_widget, click, truth, mask, fault):
    viewer.add_labels(truth, name="truth")
    viewer.add_labels(mask[1:] if fault == "shape" else mask, name="ours", translate=(1, 0))
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert widget.status.is_problem
    assert all(part in widget.status.text for part in ("'truth'", "'ours'", "(96, 128)"))
    assert len(viewer.layers) == 2


def test_a_swap_scores_badly_until_it_is_paired_by_hand(viewer, open_widget, click, settle, truth):
    classes = np.where(truth == 0, 1, 2 + truth % 2)
    viewer.add_labels(classes, name="truth")
    viewer.add_labels(np.array([0, 1, 3, 2])[classes], name="ours")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert widget.results.current.means["iou"] == 0
    assert "Check the pairing" in widget.status.text
    for row, target in ((1, 3), (2, 2)):
        widget.results.pairing.targets[row].value = target
        settle(widget)
    assert widget.results.current.means["iou"] == 1
    assert "by hand" in widget.results.pairing.summary.value


def test_a_partly_annotated_reference(viewer, open_widget, click, settle, truth, mask):
    reference = (truth > 0).astype(np.uint8)
    reference[45:] = 9
    viewer.add_labels(reference, name="truth")
    viewer.add_labels(mask, name="ours")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    widget.results.pairing.unannotated.value = 9
    settle(widget)
    assert widget.results.current.means["iou"] == 1
    assert not viewer.layers["Evaluation"].data[45:].any()


def test_more_measures(scored, viewer, settle, truth, mask):
    scored.measures.boxes["Intensity"].value = True
    settle(scored)
    assert "Choose the image" in scored.status.text
    image = np.random.default_rng(0).random(truth.shape)
    viewer.add_image(image)
    scored.measures.boxes["Shape"].value = scored.measures.boxes["Outline"].value = True
    settle(scored)
    expected = cs.evaluate(mask, truth, measures="all", image=image).classes
    pd.testing.assert_frame_equal(scored.results.current.classes, expected)


def test_outlines_and_the_flip_key(shown_viewer, open_widget, click, settle, qtbot, truth, mask):
    shown_viewer.add_labels(truth, name="truth")
    shown_viewer.add_labels(mask, name="ours")
    widget = open_widget(shown_viewer, "Evaluation")
    click(widget, "Evaluate")
    widget.results.display.style.value = "outlines"
    settle(widget)
    layer = shown_viewer.layers["Evaluation"]
    assert (layer.data[85, 5], layer.data[87, 7]) == (EXTRA, 0)

    def press():
        canvas = shown_viewer.window._qt_viewer.canvas.native
        qtbot.keyClick(canvas, Qt.Key.Key_F, Qt.KeyboardModifier.ShiftModifier)
        return [bool(layer.colormap.map(code)[3]) for code in (AGREED, MISSED, EXTRA)]

    assert press() == [True, True, False]
    assert "Reference" in widget.results.display.legend.value
    assert press() == [True, False, True]
    shown_viewer.window.remove_dock_widget(widget.native)
    assert press() == [True, False, True]


def test_masks_come_back_when_the_user_returns_to_painting(
    shown_viewer, open_widget, click, qtbot, truth, mask
):
    shown_viewer.add_labels(truth, name="truth", visible=False)
    shown_viewer.add_labels(mask, name="ours")
    other, widget = (open_widget(shown_viewer, name) for name in ("K-means", "Evaluation"))
    qtbot.wait(50)
    click(widget, "Evaluate")

    def in_view():
        return [layer.name for layer in shown_viewer.layers if layer.visible]

    assert in_view() == ["Evaluation"]
    dock_around(other.native).raise_()
    qtbot.waitUntil(lambda: in_view() == ["ours"])
    dock_around(widget.native).raise_()
    qtbot.waitUntil(lambda: in_view() == ["Evaluation"])


def test_several_predictions_are_ranked_and_sortable(scored, viewer, click, settle, qtbot, truth):
    viewer.add_labels(truth > 0, name="perfect")
    viewer.add_labels(truth == 1, name="poor")
    assert [layer.name for layer in scored.inputs.ticked] == ["ours"]  # as it was scored
    tick(scored, "perfect")
    tick(scored, "poor")
    click(scored, "Evaluate")
    results = scored.results
    assert results.ranking.frame.index.tolist() == ["perfect", "ours", "poor"]
    assert "perfect" in scored.status.text
    results.ranking.horizontalHeader().sectionClicked.emit(0)
    assert results.ranking.frame.index.tolist() == ["poor", "ours", "perfect"]
    bars = [bar.get_width() for bar in results.chart.figure.axes[0].patches]
    assert bars == results.ranking.frame["auma"].tolist()
    click_row(qtbot, results.ranking, 0)
    settle(scored)
    assert results.title.value == "poor"
    assert_array_equal(viewer.layers["Evaluation"].data == MISSED, truth > 1)
    viewer.layers.remove("poor")
    assert results.ranking.frame.index.tolist() == ["perfect", "ours"]


def test_a_click_on_the_worst_object_goes_there(viewer, open_widget, click, qtbot, truth):
    volume = np.zeros((9, *truth.shape), np.int32)
    volume[5:8] = truth
    placed = {"scale": (2, 0.5, 0.5), "translate": (0, 30, -10)}
    viewer.add_labels(volume, name="truth", **placed)
    viewer.add_labels(da.from_array(volume % 6 > 0, 40), name="ours", **placed)
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert widget.results.worst.frame["outcome"].iloc[0] == "missed"
    click_row(qtbot, widget.results.worst, 0)
    assert viewer.scene.camera.center[-2:] == pytest.approx((30 + 60 * 0.5, -10 + 100 * 0.5))
    assert viewer.dims.point[0] == 12


def test_a_stack_is_depth_or_time(viewer, open_widget, click, settle, tmp_path, truth):
    stack = np.stack([truth > 0] * 5).astype(np.uint8)
    viewer.add_labels(stack, name="truth")
    viewer.add_labels(stack.copy(), name="ours")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert "ZYX" in widget.results.units.value
    assert widget.results.current.means["found"] == 6
    widget.measures.stack.value = "TYX"
    settle(widget)
    assert widget.results.current.means["found"] == 30

    widget.measures.stack.value = None
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TYX"})
    viewer.layers.remove("ours")
    viewer.open(tmp_path / "a.tif", plugin="napari")
    click(widget, "Evaluate")
    assert widget.results.current.means["found"] == 30


def test_exports_keep_names_as_text(scored, viewer, click, monkeypatch, tmp_path, truth, mask):
    viewer.layers["ours"].name = "=1+1"
    table = copied(scored)
    assert table["prediction"].tolist() == ["'=1+1"] * 2
    assert table["iou"].tolist() == pytest.approx(cs.evaluate(mask, truth).classes["iou"].tolist())
    for kind, rows in (("Means", 1), ("Confusion", 4), ("Objects", 7)):
        scored.results.exported.value = kind
        assert len(copied(scored)) == rows
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.csv"), ""))
    scored.results.save_button.native.click()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), copied(scored))


@pytest.mark.parametrize("change", ["paint", "data", "in place", "scale", "delete"])
@pytest.mark.parametrize("name", ["truth", "ours"])
def test_no_stale_score_stays_on_show(scored, viewer, qtbot, name, change):
    layer = viewer.layers[name]
    layer.visible = True
    if change == "paint":
        layer.paint((3, 3), 2)
    elif change == "data":
        layer.data = np.zeros_like(layer.data)
    elif change == "in place":  # as undo does
        layer.data[0] = 2
        layer.refresh()
    elif change == "scale":
        layer.scale = (2, 2)
    else:
        viewer.layers.remove(layer)
    qtbot.waitUntil(scored.results.native.isHidden)
    assert "Evaluation (out of date)" in viewer.layers


def test_looking_around_keeps_the_scores(scored, viewer, qtbot):
    viewer.layers["ours"].visible = True
    viewer.layers["ours"].name = "renamed"
    viewer.add_points()
    qtbot.wait(300)
    assert not scored.results.native.isHidden()


@pytest.mark.parametrize("interruption", ["delete", "cancel", "close"])
def test_an_interrupted_run_shows_nothing(
    viewer, open_widget, click, qtbot, truth, mask, interruption
):
    viewer.add_labels(truth, name="truth")
    viewer.add_labels(mask, name="ours")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate", wait=False)
    if interruption == "delete":
        viewer.layers.remove("ours")
    elif interruption == "cancel":
        widget.status.cancel_button.native.click()
    else:
        viewer.window.remove_dock_widget(widget.native)
    qtbot.wait(300)
    assert widget.results.scores is None
    assert "Evaluation" not in viewer.layers
    assert not widget.status.is_problem


def test_compare_methods_leaves_out_the_strokes(viewer, open_widget, click):
    widget = open_widget(viewer, "Evaluation")
    image, reference, strokes = viewer.open_sample("napari-chromaseg", "seedlings")
    for _ in range(2):
        click(widget, "Compare methods")
    ranking = widget.results.ranking.frame.rename(index=lambda title: title.split(",")[0])
    assert set(ranking.index) == {"LARFSOM", "K-means", "Classifier", "Hybrid"}
    assert ranking["iou"].is_monotonic_decreasing
    assert len(viewer.layers) == 3 + 4 + 1
    mask = cs.Hybrid().fit(image.data, strokes.data).predict(image.data, strokes=strokes.data)
    assert_array_equal(viewer.layers[f"Hybrid: {image.name}"].data, mask)
    free = strokes.data == 0
    ours, true = mask[free] == 2, reference.data[free] == 2
    assert ranking.loc["Hybrid", "iou"] == (ours & true).sum() / (ours | true).sum()


def test_compare_methods_without_strokes(viewer, open_widget, click, truth):
    viewer.add_image(np.random.default_rng(0).normal(50 + 100 * (truth > 0), 5), name="cells")
    viewer.add_labels(truth, name="truth")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Compare methods")
    overlaps = widget.results.ranking.frame["iou"]
    assert overlaps.tolist() == [1, 1]
    assert "K-means, 2 clusters" in overlaps
    assert "Choose strokes" in widget.status.text


def test_it_fits_a_narrow_dock(scored, viewer, click, truth):
    viewer.add_labels(truth > 0, name="a very long name " * 9)
    tick(scored, "ours")
    click(scored, "Evaluate")
    for section in (scored.measures, scored.results.pairing.folded):
        section.unfold()
    form = scored.native.findChild(QScrollArea).widget()
    assert form.minimumSizeHint().width() <= 350 - 30  # the margins and the scroll bar
