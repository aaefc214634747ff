"""Several images in one file, and data sets that span files."""

import json
import re
import struct

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.io.reading import describe


def images_in(*paths, **options):
    return {
        ref.relative_name: cs.read_image(ref) for ref in cs.find_images(paths, **options).images
    }


@pytest.mark.parametrize("is_large", [False, True])
def test_each_section_of_an_ome_tiff_is_an_image(tmp_path, refusal, request, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    path = tmp_path / "slide.ome.tif"
    with tifffile.TiffWriter(path) as tiff:
        for side, name in [(100, "liver"), (70, "gut"), (10, "gut"), (90, "label image")]:
            notes = {"Name": name, "PhysicalSizeX": side / 100, "PhysicalSizeY": side / 100}
            tiff.write(np.full((side, side), side, np.uint8), metadata=notes)
    found = {name: (a.shape, a.max(), a.spacing[0]) for name, a in images_in(path).items()}
    assert found == {
        "slide.ome.tif [liver]": ((100, 100), 100, 1),
        "slide.ome.tif [gut #2]": ((70, 70), 70, 0.7),
        "slide.ome.tif [gut #3]": ((10, 10), 10, 0.1),
    }
    assert "3 separate images: 'liver'" in refusal(cs.read_image, path)
    assert cs.read_image(path, series="gut #2").shape == (70, 70)


def test_a_thumbnail_is_no_image_but_a_smaller_section_is(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for shape in [(400, 600), (40, 60), (150, 100)]:
            tiff.write(np.ones(shape, np.uint8), metadata=None)
    assert [image.shape for image in images_in(tmp_path).values()] == [(400, 600), (150, 100)]


def write_ome_set(folder, where):
    """Two images of three planes each, with a file for each plane."""
    names = [[f"s{image}_z{z}.ome.tif" for z in range(3)] for image in range(2)]
    images = "".join(
        f'<Image ID="Image:{i}" Name="site {i}"><Pixels DimensionOrder="XYCTZ" Type="uint8" '
        'SizeX="9" SizeY="8" SizeZ="3" SizeC="1" SizeT="1">'
        + "".join(
            f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{name}">{name}</UUID></TiffData>'
            for z, name in enumerate(planes)
        )
        + "</Pixels></Image>"
        for i, planes in enumerate(names)
    )
    if where.endswith(".ome"):
        (folder / where).write_text(f"<OME>{images}</OME>")
    for value, name in enumerate(np.ravel(names)):
        content = images if where in (name, "all") else f'<BinaryOnly MetadataFile="{where}"/>'
        xml = f'<?xml version="1.0"?><OME UUID="{name}">{content}</OME>'
        plane = np.full((8, 9), value, np.uint8)
        tifffile.imwrite(folder / name, plane, description=xml, metadata=None, ome=False)


@pytest.mark.parametrize("where", ["set.companion.ome", "s0_z0.ome.tif", "all"])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_data_set_of_many_files_is_listed_once(tmp_path, request, where, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    write_ome_set(tmp_path, where)
    for options in ({}, {"pattern": "*_z{Z}.ome.tif"}):
        planes = [image[:, 0, 0].tolist() for image in images_in(tmp_path, **options).values()]
        assert planes == [[0, 1, 2], [3, 4, 5]]
    assert not cs.find_images(tmp_path).others
    whole, broken = cs.find_images(tmp_path).images
    assert tmp_path / "s0_z2.ome.tif" in describe(whole).companions
    (tmp_path / "s1_z1.ome.tif").unlink()
    with pytest.raises(cs.InputError, match=r"s1_z1\.ome\.tif is missing"):
        cs.read_image(broken)
    assert cs.read_image(whole).shape == (3, 8, 9)


def test_a_renamed_ome_tiff_still_opens(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.ones((2, 8, 9), np.uint8), metadata={"axes": "ZYX"})
    xml = re.sub(r'UUID="[^"]*"', "", tifffile.tiffcomment(tmp_path / "a.ome.tif"))
    xml = re.sub(r"(<TiffData[^>]*)/>", r'\1><UUID FileName="old.ome.tif">x</UUID></TiffData>', xml)
    tifffile.tiffcomment(tmp_path / "a.ome.tif", xml)
    assert cs.read_image(tmp_path / "a.ome.tif").axes == "ZYX"


def write_micromanager(path, planes, size=0.5):
    """`planes` are (channel, frame, position). Each holds 100 * position + 10 * frame + channel."""
    summary = {"MicroManagerVersion": "2.0.3", "Frames": 10, "Positions": 2, "Channels": 2}
    summary |= {"ChNames": ["DAPI", "GFP"], "Interval_ms": 500, "BitDepth": 12}
    text = json.dumps(summary | {"StagePositions": [{"Label": "A1"}, {"Label": "B1"}]}).encode()
    with tifffile.TiffWriter(path, ome=False) as tiff:
        tiff.filehandle.write(bytes(32) + text + bytes(len(text) % 2))
        for channel, frame, position in planes:
            tiff.write(
                np.full((8, 9), 100 * position + 10 * frame + channel, np.uint16),
                description="ImageJ=1.53c\nunit=um\nframes=10",
                metadata=None,
                resolution=(1e4 / (size or 1),) * 2,
                resolutionunit="centimeter",
                extratags=[(51123, "s", 0, json.dumps({"PixelSizeUm": size}))],
            )
    with tifffile.TiffFile(path, is_mmstack=False) as tiff:
        rows = [
            (c, 0, t, p, page.offset) for (c, t, p), page in zip(planes, tiff.pages, strict=True)
        ]
    data = bytearray(path.read_bytes())
    data[8:40] = struct.pack("<8I", 54773648, len(data), 0, 0, 0, 0, 2355492, len(text))
    path.write_bytes(data + struct.pack("<2I", 3453623, len(rows)) + np.uint32(rows).tobytes())


def recording(position, frames):
    return [(channel, frame, position) for frame in frames for channel in range(2)]


def test_micromanager_positions_are_images_as_long_as_they_were_recorded(tmp_path):
    write_micromanager(tmp_path / "a_MMStack_A1.ome.tif", recording(0, range(2)))
    write_micromanager(tmp_path / "a_MMStack_A1_1.ome.tif", recording(0, [2]))
    write_micromanager(tmp_path / "a_MMStack_B1.ome.tif", recording(1, range(3))[:-1])
    assert [ref.stem for ref in cs.find_images(tmp_path).images] == ["a_MMStack_A1", "a_MMStack_B1"]
    first, second = images_in(tmp_path).values()
    assert first[..., 0, 0].tolist() == [[0, 1], [10, 11], [20, 21]]
    assert second[..., 0, 0].tolist() == [[100, 101], [110, 111]]
    assert (first.axes, first.spacing, first.unit) == ("TCYX", (0.5, 0.5), "µm")
    assert (first.channel_names, first.bit_depth) == (("DAPI", "GFP"), 12)
    assert first.frame_interval == 0.5
    (tmp_path / "copy").mkdir()
    copied = (tmp_path / "a_MMStack_B1.ome.tif").rename(tmp_path / "copy/b.ome.tif")
    assert_array_equal(cs.read_image(copied), second)


def test_another_run_under_a_like_name_is_an_image_of_its_own(tmp_path):
    write_micromanager(tmp_path / "a_MMStack_A1.ome.tif", recording(0, range(2)))
    write_micromanager(tmp_path / "a_MMStack_A1_1.ome.tif", recording(0, range(3)))
    assert [len(image) for image in images_in(tmp_path).values()] == [2, 3]


def test_micromanager_positions_in_one_file_need_no_axes(tmp_path):
    path = tmp_path / "a_MMStack.ome.tif"
    write_micromanager(path, recording(0, range(3)) + recording(1, range(3)), size=0)
    image = cs.open_image(path)
    assert (image.axes, image.shape, image.spacing) == ("TPCYX", (3, 2, 2, 8, 9), None)
    assert_array_equal(list(images_in(path).values()), image.data.swapaxes(0, 1))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_the_wells_of_a_plate_have_their_own_names(tmp_path, zarr_format):
    plate = zarr.create_group(tmp_path / "plate.ome.zarr", zarr_format=zarr_format)
    pyramid = {"multiscales": [{"axes": ["y", "x"], "datasets": [{"path": "0"}]}]}
    wells = ["A/2/0", "A/2/1", "A/10/0", "B/2/0"]
    for value, well in enumerate([*wells, "B/2/0/labels/nuclei"]):
        image = plate.create_group(
            well, attributes={"ome": pyramid} if zarr_format == 3 else pyramid
        )
        image.create_array("0", data=np.full((8, 9), value, np.uint8))
    found = {name: image.max() for name, image in images_in(tmp_path).items()}
    assert found == {f"plate.ome.zarr/{well}": value for value, well in enumerate(wells)}
    (ref,) = cs.find_images(tmp_path / "plate.ome.zarr/B/2/0").images
    assert (ref.relative_name, ref.stem) == ("plate.ome.zarr/B/2/0", "plate_B_2_0")
    assert cs.read_image(tmp_path / "plate.ome.zarr", series="A/10/0").max() == 2
