import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import napari_chromaseg as cs
from napari_chromaseg.io.reading import describe


def save_turned(path, upright, orientation):
    """Store a photo as a camera does, so that viewers show `upright`."""
    picture = Image.fromarray(upright)
    picture.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[274] = orientation
    ImageOps.exif_transpose(picture).save(path, exif=exif, quality=98)


@pytest.mark.parametrize("name", ["a.png", "ОБРАЗЕЦ 細胞.PNG", "a.bmp"])
def test_lossless_pictures_read_exactly_and_dpi_is_no_pixel_size(tmp_path, photo, name):
    Image.fromarray(photo).save(tmp_path / name, dpi=(300, 300))
    image = cs.read_image(tmp_path / name)
    assert_array_equal(image, photo)
    assert (image.axes, image.spacing, image.unit) == ("YXC", None, None)


def test_content_decides_the_format(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.tif", format="PNG")
    assert_array_equal(cs.read_image(tmp_path / "a.tif"), photo)


@pytest.mark.parametrize("samples", [(), (2,), (3,), (4,)])
def test_16_bit_png_keeps_all_its_bits(tmp_path, samples):
    values = np.random.default_rng(0).integers(4096, size=(9, 11, *samples), dtype=np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values))
    assert_array_equal(cs.read_image(tmp_path / "a.png"), values)
    assert describe(tmp_path / "a.png").shape == values.shape


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_becomes_rgb(tmp_path, photo, name):
    Image.fromarray(photo).convert("CMYK").save(tmp_path / name)
    image = cs.read_image(tmp_path / name)
    assert image.axes == "YXC"
    assert np.abs(image - photo.astype(int)).mean() < 8


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_alpha_is_not_a_channel(tmp_path, photo, model, name):
    alpha = np.random.default_rng(0).integers(200, size=photo.shape[:2], dtype=np.uint8)
    Image.fromarray(np.dstack([photo, alpha])).save(tmp_path / name)
    expected = model.predict(photo) * (alpha > 0)
    assert_array_equal(model.predict(cs.read_image(tmp_path / name)), expected)


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif"])
def test_a_palette_gives_colours_as_an_image_and_indices_as_labels(tmp_path, name):
    indices = np.array([[0, 5], [15, 255]], np.uint8)
    colours = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    picture.save(tmp_path / name)
    assert_array_equal(cs.read_labels(tmp_path / name), indices)
    assert_array_equal(cs.read_image(tmp_path / name), colours[indices])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.array([[True, False]]), [1, 0]),
        (np.uint8([[[0, 0, 0], [7, 7, 7]]]), [0, 7]),
        (np.uint8([[[255, 0, 0], [0, 0, 255]]]), [0xFF0000, 0xFF]),
        (np.uint8([[[9, 9, 9, 0], [0, 0, 0, 255]]]), [0, 1]),
        (np.uint16([[0, 300]]), [0, 300]),
    ],
)
def test_masks_become_whole_numbers(tmp_path, stored, expected):
    Image.fromarray(stored).save(tmp_path / "a.png")
    labels = cs.read_labels(tmp_path / "a.png")
    assert (labels.tolist(), labels.axes, labels.dtype.kind) == ([expected], "YX", "u")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_upright(tmp_path, photo, orientation):
    save_turned(tmp_path / "a.jpg", photo, orientation)
    image = cs.read_image(tmp_path / "a.jpg")
    assert describe(tmp_path / "a.jpg").shape == photo.shape
    assert np.abs(image - photo.astype(int)).mean() < 8
    with Image.open(tmp_path / "a.jpg") as picture:
        assert_array_equal(image, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("width", [90, 60])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_fit_a_photo_whichever_way_up_they_were_painted(
    tmp_path, photo, open_in_napari, orientation, width
):
    path = tmp_path / "a.jpg"
    save_turned(path, photo[:, :width], orientation)
    layer = open_in_napari(path)
    upright = cs.read_image(path)
    for shown in (layer.data, upright):
        Image.fromarray(np.uint8(1 + (shown[..., 1] > 125))).save(tmp_path / "labels.png")
        assert_array_equal(
            cs.read_labels(tmp_path / "labels.png", path), 1 + (upright[..., 1] > 125)
        )


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize("share", [0.002, 0.5])
def test_a_truncated_picture_is_refused(tmp_path, photo, refusal, name, share):
    path = tmp_path / name
    Image.fromarray(photo).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) + 2])
    assert "cut short" in refusal(cs.read_image, path)


def test_an_absurd_size_is_refused_before_decoding(tmp_path, photo, refusal):
    path = tmp_path / "a.png"
    Image.fromarray(photo).save(path)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    assert "claims a size" in refusal(describe, path)


def test_wrong_paths_are_explained(tmp_path, refusal):
    (tmp_path / "empty.png").touch()
    (tmp_path / "a.oir").write_bytes(b"OLYMPUSRAWFORMAT")
    assert "no such file" in refusal(cs.read_image, tmp_path / "absent.png")
    assert "empty" in refusal(cs.read_image, tmp_path / "empty.png")
    assert "reader plugin" in refusal(cs.read_image, tmp_path / "a.oir")
    assert "folder" in refusal(cs.read_image, tmp_path)
