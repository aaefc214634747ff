"""Outlines to and from ImageJ and QuPath."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely
from roifile import ROI_TYPE, ImagejRoi, roiread
from scipy import ndimage
from skimage.draw import polygon2mask

from napari_chromaseg.errors import InputError
from napari_chromaseg.io.outlines import read_outline_labels, read_outlines, write_outlines
from napari_chromaseg.measurement.outlines import (
    Outline,
    from_napari,
    labels_to_outlines,
    outlines_to_labels,
    to_napari,
)


def tangled_labels(shape):
    """Holes, islands in holes, and pixels that touch only at their corners."""
    rng = np.random.default_rng(0)
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    labels = np.digitize(smooth, np.quantile(smooth, [0.3, 0.6, 0.8]))
    labels[rng.random(shape) < 0.05] = 4
    labels[..., :3, :5] = 9
    return labels


def filled(rings, shape):
    """The even-odd rule, by scikit-image."""
    masks = [polygon2mask(shape, np.array(ring)[:, ::-1] - 0.5) for ring in rings]
    return np.logical_xor.reduce(masks)


@pytest.mark.parametrize("suffix", [".zip", ".geojson"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "TZYX"])
def test_outlines_survive_a_round_trip_pixel_for_pixel(tmp_path, suffix, axes):
    labels = tangled_labels((2, 3, 24, 30)[-len(axes) :])
    details = {"kind": "Tumour: µ", "colour": "#102030", "measures": {"Area: µm²": 1 / 3}}
    found = labels_to_outlines(labels, axes)
    written = [replace(outline, **details) for parts in found.values() for outline in parts]
    write_outlines(tmp_path / f"a{suffix}", written, "detection")
    read = read_outlines(tmp_path / f"a{suffix}")
    values = [int(outline.name) for outline in read]
    assert (outlines_to_labels(read, labels.shape, values, axes) == labels).all()
    assert [replace(o, geometry=None) for o in read] == [replace(o, geometry=None) for o in written]


def test_another_reader_sees_the_same_pixels(tmp_path):
    labels = tangled_labels((24, 30))
    outlines = [parts[0] for parts in labels_to_outlines(labels).values()]
    write_outlines(tmp_path / "a.zip", outlines)
    write_outlines(tmp_path / "a.geojson", outlines, "detection")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    for roi, feature in zip(roiread(tmp_path / "a.zip"), features, strict=True):
        expected = labels == int(roi.name)
        assert (filled(roi.coordinates(multi=True), labels.shape) == expected).all()
        geometry = feature["geometry"]
        parts = geometry["coordinates"]
        rings = parts if geometry["type"] == "Polygon" else [r for part in parts for r in part]
        assert (filled(rings, labels.shape) == expected).all()
        assert shapely.from_geojson(json.dumps(geometry)).is_valid  # or QuPath refuses it
        assert feature["properties"]["objectType"] == "detection"


@pytest.mark.parametrize("suffix", [".zip", ".geojson"])
def test_outlines_far_out_on_a_slide_stay_in_place(tmp_path, suffix):
    square = shapely.box(70_000, 120_000, 70_010, 120_010)
    shapes = [square, square - square.buffer(-2)]
    write_outlines(tmp_path / f"a{suffix}", map(Outline, shapes))
    assert shapely.equals(
        [o.geometry for o in read_outlines(tmp_path / f"a{suffix}")], shapes
    ).all()


def test_napari_shapes_keep_holes():
    labels = tangled_labels((24, 30))
    for value, (outline,) in labels_to_outlines(labels).items():
        back = [Outline(from_napari(part, "polygon")) for part in to_napari(outline.geometry)]
        assert ((outlines_to_labels(back, labels.shape) > 0) == (labels == value)).all()
    corners = np.array([[0, 0], [0, 40], [20, 40], [20, 0]])
    assert from_napari(corners, "ellipse").area == pytest.approx(np.pi * 200, rel=1e-3)


def test_each_of_imagejs_tools_gives_its_pixels(tmp_path):
    box = {"left": 2, "top": 3, "right": 12, "bottom": 9}
    points = ImagejRoi.frompoints([[1, 2], [5, 6]])
    k = 20 * 0.5523  # a quarter of a circle as a cubic curve
    quarter = np.float32([0, 0, 0, 1, 20, 0, 3, 20, k, k, 20, 0, 20, 4])
    areas = {
        60: ImagejRoi(roitype=ROI_TYPE.RECT, **box),
        48: ImagejRoi(roitype=ROI_TYPE.OVAL, **box),
        8: ImagejRoi(roitype=ROI_TYPE.LINE, x1=2, y1=4, x2=9, y2=4),
        2: replace(points, roitype=ROI_TYPE.POINT),
        316: ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=quarter, shape_roi_size=14),
    }
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("__MACOSX/._60.roi", b"not a ROI")
        for area, roi in areas.items():
            archive.writestr(f"{area}.roi", roi.tobytes())
    read = read_outlines(tmp_path / "a.zip")
    assert [outlines_to_labels([outline], (30, 30)).sum() for outline in read] == [*areas]


def test_qupaths_classes_become_labels(tmp_path):
    def feature(side, **properties):
        geometry = shapely.box(0, 0, side, side).__geo_interface__
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features = [
        feature(2, classification={"names": ["Tumor", "Positive"], "color": [200, 0, 0]}),
        feature(4, classification={"name": "Stroma"}, measurements=[{"name": "a", "value": "NaN"}]),
        feature(5),
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features), "utf-8-sig")
    labels, names = read_outline_labels(tmp_path / "a.geojson", (6, 6), class_names={7: "stroma"})
    assert names == {7: "Stroma", 8: "Tumor: Positive", 9: "Unclassified"}
    assert labels.diagonal().tolist() == [8, 8, 7, 7, 9, 0]


def test_outlines_of_another_image_are_refused(tmp_path):
    write_outlines(tmp_path / "far.zip", [Outline(shapely.box(50, 50, 60, 60))])
    write_outlines(tmp_path / "deep.zip", [Outline(shapely.box(0, 0, 5, 5), z=4)])
    (tmp_path / "other.json").write_text('{"a": 1}')
    for name, message in [("far.zip", "none of"), ("deep.zip", "5"), ("other.json", "not GeoJSON")]:
        with pytest.raises(InputError, match=message):
            read_outline_labels(tmp_path / name, (2, 9, 9))
