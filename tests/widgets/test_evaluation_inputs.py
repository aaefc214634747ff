"""Which layers Evaluation scores, and the kinds of reference that it takes."""

import numpy as np
import pandas as pd
import pytest
import shapely
from napari.layers import Labels
from PIL import Image
from qtpy.QtGui import QTextDocument

import napari_chromaseg as cs
from napari_chromaseg.measurement.outlines import Outline
from napari_chromaseg.measurement.regions import Region, Regions
from napari_chromaseg.project.regions import SavedRegions
from napari_chromaseg.widgets.layers.outputs import output_of
from napari_chromaseg.widgets.layers.placement import Placement

BOXES = [(10, 20, 30, 50), (50, 70, 80, 90)]  # top, left, bottom, right


@pytest.fixture
def boxes():
    mask = np.ones((96, 128), np.uint8)
    for number, (top, left, bottom, right) in enumerate(BOXES, 2):
        mask[top:bottom, left:right] = number
    return mask


def picture(mask):
    return np.random.default_rng(0).normal(50.0 * mask, 5)


def result_of(viewer, image, mask):
    return output_of(image, "mask").show(viewer, Labels, mask, "a mask", Placement.of(image))


def test_every_kind_of_layer_may_be_open(viewer, open_widget, click, discs):
    def add_others():
        viewer.add_shapes([[[0, 0], [9, 9]]])
        viewer.add_points([[1, 1]])
        viewer.add_vectors(np.ones((1, 2, 2)))
        viewer.add_surface((np.eye(3)[:, :2], np.array([[0, 1, 2]])))
        viewer.add_tracks([[1, 0, 1, 1], [1, 1, 2, 2]])

    viewer.add_labels(discs, name="truth")
    add_others()
    widget = open_widget(viewer, "Evaluation")
    viewer.add_labels(discs > 0, name="ours")
    add_others()
    click(widget, "Evaluate")
    assert widget.results.current.means["iou"] == 1


def test_another_images_mask_is_never_scored(viewer, open_widget, click, discs):
    truths = {"well 1": 1 + (discs > 0), "well 10": 1 + (np.roll(discs, 16, 1) > 0)}
    widget, masks = open_widget(viewer, "Evaluation"), {}
    for name, truth in truths.items():
        image = viewer.add_image(picture(truth), name=name)
        masks[name] = result_of(viewer, image, truth.copy())
        viewer.add_labels(truth, name=f"{name} truth")
        click(widget, "Evaluate")
        assert widget.results.current.means["iou"] == 1
        widget.inputs.tick([masks[name]])
    widget.inputs.image.value = viewer.layers["well 1"]
    assert widget.results.scores is None
    assert widget.inputs.ticked == [masks["well 1"]]
    assert widget.inputs.reference.value.name == "well 1 truth"
    widget.inputs.tick([masks["well 10"]])
    click(widget, "Evaluate")
    assert "was made from 'well 10'" in widget.status.text


def test_class_names_stay_text(viewer, open_widget, click, boxes):
    name = "<img src=x>a&b"
    viewer.add_labels(boxes, name="truth")
    viewer.add_labels(boxes.copy(), name="ours", metadata={"class_names": {2: name}})
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    document = QTextDocument()
    document.setHtml(widget.results.pairing.targets[1].tooltip)
    assert name in document.toPlainText()


def test_layers_in_other_units_line_up_and_the_camera_finds_them(viewer, open_widget, click, discs):
    viewer.add_labels(discs, name="truth", scale=(0.5, 0.5), units="um")
    ours = viewer.add_labels(discs % 12 > 0, name="ours", scale=(500, 500), units="nm")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert widget.results.current.means["auma"] == np.sum(discs == 12) * 0.25
    widget.results.worst.selectRow(0)
    assert viewer.scene.camera.center[-2:] == pytest.approx((80 * 500, 112 * 500))
    ours.scale = (0.5, 0.5)
    click(widget, "Evaluate")
    assert "does not lie on" in widget.status.text


