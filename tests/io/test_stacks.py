import pickle

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.io.reading import describe

OME_SIZES = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000}
PER_CM = {"resolution": (20000, 20000), "resolutionunit": "centimeter"}
METASERIES = (
    '<MetaData><PlaneInfo><prop id="spatial-calibration-state" type="bool" value="on"/>'
    '<prop id="spatial-calibration-x" type="float" value="0.65"/>'
    '<prop id="spatial-calibration-y" type="float" value="0.65"/>'
    '<prop id="spatial-calibration-units" type="string" value="um"/></PlaneInfo></MetaData>'
)
TIFFS = {
    "imagej": (
        (2, 5, 2, 40, 50),
        {
            "imagej": True,
            "resolution": (1 / 0.65, 1 / 0.65),
            "metadata": {"axes": "TZCYX", "spacing": 2.5, "unit": "micron"},
        },
        ("TZCYX", (2.5, 0.65, 0.65), "µm"),
    ),
    "imagej with a photo's dpi": (
        (40, 50),
        {"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}},
        ("YX", None, None),
    ),
    "ome": (
        (2, 5, 40, 50),
        {"ome": True, "metadata": {"axes": "CZYX", "PhysicalSizeZUnit": "nm", **OME_SIZES}},
        ("CZYX", (2, 0.25, 0.5), "µm"),
    ),
    "ome without depth": (
        (5, 40, 50),
        {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeY": 2}},
        ("ZYX", (2, 2), "µm"),
    ),
    "big, tiled": ((40, 50, 3), {"bigtiff": True, "tile": (16, 16)}, ("YXC", None, None)),
    "lzw strips": ((40, 50), {"compression": "lzw", "rowsperstrip": 3}, ("YX", None, None)),
    "big-endian": ((40, 50), {"byteorder": ">"}, ("YX", None, None)),
    "planar": (
        (3, 40, 50),
        {"photometric": "rgb", "planarconfig": "separate", "compression": "zstd"},
        ("CYX", None, None),
    ),
    "four stains": ((40, 50, 4), {"photometric": "rgb"}, ("YXC", None, None)),
    "min-is-white": ((40, 50), {"photometric": "miniswhite"}, ("YX", None, None)),
    "dpi": ((40, 50), {"resolution": (300, 300), "resolutionunit": "inch"}, ("YX", None, None)),
    "microscope": (
        (40, 50),
        {"resolution": (20000, 20000), "resolutionunit": "centimeter"},
        ("YX", (0.5, 0.5), "µm"),
    ),
    "per centimetre beside a unit": (
        (40, 50),
        {"description": "ImageJ=1.53c\nunit=um", "metadata": None, **PER_CM},
        ("YX", (0.5, 0.5), "µm"),
    ),
    "labkit": (
        (40, 50),
        {"description": "SCIFIO=0.37.3\nunit=null", "metadata": None, **PER_CM},
        ("YX", None, None),
    ),
    **{
        f"escaped {unit}": (
            (40, 50),
            {"imagej": True, "resolution": (2, 2), "metadata": {"unit": unit}},
            ("YX", (0.5, 0.5), "µm"),
        )
        for unit in (r"\u00B5m", r"\\u00b5m", r"\u03BCm", r"\xb5m", "&#181;m")
    },
    "depth in no unit": (
        (5, 40, 50),
        {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeZUnit": "pixel", **OME_SIZES}},
        ("ZYX", (0.25, 0.5), "µm"),
    ),
    "imagexpress": (
        (40, 50),
        {"description": METASERIES, "software": "MetaSeries", "metadata": None},
        ("YX", (0.65, 0.65), "µm"),
    ),
    "fei": (
        (40, 50),
        {"extratags": [(34682, "s", 0, "[Scan]\r\nPixelWidth=3e-9\r\nPixelHeight=4e-9\r\n")]},
        ("YX", (0.004, 0.003), "µm"),
    ),
    "zeiss": (
        (40, 50),
        {"extratags": [(34118, "s", 0, "AP_PIXEL_SIZE\r\nPixel Size = 5.825 nm\r\n")]},
        ("YX", (5.825, 5.825), "nm"),
    ),
    "bare stack": ((6, 40, 50), {}, (None, None, None)),
}


def noise(shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(250, size=shape).astype(dtype)


def write_ome_zarr(path, values, version):
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    levels = [
        {"path": f"s{i}", "coordinateTransformations": [{"type": "scale", "scale": [1, 50, n, n]}]}
        for i, n in enumerate((4, 8))
    ]
    ome = {"multiscales": [{"axes": axes, "datasets": levels}], "version": version}
    if version == "0.6":
        for level in levels:
            step = {"type": "sequence", "transformations": level["coordinateTransformations"]}
            level["coordinateTransformations"] = [step | {"output": {"name": "physical"}}]
        systems = [{"name": "other", "axes": []}, {"name": "physical", "axes": axes}]
        ome["multiscales"] = [{"coordinateSystems": systems, "datasets": levels}]
    group = zarr.create_group(path, zarr_format=2 if version == "0.4" else 3)
    group.attrs.update(ome if version == "0.4" else {"ome": ome})
    group.create_array("s0", data=values, chunks=(1, 2, 16, 16))
    group.create_array("s1", data=values[..., ::2, ::2])


@pytest.mark.parametrize("kind", TIFFS)
@pytest.mark.parametrize("is_large", [False, True])
def test_tiffs_read_with_axes_and_pixel_size(tmp_path, request, kind, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    shape, options, meaning = TIFFS[kind]
    tifffile.imwrite(tmp_path / "a.TIF", noise(shape), **options)
    image, info = cs.read_image(tmp_path / "a.TIF"), describe(tmp_path / "a.TIF")
    assert_array_equal(image, noise(shape), strict=True)
    assert (image.axes, image.spacing, image.unit) == meaning
    assert (info.shape, info.axes, info.spacing, info.unit) == (shape, *meaning)


@pytest.mark.parametrize("kind", ["smooth", "stepped", "with markers", "glasbey in ImageJ"])
def test_a_display_table_does_not_turn_intensities_into_colours(tmp_path, kind):
    table = np.outer([0, 1, 0] if kind == "smooth" else [1, 1, 1], np.arange(256))
    if kind == "stepped":
        table = table // 32 * [[32], [80], [160]] % 256
    if kind == "with markers":
        table[1, 9::18] = 255
    if kind == "glasbey in ImageJ":
        table = noise((3, 256))
    options = {"colormap": 256 * table.astype(np.uint16), "imagej": "ImageJ" in kind}
    tifffile.imwrite(tmp_path / "a.tif", noise((9, 9), np.uint8), **options)
    assert_array_equal(cs.read_image(tmp_path / "a.tif"), noise((9, 9)))


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "jpeg"])
def test_ycbcr_becomes_rgb(tmp_path, compression):
    rgb = np.full((16, 16, 3), (200, 40, 90), np.uint8)
    Image.fromarray(rgb).convert("YCbCr").save(tmp_path / "a.tif", compression=compression)
    assert np.abs(cs.read_image(tmp_path / "a.tif") - rgb.astype(int)).max() <= 3


def test_a_file_states_its_channels_and_a_short_bit_depth(tmp_path):
    for bits, expected in [(12, 12), (16, None)]:
        notes = {"axes": "CYX", "SignificantBits": bits, "Channel": {"Name": ["DAPI", "GFP"]}}
        tifffile.imwrite(tmp_path / f"{bits}.ome.tif", noise((2, 8, 9)), metadata=notes)
        image = cs.open_image(tmp_path / f"{bits}.ome.tif")
        assert (image.bit_depth, image.channel_names) == (expected, ("DAPI", "GFP"))
    array = cs.read_image(tmp_path / "12.ome.tif")
    assert (array.copy().bit_depth, (array * 16).bit_depth) == (12, None)


def test_only_axes_that_can_be_right_are_offered(tmp_path, refusal):
    for name, shape in [("long", (200, 8, 9)), ("narrow", (20, 30, 2))]:
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(shape), metadata=None)
    assert "could be ZYX or TYX (" in refusal(cs.open_image, tmp_path / "long.tif")
    assert "could be ZYX or TYX or CYX (" in refusal(cs.open_image, tmp_path / "narrow.tif")


def test_unknown_axes_are_asked_for(tmp_path, refusal):
    tifffile.imwrite(tmp_path / "a.tif", noise((6, 40, 50)))
    assert "--axes" in refusal(cs.open_image, tmp_path / "a.tif")
    image = cs.open_image(tmp_path / "a.tif", "zyx", (50, 4.6, 4.6), unit="nanometres")
    assert (image.axes, image.spacing, image.unit) == ("ZYX", (50, 4.6, 4.6), "nm")
    assert "spacing" in refusal(
        lambda path: cs.open_image(path, "ZYX", unit="nm"), tmp_path / "a.tif"
    )


def test_a_stack_written_plane_by_plane_is_read_whole(tmp_path):
    for plane in noise((5, 20, 30)):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    assert_array_equal(cs.read_image(tmp_path / "a.tif"), noise((5, 20, 30)))


def test_three_planes_of_labels_are_not_colours(tmp_path):
    labels = noise((3, 20, 30), np.uint32)
    tifffile.imwrite(tmp_path / "a.tif", labels, photometric="rgb", planarconfig="separate")
    assert_array_equal(cs.read_labels(tmp_path / "a.tif"), labels)


def test_float_labels_must_be_whole(tmp_path, refusal):
    tifffile.imwrite(tmp_path / "whole.tif", noise((9, 9), np.float32))
    tifffile.imwrite(tmp_path / "shares.tif", noise((9, 9), np.float32) / 255)
    assert_array_equal(cs.read_labels(tmp_path / "whole.tif"), noise((9, 9), np.int32), strict=True)
    assert "whole numbers" in refusal(cs.read_labels, tmp_path / "shares.tif")


def test_a_tiff_pyramid_is_read_at_the_chosen_level(tmp_path, refusal, streamed):
    values, path = noise((64, 96)), tmp_path / "a.ome.tif"
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(values, subifds=1, tile=(16, 16), metadata=dict(OME_SIZES))
        tiff.write(values[::2, ::2], subfiletype=1, tile=(16, 16))
    image = cs.read_image(path, level=1)
    assert_array_equal(image, values[::2, ::2])
    assert image.spacing == (0.5, 1)
    assert "no pyramid level 2" in refusal(lambda path: cs.read_image(path, level=2), path)


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
def test_ome_zarr(tmp_path, version):
    values = noise((2, 5, 40, 50))
    write_ome_zarr(tmp_path / "a.ome.zarr", values, version)
    for level, step in enumerate((1, 2)):
        image = cs.read_image(tmp_path / "a.ome.zarr", level)
        assert_array_equal(image, values[..., ::step, ::step])
        assert (image.axes, image.spacing, image.unit) == ("CZYX", (50, 4 * step, 4 * step), "nm")


def test_zarr_inside_a_container_and_bare_arrays(tmp_path, refusal):
    values, path = noise((2, 5, 40, 50)), tmp_path / "a.zarr"
    zarr.create_group(path, zarr_format=2)
    assert "holds no OME-Zarr image" in refusal(cs.read_image, path)
    write_ome_zarr(path / "0", values, "0.4")
    assert cs.read_image(path).axes == "CZYX"
    assert_array_equal(cs.read_image(path / "0" / "s0"), values)


@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "compression": "zlib"}])
@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(index=basic_indices((5, 40, 50)))
def test_a_large_file_is_sliced_like_numpy(tmp_path, streamed, monkeypatch, options, index):
    monkeypatch.setattr("napari_chromaseg.io.chunked._SMALLEST_BLOCK", 0)
    tifffile.imwrite(tmp_path / "a.tif", noise((5, 40, 50)), **options)
    data = pickle.loads(pickle.dumps(cs.open_image(tmp_path / "a.tif", "ZYX").data))
    assert not isinstance(data, np.ndarray)
    assert_array_equal(data[index], noise((5, 40, 50))[index], strict=True)


