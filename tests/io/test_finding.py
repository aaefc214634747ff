"""Folders, and images that have a file per channel, plane or time."""

import json
import pickle

import numpy as np
import pytest
import tifffile

from napari_chromaseg.errors import InputError
from napari_chromaseg.io.finding import find_images
from napari_chromaseg.io.reading import open_image, read_image
from napari_chromaseg.io.references import ImageRef

ID = "0A1B2C3D-1111-2222-3333-4444555566{:02}"


def make(folder, *names):
    for value, name in enumerate(names, 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, np.full((8, 9), value, np.uint16))
    return [folder / name for name in names]


def names_in(*paths, **options):
    return [ref.relative_name for ref in find_images(paths, **options).images]


def test_subfolders_are_searched_in_natural_order(tmp_path):
    make(tmp_path, "b10.tif", "b9.tif", "day2/a.tif", "day1/x/a.tif", "out/a.tif", ".hidden/a.tif")
    (tmp_path / "day1/loop").symlink_to(tmp_path)
    (tmp_path / "notes.txt").touch()
    found = find_images(tmp_path, skip=lambda path: path.name == "out")
    names = [ref.relative_name for ref in found.images]
    assert names == ["b9.tif", "b10.tif", "day1/x/a.tif", "day2/a.tif"]
    assert found.others == [tmp_path / "notes.txt"]


def test_two_files_of_one_name_are_told_apart(tmp_path):
    make(tmp_path, "day1/a.tif", "day2/a.tif", "day3/b.tif")
    assert names_in(tmp_path / "day1", tmp_path / "day2") == ["day1/a.tif", "day2/a.tif"]
    assert names_in(tmp_path / "day1", tmp_path / "day3/b.tif") == ["a.tif", "b.tif"]


@pytest.mark.parametrize(
    ("template", "values", "pattern", "names"),
    [
        ("B0{i}_s1_w{c}.tif", "12", "*_w{C=1,2}.tif", ["B02_s1", "B03_s1"]),
        ("B0{i}_s1_w{c}.tif", "21", "*_w{C=2,1}.tif", ["B02_s1", "B03_s1"]),
        ("m{i} {c}.ome.tif", ["GFP", "Cy5"], "* {C=GFP,Cy5}.ome.tif", ["m2", "m3"]),
        ("C{c}-cell {i}.tif", "12", "C{C=1,2}-*.tif", ["cell 2", "cell 3"]),
        ("{c}/a{i}.tif", ["dapi", "gfp"], "{C=dapi,gfp}/*.tif", ["a2", "a3"]),
        ("r{i}-ch{c}sk1fk1.tiff", "12", "*-ch{C=1,2}*.tiff", ["r2_sk1fk1", "r3_sk1fk1"]),
        ("A0{i}f00d{c}.TIF", "01", "*d{C=0,1}.TIF", ["A02f00", "A03f00"]),
        ("P_B0{i}_w{c}{id}.tif", "12", "*_w{C=1,2}.tif", ["P_B02", "P_B03"]),
    ],
)
def test_the_painted_files_give_the_pattern_of_their_folder(
    tmp_path, template, values, pattern, names
):
    files = [
        template.format(i=i, c=c, id=ID.format(10 * i + n))
        for i in (2, 3)
        for n, c in enumerate(values)
    ]
    painted = ImageRef.of_files(make(tmp_path, *files)[:2])
    assert (painted.pattern, painted.name) == (pattern, names[0])
    found = find_images(tmp_path, pattern).images
    assert [ref.name for ref in found] == names
    assert found[0] == painted
    image = read_image(found[1])
    assert (image.axes, image[:, 0, 0].tolist()) == ("CYX", [3, 4])
    assert image.channel_names == read_image(painted).channel_names == tuple(values)


def test_thumbnails_and_ignored_text_do_not_disturb_a_set(tmp_path):
    names = [f"P_B02_w{w}{kind}{ID.format(w)}.tif" for w in (1, 2) for kind in ("", "_thumb")]
    make(tmp_path, *names, "a_DAPI_20ms.png", "a_GFP_350ms.png")
    assert names_in(tmp_path, pattern="*_w{C}.tif")[0] == "P_B02"
    assert names_in(tmp_path, pattern="*_{C=DAPI,GFP}_{}.png") == ["a", *names[::2]]


def test_incomplete_sets_are_named_and_unwanted_channels_left_out(tmp_path):
    files = make(tmp_path, "a_w1.tif", "a_w2.tif", "a_w12.tif", "b_w1.tif", "overview.tif")
    found = find_images(tmp_path, "*_w{C=1,2}.tif")
    assert [ref.name for ref in found.images] == ["a", "overview.tif"]
    ((ref, problem),) = found.failed.items()
    assert ref.name == "b"
    assert "none for channel 2" in problem
    assert found.others == [files[2]]


def test_stacks_may_differ_in_depth_but_have_no_gap(tmp_path):
    planes = {"deep": range(1, 12), "flat": (1, 2), "gap": (1, 2, 4)}
    make(tmp_path, *(f"{n}_z{z}_c{c}.tif" for n in planes for z in planes[n] for c in (0, 1)))
    found = find_images(tmp_path, "*_z{Z}_c{C}.tif")
    deep, flat = map(read_image, found.images)
    assert (deep.axes, deep.shape, flat.shape) == ("ZCYX", (11, 2, 8, 9), (2, 2, 8, 9))
    assert deep[..., 0, 0].ravel().tolist() == list(range(1, 23))
    assert "plane 3 channel 0" in next(iter(found.failed.values()))


def test_a_large_set_stays_on_disk_and_can_go_to_a_worker(tmp_path):
    for z in range(5):
        tifffile.imwrite(tmp_path / f"z{z}.tif", np.full((2048, 2048), z, np.uint16))
    (ref,) = find_images(tmp_path, "z{Z}.tif").images
    data = pickle.loads(pickle.dumps(open_image(ref).data))
    assert not isinstance(data, np.ndarray)
    assert data[1:4, 7, 7].tolist() == [1, 2, 3]


def test_a_bad_member_of_a_set_is_named(tmp_path):
    files = make(tmp_path, "a_w1.tif", "a_w2.tif")
    tifffile.imwrite(files[1], np.zeros((3, 5), np.uint8))
    with pytest.raises(InputError, match=r"a_w2.tif has the shape \(3, 5\)"):
        read_image(ImageRef.of_files(files))
    files[1].unlink()
    with pytest.raises(InputError, match=r"a_w2\.tif: no such file"):
        read_image(ImageRef.of_files(files))


@pytest.mark.parametrize("pattern", ["*.tif", "*{C}{C}.tif", "*{X}.tif", "*{C.tif"])
def test_a_wrong_pattern_is_explained(tmp_path, pattern):
    make(tmp_path, "a.tif")
    with pytest.raises(InputError, match="not a pattern"):
        find_images(tmp_path, pattern)


def test_a_stored_reference_moves_with_its_folder(tmp_path):
    make(tmp_path / "old", "day/a_w1.tif", "day/a_w2.tif")
    (ref,) = find_images(tmp_path / "old", "*_w{C}.tif").images
    stored = json.dumps(ref.to_json(tmp_path / "old/results"))
    (tmp_path / "old").rename(tmp_path / "new")
    moved = ImageRef.from_json(json.loads(stored), tmp_path / "new/results")
    assert (moved.relative_name, read_image(moved).shape) == ("day/a", (2, 8, 9))
