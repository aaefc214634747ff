"""Doubt, decisions and hand edits."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.batch import reviewing
from napari_chromaseg.batch.doubt import doubt_of
from napari_chromaseg.batch.results import Results
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.review import Review
from napari_chromaseg.samples import seedlings


@pytest.fixture
def worse(photo, strokes):
    """A model that takes much soil for plant."""
    strokes = strokes.copy()
    strokes[40:44, 5:50] = 2
    return cs.PixelClassifier().fit(photo, strokes, class_names={1: "Soil", 2: "Plant"})


def test_images_that_do_not_fit_are_named_and_come_first(tmp_path, out, table):
    painted, unseen = seedlings(0), seedlings(0).image[::-1, ::-1]
    variants = {
        "like": unseen,
        "darker": unseen // 3,
        "swapped": unseen[..., ::-1],
        "smaller": unseen[::3, ::3],
    }
    (folder := tmp_path / "photos").mkdir()
    for name, variant in variants.items():
        Image.fromarray(variant).save(folder / f"{name}.bmp")
    results = segment_files(
        cs.PixelClassifier().fit(painted.image, painted.strokes), folder, out
    ).results
    assert {result.image.stem for result in results.misfits} == set(variants) - {"like"}
    for result in results.misfits:
        assert result.image.stem in result.reason
    assert table("images").sort_values("doubt")["image"].iloc[0] == "like.bmp"
    assert results.by_doubt()[-1].name == "like.bmp"


def test_doubt_rises_with_the_error(classifier, photo, tmp_path, out, table):
    (folder := tmp_path / "noisy").mkdir()
    errors = []
    for noise in (0, 9, 25):
        noisy = np.random.default_rng(0).normal(photo, noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(folder / f"{noise}.png")
        errors.append((classifier.predict(noisy) != classifier.predict(photo)).sum())
    segment_files(classifier, folder, out)
    assert errors[0] < errors[1] < errors[2]
    assert (np.diff(table("images")["doubt"]) > 0).all()


def test_an_accepted_mask_outlives_retraining(classifier, worse, images, out, table):
    results = segment_files(classifier, images, out).results
    accepted = cs.read_labels(out / "b.tif")
    results.images[1].decide("accepted")
    again = segment_files(worse, images, out, spacing=(2, 2), unit="mm")
    assert not again.failed
    assert_array_equal(cs.read_labels(out / "b.tif"), accepted)
    assert not np.array_equal(worse.predict(cs.read_image(images / "b.png")), accepted)
    rows = table("images")
    assert rows["state"].tolist() == ["unreviewed", "accepted", "unreviewed"]
    assert rows["model"][0] != rows["model"][1] == results.made_by["model"]
    assert rows["Plant_area"][1] == 4 * (accepted == 2).sum()

    Image.fromarray(np.asarray(cs.read_image(images / "b.png"))[::-1]).save(images / "b.png")
    assert segment_files(worse, images, out).results.images[1].state == "unreviewed"


def test_a_project_carries_its_decisions_to_another_folder(
    project, worse, images, out, tmp_path, table
):
    _, b, c = segment_files(project, images, out).results.images
    project.put(Review().with_decisions(b.decide("accepted") | c.decide("excluded", "blurred")))
    project.set_model(worse)
    save_project(tmp_path / "p.chromaseg", project)
    segment_files(load_project(tmp_path / "p.chromaseg"), images, second := tmp_path / "second")
    assert_array_equal(cs.read_labels(second / "b.tif"), cs.read_labels(out / "b.tif"))
    rows = table("images", second)
    assert rows["state"].tolist() == ["unreviewed", "accepted", "excluded"]
    assert (rows["reason"][2], rows["Plant_percent"][2]) == ("blurred", "")
    assert set(table("areas", second)["image"]) == {"a.bmp", "b.png"}


@pytest.mark.parametrize("by_review", [False, True])
def test_hand_edits_of_a_mask_reach_the_tables(classifier, worse, images, out, table, by_review):
    segment_files(classifier, images, out, objects={"class_id": 2})
    edited = np.array(cs.read_labels(out / "a.tif"), np.uint32)  # as napari saves it
    edited[35:55, 50:80] = 2
    tifffile.imwrite(out / "a.tif", edited)
    if by_review:
        results = Results.read(out)
        reviewing.refresh(results, results.images)
    else:
        assert not segment_files(worse, images, out, objects={"class_id": 2}).backups
    assert table("areas")["pixels"][1] == (edited == 2).sum()
    assert table("images").loc[0, ["state", "objects"]].tolist() == ["corrected", 2]
    again = segment_files(worse, images, out, objects={"class_id": 2})
    assert again.results.images[0].image in again.skipped
    assert_array_equal(cs.read_labels(out / "a.tif"), edited)

    reviewing.release(again.results.images[0])
    (backup,) = segment_files(worse, images, out).backups
    assert_array_equal(cs.read_labels(backup), edited)
    assert_array_equal(
        cs.read_labels(out / "a.tif"), worse.predict(cs.read_image(images / "a.bmp"))
    )


def test_an_edit_that_cannot_be_measured_is_kept(classifier, model, images, out, strokes):
    segment_files(classifier, images, out)
    tifffile.imwrite(out / "a.tif", strokes)
    tifffile.imwrite(out / "b.tif", strokes[:9])
    (failed,) = segment_files(classifier, images, out).failed.items()
    assert "shape" in failed[1]
    backups = segment_files(model, images, out).backups  # another method has other classes
    assert {cs.read_labels(path).shape for path in backups} == {(60, 90), (9, 90)}


def test_a_right_mask_is_not_doubted_for_sun_and_shade():
    rng = np.random.default_rng(0)
    labels = np.ones((64, 64), np.uint8)
    labels[20:30] = 2
    light = np.linspace(0.2, 1.6, 64)
    colours = np.array([[0, 0, 0], [140, 110, 90], [100, 140, 70]])[labels] * light[:, None]
    colours = np.moveaxis(colours + rng.normal(0, 3, colours.shape), -1, 0)
    right, shifted = (
        doubt_of(colours, mask, {2: "Plant"}, np.zeros(labels.shape)).value
        for mask in (labels, np.roll(labels, 4, axis=0))
    )
    assert right < 0.2 < shifted
