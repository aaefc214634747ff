from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from skimage import draw

import napari_chromaseg as cs
from napari_chromaseg.io.outlines import read_outlines
from napari_chromaseg.io.regions import write_regions
from napari_chromaseg.measurement.objects.edits import Edit
from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
from napari_chromaseg.measurement.regions import Region, Regions
from napari_chromaseg.project.files import save_project
from napari_chromaseg.project.objects import SavedObjects
from napari_chromaseg.project.project import Project


def test_masks_on_disk_are_counted_by_region(chromaseg, fields):
    halves = (
        Region("left", shapely.box(0, 0, 30, 60)),
        Region("right", shapely.box(30, 0, 90, 60)),
    )
    write_regions("pots.zip", Regions(halves))
    outcome = chromaseg(
        "objects truth --images photos --regions pots.zip --spacing 2,2 --unit mm -o out "
        "--outlines geojson"
    )
    assert outcome.code == 0, outcome.err
    objects, counts, areas = (pd.read_csv(f"out/{n}.csv") for n in ("objects", "counts", "areas"))
    assert objects["region"].tolist() == ["left", "right", "right"]
    assert objects["area"].tolist() == [2400] * 3
    assert objects["mean_intensity_1"][0] == pytest.approx(fields["a"][8:28, 10:40, 1].mean())
    assert counts["count"].tolist() == [1, 0, 0, 1, 0, 1]
    assert areas["pixels"][:4].tolist() == [1400, 400, 3400, 200]
    np.testing.assert_array_equal(
        cs.read_labels("out/objects/a_mask.tif"), cs.read_labels("truth/a_mask.png") > 0
    )
    assert read_outlines("out/objects/a_mask.geojson")[0].geometry.bounds == (10, 8, 40, 28)


def test_one_bad_mask_does_not_stop_the_others(chromaseg, fields):
    Path("photos/b.png").unlink()
    Path("truth/c_mask.png").write_bytes(b"")
    outcome = chromaseg("objects truth --images photos -o out")
    assert outcome.code == 1
    assert "b_mask.png: it has no image" in outcome.err
    assert "1 done, 2 failed" in outcome.out
    assert pd.read_csv("out/counts.csv")["mask"].tolist() == ["a_mask.png"]


def test_a_second_count_keeps_what_was_edited_and_never_counts_its_own_results(chromaseg, fields):
    chromaseg("objects truth -o truth/first")
    edited = [Path("truth/first", name) for name in ("counts.csv", "objects/a_mask.tif")]
    for path in edited:
        path.write_text("mine")
    assert "counts.csv.backup1" in chromaseg("objects truth -o truth/first").err
    kept = sorted(Path("truth").rglob("*.backup*"))
    assert [path.with_suffix("") for path in kept] == edited
    assert {path.read_text() for path in kept} == {"mine"}
    assert "3 done" in chromaseg("objects truth -o second").out


def test_a_folder_run_repeats_edits_and_taught_kinds(chromaseg, save):
    photo, strokes = np.full((40, 160), 10), np.zeros((40, 160), np.uint8)
    for x, radius in ((20, 7), (60, 14), (100, 8), (140, 13)):
        photo[draw.disk((20, x), radius)] = 200
    strokes[2], strokes[20, 48:73] = 1, 2
    save("photos/a.png", photo)
    save("photos/b.png", photo[:, ::-1])
    image = cs.read_image("photos/a.png")
    project = Project(cs.PixelClassifier().fit(image, strokes))
    own = project.find_or_add("a.png", ["photos/a.png"])
    edits = (
        Edit("mark", ((0, 0, 20, 20),), "small"),
        Edit("mark", ((0, 0, 20, 60),), "large"),
        Edit("delete", ((0, 0, 20, 140),)),
    )
    found = ObjectRecipe(2).apply(project.model.predict(image), image, edits=edits)
    sorting = found.sorting.taught(own.id, found.candidates, found.objects.marks)
    project.put(SavedObjects(ObjectRecipe(2, sorting=sorting), {(own.id, 2, photo.shape): edits}))
    save_project("work.chromaseg", project)
    outcome = chromaseg("segment work.chromaseg photos -o out")
    assert outcome.code == 0, outcome.err
    counts = pd.read_csv("out/counts.csv")[["kind", "count"]].to_numpy().tolist()
    assert counts == [["small", 2], ["large", 1], ["small", 2], ["large", 2]]