@pytest.mark.parametrize("kinds", [None, ["Leaf", "Fruit"]])
def test_shapes_are_a_reference(viewer, open_widget, click, boxes, kinds):
    names = {1: "Soil", 2: "Leaf", 3: "Fruit"}
    mask = boxes if kinds else np.minimum(boxes, 2)
    viewer.add_labels(mask, name="ours", scale=(2, 2), metadata={"class_names": names})
    corners = [(np.reshape(box, (2, 2)) - 0.5) * 2 for box in BOXES]
    features = pd.DataFrame({"class": kinds}) if kinds else None
    viewer.add_shapes(corners, name="manual outlines", features=features)
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Evaluate")
    assert widget.results.current.classes["iou"].eq(1).all()
    assert widget.results.current.classes["found"].sum() == 2


@pytest.mark.parametrize("suffix", [".zip", ".geojson"])
def test_a_file_of_outlines_is_a_reference(
    viewer, open_widget, click, settle, tmp_path, boxes, suffix
):
    path = tmp_path / f"drawn{suffix}"
    cs.write_outlines(path, [Outline(shapely.box(x0, y0, x1, y1)) for y0, x0, y1, x1 in BOXES])
    result_of(viewer, viewer.add_image(picture(boxes), scale=(3, 3)), np.minimum(boxes, 2))
    widget = open_widget(viewer, "Evaluation")
    widget.open_reference(path)
    settle(widget)
    click(widget, "Evaluate")
    assert widget.results.headline.value == "2 objects against 2, area +0.0%, IoU 1.000."


def test_the_projects_regions_limit_the_score(viewer, open_widget, click, settle, discs):
    viewer.add_labels(discs, name="truth")
    result_of(viewer, viewer.add_image(picture(discs > 0)), 1 + np.isin(discs, range(1, 5)))
    widget = open_widget(viewer, "Evaluation")
    widget.project.put(SavedRegions(Regions((Region("top", shapely.box(0, 0, 128, 32)),))))
    click(widget, "Evaluate")
    assert widget.results.current.means["iou"] == 1
    widget.in_regions.value = False
    settle(widget)
    assert widget.results.current.means["missed"] == 8


def test_k_means_gets_enough_clusters_for_rare_objects(viewer, open_widget, click, settle, discs):
    truth = np.isin(discs, (5, 10))
    light = np.linspace(0, 150, 128) + np.random.default_rng(0).normal(0, 2, discs.shape)
    image = viewer.add_image(np.where(truth, 200, light), name="cells")
    viewer.add_labels(truth, name="truth")
    widget = open_widget(viewer, "Evaluation")
    click(widget, "Compare methods")
    (row,) = [row for row in widget.results.ranking.frame.itertuples() if "K-means" in row.Index]
    assert (row.iou, "2 clusters" in row.Index) == (1, False)

    widget.results.display.style.value = "side by side"
    settle(widget)
    assert viewer.canvas.grid.enabled
    assert sum(layer.visible for layer in viewer.layers) == 4
    widget.results.display.style.value = "errors"
    settle(widget)
    assert not viewer.canvas.grid.enabled
    assert [layer.name for layer in viewer.layers if layer.visible] == [image.name, "Evaluation"]


def test_an_opened_mask_lets_the_picture_through(shown_viewer, open_widget, tmp_path, discs):
    shown_viewer.add_image(np.random.default_rng(0).integers(150, 250, (96, 128, 3), np.uint8))
    open_widget(shown_viewer, "Evaluation")
    Image.fromarray(1 + (discs > 0).astype(np.uint8)).save(tmp_path / "a.png")
    before = shown_viewer.screenshot(flash=False)[..., :3].mean()
    shown_viewer.open(tmp_path / "a.png", plugin="napari")
    assert shown_viewer.screenshot(flash=False)[..., :3].mean() > 0.9 * before
