"""Files that released versions wrote keep giving the same masks. Never regenerate them."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.project.answers import Answers
from napari_chromaseg.project.files import load_project

VERSION_1 = Path(__file__).parent / "fixtures" / "version1"
VERSION_2 = VERSION_1.with_name("version2")  # its images are those of version 1


@pytest.mark.parametrize(
    ("model", "image"),
    [
        ("volume", "volume.tif"),
        ("volume_hybrid", "volume.tif"),
        ("sixteen_bits", "sixteen_bits.tif"),
        ("kmeans", "b.png"),
        ("larfsom", "b.png"),
        ("published_larfsom", "b.png"),
        ("published_classifier", "b.png"),
        ("published_hybrid", "b.png"),
        ("relit_hybrid", "b.png"),
        ("two_images", "b.png"),
    ],
)
def test_a_file_of_version_1_gives_its_mask_also_when_saved_again(model, image, tmp_path):
    pixels = cs.read_image(VERSION_1 / image)
    expected = cs.read_labels(VERSION_1 / f"{model}_mask.tif")
    loaded = cs.load(VERSION_1 / f"{model}.chromaseg")
    assert_array_equal(loaded.predict(pixels), expected)
    loaded.save(tmp_path / "again.chromaseg")
    assert_array_equal(cs.load(tmp_path / "again.chromaseg").predict(pixels), expected)


@pytest.mark.parametrize("model", ["classifier", "hybrid", "volume", "kmeans", "larfsom"])
def test_a_model_of_version_2_gives_its_mask(model):
    pixels = cs.read_image(VERSION_1 / ("volume.tif" if model == "volume" else "b.png"))
    mask = cs.load(VERSION_2 / f"{model}.chromaseg").predict(pixels)
    assert_array_equal(mask, cs.read_labels(VERSION_2 / f"{model}_mask.tif"))


def test_a_deep_model_of_version_2_gives_its_mask():
    pytest.importorskip("torch")
    mask = cs.load(VERSION_2 / "deep.chromaseg").predict(cs.read_image(VERSION_1 / "b.png"))
    # torch rounds differently between processors.
    assert (mask != cs.read_labels(VERSION_2 / "deep_mask.tif")).sum() <= 10


def test_a_project_of_version_2_repeats_all_its_work(tmp_path):
    project = load_project(VERSION_2 / "project.chromaseg")
    segment_files(project, [VERSION_1 / "a.png", VERSION_1 / "b.png"], tmp_path)
    expected = cs.read_labels(VERSION_2 / "project_mask.tif")
    assert_array_equal(cs.read_labels(tmp_path / "a.tif"), expected)
    areas, counts, images = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("areas", "counts", "images")
    )
    assert areas[["region", "name", "unit"]].iloc[1].tolist() == ["pot", "Blätter", "mm²"]
    assert areas["area"].sum() == pytest.approx((150 * 128 - 20 * 18) * 0.2**2)
    assert counts[["kind", "count"]].to_numpy().tolist() == [["large", 1], ["small", 1]]
    assert images[["state", "reason"]].iloc[1].tolist() == ["excluded", "blurred"]
    assert len(project.get(Answers).checks[0].answers) == 20
