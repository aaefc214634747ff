"""A folder run repeats the whole project."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.batch.notices import notices
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.images.tiles import TiledResult
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
from napari_chromaseg.measurement.regions import Region, Regions
from napari_chromaseg.project.edits import Edits
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.objects import SavedObjects
from napari_chromaseg.project.project import Project
from napari_chromaseg.project.regions import SavedRegions


def test_a_painted_image_keeps_its_strokes_and_hand_edits(
    project, images, out, photo, strokes, table
):
    strokes[50:54, 20:24] = 2  # on soil, where the model disagrees
    mask = project.model.predict(photo, strokes=strokes)
    edited = mask.copy()
    edited[:5, 80:] = 2
    project.update(
        project.images[0].id, strokes=Strokes.of(strokes), edits=Edits.between(mask, edited)
    )
    project.set_model(project.model)
    save_project(out.with_suffix(".chromaseg"), project)
    segment_files(load_project(out.with_suffix(".chromaseg")), images, out)
    assert_array_equal(cs.read_labels(out / "a.tif"), edited)
    assert_array_equal(cs.read_labels(out / "b.tif"), project.model.predict(np.roll(photo, 9, 1)))
    assert table("areas")["pixels"][1] == (edited == 2).sum() >= 600 + 16 + 50

    project.update(project.images[0].id, edits=None)
    assert [image.name for image in segment_files(project, images, out).done] == ["a.bmp"]


def test_a_stated_pixel_size_is_not_lost_by_the_next_run(model, images, out, table):
    segment_files(model, images, out, spacing=(0.2, 0.2), unit="mm")
    again = segment_files(cs.KMeans(2, seed=1).fit(cs.read_image(images / "b.png")), images, out)
    assert len(again.done) == 3
    assert set(table("areas")["unit"]) == {"mm²"}
    assert table("areas")["area"][1] == pytest.approx(600 * 0.04)
    assert set(table("images")["pixel_size_from"]) == {"earlier run"}
    assert "0.2 mm" in next(notices(again.results))


def test_a_typed_size_holds_for_all_files_but_those_that_know_their_own(
    project, images, out, photo, table
):
    sizes = {"resolution": (1 / 0.21, 1 / 0.21), "metadata": {"unit": "mm"}}
    tifffile.imwrite(images / "own.tif", photo, imagej=True, **sizes)
    project.update(
        project.images[0].id, spacing=(0.2, 0.2), unit="mm", chosen=frozenset({"spacing"})
    )
    segment_files(project, images, out)
    assert table("images")["pixel_size"].tolist() == ["0.2 x 0.2 mm"] * 3 + ["0.21 x 0.21 mm"]


def test_regions_limit_the_numbers_and_the_tiles(model, tmp_path, out, photo, table, monkeypatch):
    Image.fromarray(np.tile(photo, (20, 12, 1))).save(tmp_path / "a.png")
    computed, compute = [], TiledResult.compute_tile
    monkeypatch.setattr(TiledResult, "compute_tile", lambda *a: computed.append(a) or compute(*a))
    pot, label = shapely.box(0, 0, 180, 60), shapely.box(90, 0, 115, 60)
    project = Project(model)
    project.put(SavedRegions(Regions((Region("pot", pot), Region("label", label, excludes=True)))))
    segment_files(project, tmp_path / "a.png", out, outlines="geojson")
    assert len(computed) == 1
    assert table("areas")[["region", "pixels"]].to_numpy().tolist() == [["pot", 8400], ["pot", 900]]
    assert np.count_nonzero(cs.read_labels(out / "a.tif")) == 9300
    assert table("images")["Colour 2_percent"][0] == pytest.approx(100 * 900 / 9300)

    again = segment_files(model, tmp_path / "a.png", tmp_path / "2", regions=out / "regions")
    assert not again.failed
    assert table("areas", tmp_path / "2").equals(table("areas"))


def test_objects_are_counted_by_image_and_region(project, images, out, table):
    halves = Region("left", shapely.box(0, 0, 30, 60)), Region("right", shapely.box(30, 0, 90, 60))
    project.put(SavedRegions(Regions(halves)))
    project.put(SavedObjects(ObjectRecipe(2, background=1)))
    segment_files(project, images, out, outlines="geojson")
    assert table("counts")["count"].tolist() == [1, 0, 0, 1, 0, 1]
    assert table("images")["objects"].tolist() == [1, 1, 1]
    assert table("objects")["area"].tolist() == pytest.approx([600] * 3, rel=0.1)
    assert len(json.loads((out / "outlines" / "b.geojson").read_text())["features"]) == 1

    project.put(SavedObjects())
    segment_files(project, images, out)
    assert not [*out.glob("objects*/*"), *out.glob("objects.csv"), *out.glob("counts.csv")]


def test_probabilities_and_uncertainty_on_request(classifier, model, images, out, photo):
    segment_files(classifier, images, out, probabilities=True, uncertainty=True, file_format="png")
    assert_array_equal(cs.read_image(out / "probabilities/a.tif"), classifier.predict_proba(photo))
    assert_array_equal(cs.read_image(out / "uncertainty/a.tif"), classifier.uncertainty(photo))
    with pytest.raises(cs.InputError, match="Only a classifier"):
        segment_files(model, images, out, uncertainty=True)


def test_one_intensity_ratio_serves_the_whole_run(classifier, tmp_path, out, photo, table):
    (folder := tmp_path / "deep").mkdir()
    tifffile.imwrite(folder / "dim.tif", photo * np.uint16(15) + 1)
    unsure = segment_files(classifier, folder, out)
    assert len(unsure.failed) == 1
    assert 12 in unsure.bit_depths.values()
    segment_files(classifier, folder, out, bit_depth=12)
    assert table("images")["intensity_ratio"].tolist() == pytest.approx([4095 / 255])
    tifffile.imwrite(folder / "bright.tif", photo * np.uint16(255) + 1)
    segment_files(classifier, folder, out)
    assert table("images")["intensity_ratio"].tolist() == [257, 257]


def test_a_plate_has_a_row_per_well_and_site(tmp_path, out, photo, strokes, table):
    (plate := tmp_path / "plate").mkdir()
    for name in ("A01_s1", "A01_s2", "B02_s1"):
        for channel in range(3):
            tifffile.imwrite(plate / f"{name}_w{channel + 1}.tif", photo[..., channel])
    tifffile.imwrite(plate / "B02_s2_w1.tif", photo[..., 0])
    project = Project()
    painted = project.find_or_add("A01_s1", sorted(plate.glob("A01_s1*")))
    project.update(painted.id, strokes=Strokes.of(strokes))
    project.set_model(cs.PixelClassifier().fit(np.moveaxis(photo, -1, 0), strokes, axes="CYX"))
    first = segment_files(project, plate, out)
    assert "_w{C" in next(notices(first.results))
    assert [image.name for image in first.failed] == ["B02_s2"]
    rows = table("images")[["well", "site"]].to_numpy().tolist()
    assert rows == [["A01", 1], ["A01", 2], ["B02", 1], ["B02", 2]]
    assert len(segment_files(project, plate, out).skipped) == 3


def test_every_result_names_the_model_that_made_it(project, images, out, photo, table):
    project.set_classes(replace(project.classes, colours={2: "#102030"}))
    segment_files(project, images, out)
    provenance = json.loads((out / "provenance.json").read_text())
    assert provenance["settings"]["seed"] == 0
    assert provenance["painted_images"] == ["a"]
    assert set(table("images")["model"].astype(str)) == {provenance["model"]}
    assert_array_equal(
        cs.load(out / provenance["model_file"]).predict(photo), project.model.predict(photo)
    )
    assert Image.open(out / "a.tif").getpalette()[6:9] == [16, 32, 48]