@pytest.mark.parametrize("share", [0.001, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"ome": True},
        {"compression": "zlib", "metadata": None},
        {"tile": (16, 16)},
    ],
)
def test_a_truncated_stack_is_never_read_as_a_shorter_one(
    tmp_path, refusal, caplog, options, share
):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise((6, 48, 48)), **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert "cut short" in refusal(describe, path)
    assert not caplog.records


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
def test_a_tiff_that_claims_an_absurd_size_is_refused(tmp_path, refusal, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise((32, 32)), metadata=None, **options)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[name].overwrite(500_000)
    assert "500000" in refusal(cs.open_image, path)


def test_zarr_sizes_and_damage(tmp_path, refusal):
    zarr.create_array(tmp_path / "absurd.zarr", shape=(10**8, 10**8), chunks=(9, 9), dtype="u1")
    zarr.create_array(tmp_path / "large.zarr", shape=(10**6, 10**6), chunks=(99, 99), dtype="u1")
    assert "claims a size" in refusal(cs.open_image, tmp_path / "absurd.zarr")
    assert "piece by piece" in refusal(cs.read_image, tmp_path / "large.zarr")
    assert cs.open_image(tmp_path / "large.zarr").data[-5:, -5:].shape == (5, 5)
    write_ome_zarr(tmp_path / "a.zarr", noise((2, 5, 40, 50)), "0.4")
    (tmp_path / "a.zarr" / "s0" / "0.0.0.0").write_bytes(b"cut")
    assert "damaged" in refusal(cs.read_image, tmp_path / "a.zarr")
