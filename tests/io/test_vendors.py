"""CZI, LIF and ND2."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_chromaseg as cs

from .vendor_files import noise, write_czi, write_lif, write_nd2

ZEN = """
<Scaling><Items><Distance Id="X"><Value>5e-7</Value></Distance>
<Distance Id="Y"><Value>5e-7</Value></Distance></Items></Scaling>
<Information><Image><ComponentBitCount>12</ComponentBitCount><Dimensions>
<Channels><Channel Name="DAPI"/><Channel Name="GFP"/></Channels>
<S><Scenes><Scene Index="0" Name="P1"><ArrayName>B2</ArrayName></Scene></Scenes></S>
</Dimensions></Image></Information>"""


@pytest.fixture(params=["in memory", "on disk"])
def images_in(request):
    if request.param == "on disk":
        request.getfixturevalue("streamed")

    def opened(path):
        found = {ref.series: cs.open_image(ref) for ref in cs.find_images(path).images}
        for image in found.values():
            assert isinstance(image.data, np.ndarray) == (request.param == "in memory")
            copy = pickle.loads(pickle.dumps(image.data))
            assert_array_equal(copy[..., 2:7, 1:], np.asarray(image.data)[..., 2:7, 1:])
        return found

    return opened


@pytest.mark.parametrize("zstd", [False, True])
def test_czi_scenes_are_put_together_from_their_tiles(tmp_path, images_in, zstd):
    mosaic, other = noise(2, 8, 20), noise(2, 10, 6)
    blocks = [
        (mosaic[c, :, x : x + 12], {"X": x - 500, "Y": 70, "C": c, "S": 0, "M": x}, 1)
        for c in range(2)
        for x in (0, 8)
    ]
    blocks += [(mosaic[c, ::2, ::2], {"X": -500, "Y": 70, "C": c, "S": 0}, 2) for c in range(2)]
    blocks += [(other[c], {"C": c, "S": 1}, 1) for c in range(2)]
    write_czi(tmp_path / "a.czi", blocks, ZEN, zstd)
    found = images_in(tmp_path)
    assert list(found) == ["B2 P1", "Scene 2"]
    assert_array_equal(found["B2 P1"].data, mosaic)
    assert_array_equal(found["Scene 2"].data, other)
    image = cs.read_image(tmp_path / "a.czi", level=1, series="B2 P1")
    assert_array_equal(image, mosaic[:, ::2, ::2])
    assert (image.axes, image.spacing, image.unit) == ("CYX", (1, 1), "µm")
    assert (image.channel_names, image.bit_depth) == (("DAPI", "GFP"), 12)


def test_czi_colours_are_rgb(tmp_path, images_in):
    rgb = noise(8, 9, 3, dtype=np.uint8)
    write_czi(tmp_path / "a.czi", [(rgb, {}, 1)])
    image = images_in(tmp_path)[None]
    assert (image.axes, image.spacing) == ("YXC", None)
    assert_array_equal(image.data, rgb)


def test_lif_has_images_tiles_and_spectra(tmp_path, images_in):
    stack, spectrum, tiles = noise(3, 2, 4, 8, 9), noise(5, 8, 9), noise(2, 8, 9)
    contents = {"stack": (stack, "TCZYX"), "scan": (spectrum, "λYX"), "tiles": (tiles, "MYX")}
    write_lif(tmp_path / "a.lif", contents)
    found = images_in(tmp_path)
    assert list(found) == ["stack", "scan", "tiles M1", "tiles M2"]
    image = found["stack"]
    assert_array_equal(image.data, stack.swapaxes(1, 2))
    assert (image.axes, image.spacing, image.frame_interval) == ("TZCYX", (0.5, 0.5, 0.5), 0.5)
    assert (image.channel_names, image.bit_depth) == (("Blue", "Green"), 12)
    assert (found["scan"].axes, found["scan"].channel_names[1]) == ("CYX", "10 nm")
    assert_array_equal(found["tiles M2"].data, tiles[1])


def test_nd2_positions_are_images_as_far_as_they_were_recorded(tmp_path, images_in):
    pixels = noise(2, 8, 9, 2)
    write_nd2(tmp_path / "a.nd2", pixels, ["A1", "B1", "never reached"])
    found = images_in(tmp_path)
    assert list(found) == ["A1", "B1"]
    image = found["B1"]
    assert_array_equal(image.data, np.moveaxis(pixels[1], -1, 0))
    assert (image.axes, image.spacing, image.unit) == ("CYX", (0.25, 0.25), "µm")
    assert (image.channel_names, image.bit_depth) == (("DAPI", "GFP"), 12)


def test_nd2_colours_are_rgb(tmp_path, images_in):
    write_nd2(tmp_path / "a.nd2", noise(1, 8, 9, 3), ["A1"], is_rgb=True)
    assert_array_equal(images_in(tmp_path)[None].data, noise(1, 8, 9, 3)[0, ..., ::-1])


@pytest.mark.parametrize("suffix", [".czi", ".lif", ".nd2"])
def test_a_file_that_was_cut_short_is_named(tmp_path, refusal, suffix):
    write_czi(tmp_path / "a.czi", [(noise(60, 60), {}, 1)])
    write_lif(tmp_path / "a.lif", {"a": (noise(60, 60), "YX")})
    write_nd2(tmp_path / "a.nd2", noise(1, 60, 60, 1), ["A1"])
    path = tmp_path / f"a{suffix}"
    path.write_bytes(path.read_bytes()[:5000])
    assert "cut short" in refusal(cs.read_image, path)


def test_without_the_extra_the_message_names_the_command(tmp_path, refusal, monkeypatch):
    write_lif(tmp_path / "a.lif", {"a": (noise(8, 9), "YX")})
    monkeypatch.setitem(sys.modules, "liffile", None)
    monkeypatch.delitem(sys.modules, "napari_chromaseg.io.formats.leica", raising=False)
    assert "[formats]" in refusal(cs.read_image, tmp_path / "a.lif")
