"""Projects and models."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from napari.layers.utils.stack_utils import stack_to_images
from napari.utils.history import update_open_history
from PIL import Image

import napari_chromaseg as cs

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def saved(viewer, open_widget, click, answer, scene, tmp_path):
    """A project of two photos in the folder 'study'. The viewer is left empty."""
    (tmp_path / "study/photos").mkdir(parents=True)
    painted = {}
    for seed, name in enumerate(["a", "b"]):
        image, painted[name] = scene(seed, ids=[(2, 7), (2, 7, 300)][seed])
        Image.fromarray(image).save(tmp_path / f"study/photos/{name}.png")
        viewer.open(tmp_path / f"study/photos/{name}.png")
        viewer.add_labels(painted[name].copy(), name=f"{name} strokes")
    widget = open_widget(viewer, "Pixel Classifier")
    click(widget, "Segment")
    widget.classes.list.item(1, 1).setText("Blätter")
    answer(tmp_path / "study/work")
    click(widget, "Save project…")
    assert widget.status.text == "Saved work.chromaseg."
    mask = viewer.layers["b mask"].data.copy()
    viewer.window.remove_dock_widget(widget.native)
    viewer.layers.clear()
    return painted, mask


def test_a_project_reopens_after_its_folder_has_moved(
    saved, viewer, open_widget, click, answer, settle, tmp_path, class_rows
):
    painted, mask = saved
    moved = (tmp_path / "study").rename(tmp_path / "moved ü")
    widget = open_widget(viewer, "Pixel Classifier")
    for _ in range(2):  # opening it again adds nothing
        answer(moved / "work.chromaseg")
        click(widget, "Open…")
        assert len(viewer.layers) == 5 and not widget.status.is_problem
    assert class_rows(widget)[1] == ("Blätter", "180 painted")
    np.testing.assert_array_equal(viewer.layers["b mask"].data, mask)
    for name, strokes in painted.items():
        np.testing.assert_array_equal(viewer.layers[f"{name} strokes"].data, strokes)
    model = cs.load(moved / "work.chromaseg")
    np.testing.assert_array_equal(model.predict(cs.read_image(moved / "photos/b.png")), mask)

    viewer.layers["b strokes"].paint((58, 75), 4)
    settle(widget)
    assert widget.model.class_names == {2: "Class 2", 4: "Class 4", 7: "Blätter", 300: "Class 300"}


def test_a_missing_image_is_asked_for_and_its_strokes_are_never_lost(
    saved, viewer, open_widget, click, answer, tmp_path
):
    painted, mask = saved
    project = tmp_path / "study/work.chromaseg"
    elsewhere = (tmp_path / "study/photos").rename(tmp_path / "elsewhere")
    widget = open_widget(viewer, "Pixel Classifier")
    titles = answer(project, "", elsewhere / "b.png", project)
    click(widget, "Open…")
    assert "a.png" in titles[1] and "'a' was not found" in widget.status.text
    np.testing.assert_array_equal(viewer.layers["b mask"].data, mask)
    click(widget, "Save project…")

    viewer.layers.clear()
    answer(project)  # a.png is now found beside b.png
    click(widget, "Open…")
    np.testing.assert_array_equal(viewer.layers["a strokes"].data, painted["a"])


def test_a_missing_image_is_never_replaced_by_another_of_its_name(
    viewer, open_widget, paint_photo, photos, settle, answer, tmp_path
):
    widget = open_widget(viewer, "Pixel Classifier")
    files = [tmp_path.resolve() / day / "pot.png" for day in ("day1", "day2")]
    for photo, file in zip(photos, files, strict=True):
        file.parent.mkdir()
        paint_photo(widget, photo.rename(file))
    widget.save_project(tmp_path / "work.chromaseg")
    settle(widget)
    viewer.layers.clear()
    files[0].unlink()
    titles = answer("")
    widget.open_project(tmp_path / "work.chromaseg")
    settle(widget)
    assert "pot.png" in titles[0] and "'pot' was not found" in widget.status.text
    assert [image.paths for image in widget.project.images] == [(file,) for file in files]


def test_an_image_that_has_changed_is_named(saved, viewer, open_widget, settle, scene, tmp_path):
    Image.fromarray(scene(seed=5)[0]).save(tmp_path / "study/photos/a.png")
    Image.fromarray(scene(shape=(70, 90))[0]).save(tmp_path / "study/photos/b.png")
    widget = open_widget(viewer, "Pixel Classifier")
    widget.open_project(tmp_path / "study/work.chromaseg")
    settle(widget)
    assert "'a' has changed" in widget.status.text
    assert "b.png: this is not the image" in widget.status.text and "b" not in viewer.layers


def test_channels_that_were_split_before_the_widget_opened_come_back(
    viewer, open_widget, click, settle, scene, tmp_path
):
    image, strokes = scene()
    size = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um", "axes": "CYX"}}
    tifffile.imwrite(tmp_path / "cells.tif", np.moveaxis(image, -1, 0).astype(np.uint16), **size)
    update_open_history(str(tmp_path / "cells.tif"))  # as File > Open does
    (whole,) = viewer.open(tmp_path / "cells.tif")
    viewer.layers.clear()
    viewer.layers.extend(stack_to_images(whole, 0))
    colours = [layer.colormap.name for layer in viewer.layers]
    viewer.add_labels(strokes, name="Labels")
    widget = open_widget(viewer, "Hybrid")
    widget.picker.channels.itemWidget(widget.picker.channels.item(2)).click()
    widget.clusters.value = 4
    settle(widget)
    assert (widget.picker.source.spacing, widget.picker.source.unit) == ((0.25, 0.25), "µm")
    mask = viewer.layers["cells hybrid mask"].data
    widget.save_project(tmp_path / "cells.chromaseg")
    settle(widget)
    viewer.window.remove_dock_widget(widget.native)
    viewer.layers.clear()

    classifier = open_widget(viewer, "Pixel Classifier")
    classifier.open_project(tmp_path / "cells.chromaseg")
    settle(classifier)
    hybrid = viewer.window.dock_widgets["Hybrid (Chromaseg)"]
    settle(hybrid)
    assert [layer.colormap.name for layer in viewer.layers[:3]] == colours
    assert hybrid.picker.channels.ticks == [True, True, False] and hybrid.clusters.value == 4
    np.testing.assert_array_equal(viewer.layers["cells hybrid mask"].data, mask)
    hybrid.stop()


def test_a_model_alone_needs_no_strokes(work, viewer, click, answer, scene, tmp_path, class_rows):
    widget, (other, strokes) = work.widget, scene(seed=1, ids=(5, 6, 9))
    model = cs.PixelClassifier().fit(other, strokes, class_names={5: "Soil", 6: "Leaf", 9: "Sky"})
    model.save(tmp_path / "theirs.chromaseg")
    own = work.strokes.data.copy()
    answer(tmp_path / "theirs.chromaseg", tmp_path / "copy.chromaseg")
    click(widget, "Open…")
    np.testing.assert_array_equal(work.mask.data, model.predict(work.image.data))
    np.testing.assert_array_equal(work.strokes.data, own)
    assert [name for name, _ in class_rows(widget)] == ["Soil", "Leaf", "Sky"]
    click(widget, "Save model only…")
    assert cs.load(tmp_path / "copy.chromaseg").class_names == model.class_names


def test_bad_files_change_nothing(work, viewer, click, answer, tmp_path):
    widget, model, project = work.widget, work.widget.model, tmp_path / "work.chromaseg"
    answer(project)
    click(widget, "Save project…")
    assert "No file is known for 'leaf'" in widget.status.text
    whole = project.read_bytes()
    answer(project)
    click(widget, "Save model only…")
    assert widget.status.is_problem and project.read_bytes() == whole

    (tmp_path / "cut.chromaseg").write_bytes(whole[:200])
    cs.KMeans().fit(work.image.data).save(tmp_path / "palette.chromaseg")
    for name in ("cut.chromaseg", "palette.chromaseg", "absent.chromaseg"):
        answer(tmp_path / name)
        click(widget, "Open…")
        assert widget.status.is_problem and name in widget.status.text
    assert widget.model is model and len(viewer.layers) == 3


def test_projects_of_format_1_open_whole_through_the_file_menu(viewer, settle, class_rows):
    viewer.open(FIXTURES / "version1/two_images.chromaseg", plugin=None)
    widget = viewer.window.dock_widgets["Pixel Classifier (Chromaseg)"]
    settle(widget)
    assert not widget.status.is_problem and widget.project.is_saved
    for name in "ab":
        strokes = cs.read_labels(FIXTURES / f"version1/{name}_strokes.png")
        np.testing.assert_array_equal(viewer.layers[f"{name} strokes"].data, strokes)
    assert [name for name, _ in class_rows(widget)] == ["Soil", "Blätter"]
    model = cs.load(FIXTURES / "version1/two_images.chromaseg")
    mask = model.predict(viewer.layers["b"].data, strokes=strokes)
    np.testing.assert_array_equal(viewer.layers["b mask"].data, mask)

    widget.open_project(FIXTURES / "project.chromaseg")  # as a script wrote it
    settle(widget)
    strokes = cs.read_labels(FIXTURES / "strokes.png")
    np.testing.assert_array_equal(viewer.layers["image strokes"].data, strokes)
    assert [image.name for image in widget.project.images] == ["image"]
    assert widget.model.class_names == {1: "Soil", 2: "Plant"} and "image mask" in viewer.layers
    widget.stop()
