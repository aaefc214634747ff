import os
import shutil
from itertools import count

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.batch.run import ObjectOptions, segment_files
from napari_chromaseg.errors import Cancelled
from napari_chromaseg.io.folders import image_files
from napari_chromaseg.io.writing import save_image
from napari_chromaseg.progress import watching


@pytest.fixture
def images(tmp_path, photo):
    folder = tmp_path / "мои images"
    folder.mkdir()
    for shift, name in enumerate(["a.bmp", "b.png", "c.TIF"]):
        Image.fromarray(np.roll(photo, 9 * shift, axis=1)).save(folder / name)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def names(paths):
    return [path.name for path in paths]


def assert_right(result, model):
    assert not result.failed
    for source, target in result.outputs.items():
        assert_array_equal(cs.read_labels(target), model.predict(cs.read_image(source)))


def test_folders_list_images_alone_and_in_natural_order(tmp_path):
    for name in ["10.png", "9.JPG", "._9.JPG", ".hidden.png", "Thumbs.db", "notes.txt"]:
        (tmp_path / name).touch()
    for name in ["stack.zarr", "subfolder"]:
        (tmp_path / name).mkdir()
    assert names(image_files([tmp_path, tmp_path / "9.JPG"])) == ["9.JPG", "10.png", "stack.zarr"]
    with pytest.raises(cs.InputError, match="has no PNG"):
        image_files([tmp_path / "subfolder"])


@pytest.mark.parametrize(
    ("file_format", "suffix"), [(None, ".tif"), ("png", ".png"), ("zarr", ".zarr")]
)
def test_masks_equal_the_api(model, images, out, file_format, suffix):
    result = segment_files(model, images, out, file_format=file_format)
    assert_right(result, model)
    assert names(result.outputs.values()) == [stem + suffix for stem in "abc"]
    assert pd.read_csv(out / "areas.csv")["pixels"].tolist() == [4800, 600] * 3
    other = cs.KMeans(3).fit(cs.read_image(images / "b.png"))
    assert_right(segment_files(other, images, out, file_format=file_format), other)


