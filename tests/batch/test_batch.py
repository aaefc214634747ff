import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.errors import Cancelled
from napari_chromaseg.io.writing import save_image
from napari_chromaseg.progress import watching


def names(paths):
    return [path.name for path in paths]


def assert_right(result, model):
    assert not result.failed
    for source, target in result.outputs.items():
        assert_array_equal(cs.read_labels(target), model.predict(cs.read_image(source)))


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
    segment_files(cs.KMeans(2).fit(movie, axes="TZYX"), tmp_path / "=a.tif", out)
    bright = pd.read_csv(out / "areas.csv").query("`class` == 2")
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
    assert sorted(names(out.glob("*.tif"))) == ["a.tif", "c.tif"]
    states = pd.read_csv(out / "images.csv", index_col="image")["state"]
    assert (states == "failed").to_dict() == {
        name: name[0] in "0b" or name == "absent.png" for name in states.index
    }
    assert len(states) == 5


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
        assert len(pd.read_csv(out / "areas.csv")) == 6
        assert_right(result, model)
    assert len(finished) >= 1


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
        result = segment_files(model, tmp_path / "a.tif", out, objects={"class_id": 2})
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


def test_subfolders_are_mirrored_and_results_are_no_inputs(model, images, photo, table):
    for name in ("day1", "day2", "objects"):
        (images / name).mkdir()
        Image.fromarray(photo).save(images / name / "a.png")
    segment_files(model, images / "day1", images / "day1" / "first try")
    for out in (images / "masks", images / "masks", images / "more masks"):
        result = segment_files(model, images, out, objects={"class_id": 2})
        assert_right(result, model)
        rows = table("images", out)
        assert rows["image"].tolist()[2:] == ["c.TIF", "day1/a.png", "day2/a.png", "objects/a.png"]
        assert rows["mask"].tolist()[2:] == ["c.tif", "day1/a.tif", "day2/a.tif", "objects_/a.tif"]
        assert not result.others
    assert set(table("objects", out)["image"]) == set(rows["image"])


def test_each_image_of_a_file_has_its_own_result(model, tmp_path, out, photo, table):
    with tifffile.TiffWriter(tmp_path / "slide.ome.tif") as tiff:
        for name, rows in (("upper", 40), ("lower", 18)):
            tiff.write(photo[:rows], metadata={"Name": name})
    assert_right(segment_files(model, tmp_path / "slide.ome.tif", out), model)
    assert table("areas").query("`class` == 2")["pixels"].tolist() == [600, 300]


def test_a_folder_in_use_is_refused_and_left_alone(model, images, out):
    refusals = []

    def run_again(stage, done, total):
        if stage.startswith("Segmenting") and not refusals:
            with pytest.raises(cs.InputError, match="another run") as refusal:
                segment_files(model, images, out)
            refusals.append(refusal)

    with watching(run_again):
        assert_right(segment_files(model, images, out), model)
    assert refusals
    assert not list(out.glob("*backup*"))


def lock(monkeypatch, locked, *calls):
    """As Excel does on Windows."""
    for call in calls:
        original = getattr(Path, call)

        def refusing(path, *arguments, _original=original, **options):
            if path == locked and arguments[:1] != ("rb",):
                raise PermissionError(13, "Permission denied")
            return _original(path, *arguments, **options)

        monkeypatch.setattr(Path, call, refusing)


def test_a_locked_table_is_refused_before_any_work(model, images, out, photo, monkeypatch):
    segment_files(model, images, out)
    before = (out / "a.tif").read_bytes()
    lock(monkeypatch, out / "areas.csv", "open", "unlink", "rename")
    with pytest.raises(cs.InputError, match=r"areas\.csv.*Excel"):
        segment_files(cs.KMeans(3).fit(photo), images, out)
    assert (out / "a.tif").read_bytes() == before


def test_a_table_locked_during_the_run_loses_no_work(model, images, out, photo, monkeypatch):
    segment_files(model, images, out)
    other = cs.KMeans(3).fit(photo)
    with monkeypatch.context() as patch, pytest.raises(cs.InputError, match=r"areas\.csv.*Excel"):
        lock(patch, out / "areas.csv", "unlink", "rename")
        segment_files(other, images, out)
    again = segment_files(other, images, out)
    assert (len(again.skipped), again.backups) == (3, [])


def test_a_read_only_folder_is_refused_before_any_work(model, images, out, monkeypatch):
    lock(monkeypatch, out / ".chromaseg", "mkdir")
    with pytest.raises(cs.InputError, match="cannot be written here"):
        segment_files(model, images, out)
    assert not out.exists()


def test_results_of_the_first_release_are_replaced_without_backups(model, images, out):
    segment_files(model, images, out)
    for path in (out / ".chromaseg").glob("*.json"):
        new = json.loads(path.read_text())
        old = {"source": new["source"]["files"][0], "fingerprint": "", "tables": {}}
        path.write_text(json.dumps(old | {"written": new["written"]}))
    result = segment_files(model, images, out)
    assert (len(result.done), result.backups) == (3, [])
    assert names(result.outputs.values()) == ["a.tif", "b.tif", "c.tif"]