def test_areas_are_per_time_point_in_physical_units(tmp_path, out):
    movie = np.zeros((2, 3, 20, 30), np.uint8)
    movie[1, :, :5, :4] = 200
    metadata = {"axes": "TZYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite(tmp_path / "=a.tif", movie, imagej=True, resolution=(2, 2), metadata=metadata)
    result = segment_files(cs.KMeans(2).fit(movie, axes="TZYX"), tmp_path / "=a.tif", out)
    bright = result.table.query("`class` == 2")
    assert bright[["time", "area", "unit"]].to_numpy().tolist() == [[0, 0, "µm³"], [1, 45, "µm³"]]
    assert set(pd.read_csv(out / "areas.csv")["image"]) == {"'=a.tif"}
    mask = cs.read_labels(out / "=a.tif")
    assert (mask.axes, mask.spacing, mask.unit) == ("TZYX", (3, 0.5, 0.5), "µm")


def test_bad_files_do_not_stop_the_rest(model, images, out, photo):
    (images / "b.png").write_bytes((images / "b.png").read_bytes()[:999])
    Image.fromarray(photo[..., 0]).save(images / "0.png")
    result = segment_files(model, [images, images / "absent.png"], out)
    assert names(result.done) == ["a.bmp", "c.TIF"]
    for word, cause in zip(
        ["channel", "cut short", "no such"], result.failed.values(), strict=True
    ):
        assert word in cause
    assert sorted(names(out.iterdir())) == [".chromaseg", "a.tif", "areas.csv", "c.tif"]


@pytest.mark.parametrize("file_format", ["tiff", "zarr"])
def test_a_run_cancelled_at_any_point_resumes(model, images, tmp_path, streamed, file_format):
    for stop in count():
        out, reports = tmp_path / f"out{stop}", count()

        def cancel(stage, done, total, stop=stop, reports=reports):
            assert 0 <= done <= total
            if next(reports) == stop:
                raise Cancelled

        try:
            with watching(cancel):
                segment_files(model, images, out, file_format=file_format)
            break
        except Cancelled:
            finished = [path for path in out.glob("*") if path.name != ".chromaseg"]
        result = segment_files(model, images, out, file_format=file_format)
        assert {result.outputs[path] for path in result.skipped} == set(finished)
        assert len(result.table) == 6
        assert_right(result, model)
    assert len(finished) == 2


def test_only_the_very_same_work_is_skipped(model, images, out, photo, tmp_path):
    segment_files(model, images, out)
    model.save(tmp_path / "model.chromaseg")
    assert len(segment_files(cs.load(tmp_path / "model.chromaseg"), images, out).skipped) == 3

    before = (images / "a.bmp").stat()
    Image.fromarray(photo[::-1]).save(images / "a.bmp")
    os.utime(images / "a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "b.tif").unlink()
    (out / ".chromaseg" / "c.tif.json").write_text("{")
    assert len(segment_files(model, images, out).done) == 3

    assert len(segment_files(model, images, out, spacing=(2, 2)).done) == 3
    result = segment_files(other := cs.KMeans(2).fit(photo // 2), images, out, spacing=(2, 2))
    assert (len(result.done), result.backups) == (3, [])
    assert_right(result, other)


def test_a_run_resumes_after_its_folder_moved(model, images, tmp_path):
    segment_files(model, images, images / "masks")
    moved = shutil.move(images, tmp_path / "moved")
    assert len(segment_files(model, moved, moved / "masks").skipped) == 3


def test_a_corrected_mask_is_kept(model, images, out, strokes):
    segment_files(model, images, out)
    tifffile.imwrite(out / "a.tif", strokes)
    result = segment_files(model, images, out)
    assert_right(result, model)
    (backup,) = result.backups
    assert_array_equal(cs.read_labels(backup), strokes)


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_table_with_someones_work_is_kept(model, images, out, is_finished):
    segment_files(model, images if is_finished else images / "b.png", out)
    (out / "areas.csv").write_text("my notes")
    (backup,) = segment_files(model, images, out).backups
    assert backup.read_text() == "my notes"
    assert len(pd.read_csv(out / "areas.csv")) == 6
    assert not segment_files(model, images, out).backups


def test_names_never_collide(model, images, out, tmp_path, photo):
    first = segment_files(model, images / "b.png", out)
    (other := tmp_path / "day2").mkdir()
    for shift, path in enumerate([images / "b.tif", images / "A.png", other / "a.bmp"]):
        Image.fromarray(np.roll(photo, 9 + shift, axis=0)).save(path)
    assert_right(segment_files(model, images / "b.tif", out), model)
    assert_right(first, model)
    result = segment_files(model, [images, other], out)
    assert_right(result, model)
    assert len({name.lower() for name in names(result.outputs.values())}) == 6
    assert names(result.skipped) == ["b.png", "b.tif"]


def test_inputs_are_never_overwritten(model, images, photo):
    save_image(images / "d.zarr", photo, "YXC")
    originals = {path: path.read_bytes() for path in images.rglob("*") if path.is_file()}
    assert_right(segment_files(model, images, images), model)
    again = segment_files(model, images, images)
    assert (len(again.skipped), again.done, again.failed) == (4, [], {})
    for source, target in [("b.png", "b.png"), ("d.zarr", "d.zarr"), ("d.zarr", "d.zarr/0/a.tif")]:
        with pytest.raises(cs.InputError):
            segment_files(model, images / source, images / target)
    assert all(path.read_bytes() == content for path, content in originals.items())


def test_one_file_takes_one_result(model, images, out):
    assert_right(segment_files(model, images / "a.bmp", out / "mask.png"), model)
    assert (out / "mask_areas.csv").exists()
    with pytest.raises(cs.InputError, match="Name a folder"):
        segment_files(model, images, out / "mask.png")
    with pytest.raises(cs.InputError, match=r"written as \.tif"):
        segment_files(model, images / "a.bmp", out / "mask.jpg")


def test_objects_that_cross_tiles_equal_the_api(model, tmp_path, out, photo, streamed):
    field = np.tile(photo, (10, 7, 1))[14:, 40:]
    tifffile.imwrite(tmp_path / "a.tif", field, tile=(64, 64))
    expected = cs.find_objects(model.predict(field), 2, image=field)
    for skipped in (0, 1):
        result = segment_files(model, tmp_path / "a.tif", out, objects=ObjectOptions(2))
        assert (result.failed, len(result.skipped)) == ({}, skipped)
        assert_array_equal(cs.read_labels(out / "objects" / "a.tif"), expected.labels)
        table = pd.read_csv(out / "objects.csv").drop(columns=["image", "mask"])
        pd.testing.assert_frame_equal(table, expected.table, check_dtype=False)


@pytest.mark.parametrize("target", ["mask.tif", "mask.zarr"])
@pytest.mark.parametrize("layout", [{"tile": (80, 48)}, {"compression": "lzw"}, {}, None])
def test_streamed_equals_in_memory(tmp_path, photo, strokes, streamed, layout, target):
    model = cs.PixelClassifier().fit(photo, strokes)
    field = np.tile(photo, (10, 12, 1))
    source = tmp_path / ("a.zarr" if layout is None else "a.tif")
    if layout is None:
        save_image(source, field, "YXC")
    else:
        tifffile.imwrite(source, field, **layout)
    assert not segment_files(model, source, tmp_path / target).failed
    assert_array_equal(cs.read_labels(tmp_path / target), model.predict(field))


def test_a_tiled_tiff_gives_a_tiled_tiff(model, tmp_path, out, photo):
    tifffile.imwrite(tmp_path / "a.tif", photo, tile=(16, 16))
    segment_files(model, tmp_path / "a.tif", out)
    with tifffile.TiffFile(out / "a.tif") as tiff:
        assert tiff.pages[0].is_tiled
