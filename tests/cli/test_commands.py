import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs

COMMANDS = ["demo", "gui", "quantize", "kmeans", "borders", "train", "segment", "evaluate"]
COMMANDS += ["objects", "review", "check", "figure"]


@pytest.fixture
def model(fields):
    model = cs.KMeans(2).fit(fields["a"])
    model.save("model.chromaseg")
    return model


def test_help_lists_every_command_and_loads_nothing_heavy(shell):
    code, out, imports = shell("--help", PYTHONPROFILEIMPORTTIME="1")
    assert code == 0
    assert all(f"\n  {command} " in out for command in COMMANDS)
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "napari", "qtpy", "pandas"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(chromaseg, command):
    code, out, _ = chromaseg(f"{command} --help")
    assert (code, out.split()[:3]) == (0, ["Usage:", "chromaseg", command])


@pytest.mark.parametrize(
    "line",
    [
        "paint",
        "segment model.chromaseg photos",
        "kmeans photos -o out -k 0",
        "kmeans photos -o out --spacing 0,1",
        "kmeans photos -o out --unit furlong",
        "segment model.chromaseg photos -o out --objects Weed",
        "train photos -l strokes -o new.chromaseg --name Plant",
        "evaluate truth truth --pairing 1:2",
        "evaluate truth truth --measures beauty",
    ],
)
def test_wrong_usage_exits_with_2(chromaseg, model, line):
    assert chromaseg(line).code == 2
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("segment absent.chromaseg photos -o out", "absent.chromaseg"),
        ("segment photos/a.png photos -o out", "a.png"),
        ("segment model.chromaseg absent -o out", "absent"),
        ("segment model.chromaseg photos/a.png -o photos/a.png", "a.png"),
        ("train photos -l absent.png -o new.chromaseg", "absent.png"),
        ("train photos/c.png photos/a.png -l strokes -o new.chromaseg", "b.tif"),
        ("train photos -l strokes -o photos/a.png", "a.png"),
        ("evaluate truth absent", "absent"),
        ("evaluate truth truth -o truth/a_mask.png", "a_mask.png"),
        ("gui absent.png", "absent.png"),
    ],
)
def test_a_wrong_path_gets_one_line_that_names_it(chromaseg, model, line, culprit):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    code, _, err = chromaseg(line)
    assert (code, err.count("\n")) == (1, 1)
    assert culprit in err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_demo_runs_without_a_display(shell, chromaseg):
    code, out, err = shell("demo")
    assert (code, err) == (0, "")
    mask, reference, strokes = (
        cs.read_labels(f"chromaseg-demo/{name}.tif") for name in ("mask", "reference", "strokes")
    )
    iou = cs.evaluate(mask, reference, ignore=strokes).means["iou"]
    assert iou > 0.85
    assert f"{iou:.4g}" in out
    assert cs.read_image("chromaseg-demo/comparison.png").shape[1] > 2 * mask.shape[1]
    assert "needs a display" in chromaseg("gui").err


def test_from_strokes_to_scores(shell, fields):
    trained = shell("train photos --labels strokes -o leaves.chromaseg --name 2=Plant")
    assert trained.code == 0
    assert "c.png" in trained.err  # it has no strokes
    assert shell("segment leaves.chromaseg photos -o masks --objects plant").code == 0
    assert shell("evaluate masks truth -o scores.csv").code == 0
    strokes = [cs.read_labels(f"strokes/{name}.tif") for name in "ab"]
    model = cs.PixelClassifier().fit([fields["a"], fields["b"]], strokes)
    assert_array_equal(cs.read_labels("masks/c.tif"), model.predict(fields["c"]))
    assert pd.read_csv("masks/areas.csv").query("name == 'Plant'")["image"].size == 3
    assert pd.read_csv("masks/objects.csv")["area"].tolist() == pytest.approx([600] * 3, rel=0.1)
    assert pd.read_csv("scores.csv")["iou"].min() > 0.9


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ("--method hybrid --clusters 5", lambda: cs.Hybrid(n_clusters=5)),
        ("--paper --seed 3", lambda: cs.PixelClassifier.paper(seed=3)),
    ],
)
def test_train_equals_the_api(chromaseg, fields, options, make):
    assert chromaseg(f"train photos/a.png -l strokes/a.tif -o m.chromaseg {options}").code == 0
    expected = make().fit(fields["a"], cs.read_labels("strokes/a.tif"))
    probabilities = cs.load("m.chromaseg").predict_proba(fields["c"])
    assert_array_equal(probabilities, expected.predict_proba(fields["c"]))


def test_chosen_channels_and_painted_ids_are_kept(chromaseg, fields):
    strokes = np.uint16([0, 7, 300])[cs.read_labels("strokes/a.tif")]
    tifffile.imwrite("ids.tif", strokes)
    assert chromaseg("train photos/a.png -l ids.tif -o m.chromaseg --channels 0,1").code == 0
    Image.fromarray(fields["a"] * np.uint8([1, 1, 0])).save("no_blue.png")
    assert chromaseg("segment m.chromaseg photos/a.png no_blue.png -o out").code == 0
    assert np.unique(cs.read_labels("out/a.tif")).tolist() == [7, 300]
    assert_array_equal(cs.read_labels("out/no_blue.tif"), cs.read_labels("out/a.tif"))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(np.zeros((60, 90)), "paint"), (np.eye(60, 90), "class"), (np.eye(9), "(9, 9)")],
)
def test_useless_labels_leave_the_last_model(chromaseg, model, save, labels, cause):
    save("labels.png", labels)
    code, _, err = chromaseg("train photos/a.png -l labels.png -o model.chromaseg")
    assert (code, err.count("\n")) == (1, 1)
    assert cause in err
    assert isinstance(cs.load("model.chromaseg"), cs.KMeans)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kmeans -k 3", lambda image: cs.KMeans(3).fit(image).predict(image)),
        ("kmeans --colours", lambda image: cs.KMeans().fit(image).quantize(image)),
        ("quantize", lambda image: cs.Larfsom().fit(image).quantize(image)),
        ("quantize --interpolate", lambda image: cs.Larfsom().fit(image).quantize(image, True)),
        (
            "quantize --labels --paper --detail 4 --seed 2",
            lambda image: cs.Larfsom.paper(4, 2).fit(image).predict(image),
        ),
        ("borders", lambda image: cs.rbf_borders(image)),
        ("borders --alpha 0.5", lambda image: cs.rbf_borders(image, alpha=0.5)),
    ],
)
def test_palette_commands_equal_the_api(chromaseg, fields, line, expected):
    assert chromaseg(f"{line} photos -o out").code == 0
    assert_array_equal(cs.read_image("out/b.tif"), expected(fields["b"]))
    assert "3 skipped" in chromaseg(f"{line} photos -o out").out
    assert "0 skipped" in chromaseg(f"{line} photos -o out --seed 9").out


def test_a_stack_without_axes_asks_for_them_and_keeps_what_it_is_told(chromaseg):
    stack = np.zeros((6, 20, 30), np.uint16)
    stack[1:3, :5, :4] = 900
    tifffile.imwrite("a.tif", stack)
    code, _, err = chromaseg("kmeans a.tif -o out")
    assert code == 1
    assert "--axes" in err
    assert chromaseg("kmeans a.tif -o out --axes ZYX --spacing 50,4,4 --unit nm").code == 0
    mask = cs.read_labels("out/a.tif")
    assert (mask.axes, mask.spacing, mask.unit) == ("ZYX", (50, 4, 4), "nm")
    assert pd.read_csv("out/areas.csv").loc[1, ["area", "unit"]].tolist() == [32000, "nm³"]


def test_awkward_images_get_the_plain_result_or_a_refusal(chromaseg, fields, save):
    assert chromaseg("train photos -l strokes -o m.chromaseg").code == 0
    photo, gaps = fields["c"], fields["c"].astype(np.float32) / 255
    gaps[50, 80], gaps[52, 80, 1] = np.nan, np.inf
    save("odd/opaque.png", np.dstack([photo, np.full(photo.shape[:2], 255)]))
    save("odd/tiny.png", photo[40:42, :3])
    save("odd/constant.png", np.full_like(photo, (120, 90, 60)))
    save("odd/grey.png", photo[..., 1])
    tifffile.imwrite("odd/deep.tif", photo * np.uint16(257), byteorder=">")
    tifffile.imwrite("odd/gaps.tif", gaps, photometric="rgb")
    planes = np.moveaxis(photo, -1, 0)[None, None]
    tifffile.imwrite("odd/hyperstack.tif", planes, imagej=True, metadata={"axes": "TZCYX"})
    code, out, err = chromaseg("segment m.chromaseg odd -o out")
    assert (code, "6 done" in out) == (1, True)
    assert "grey.png: The model was made from images with 3 channel" in err
    plain = cs.load("m.chromaseg").predict(photo)
    for name in ("opaque", "deep", "hyperstack"):
        assert_array_equal(cs.read_labels(f"out/{name}.tif"), plain)
    for name in ("tiny", "constant"):
        assert (cs.read_labels(f"out/{name}.tif") == 1).all()
    plain[[50, 52], 80] = 0
    assert_array_equal(cs.read_labels("out/gaps.tif"), plain)


def test_a_pyramid_level_keeps_its_own_pixel_size(chromaseg, model, fields):
    with tifffile.TiffWriter("a.ome.tif") as tiff:
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        tiff.write(fields["a"], subifds=1, tile=(16, 16), metadata=sizes)
        tiff.write(fields["a"][::2, ::2], subfiletype=1, tile=(16, 16))
    assert chromaseg("segment model.chromaseg a.ome.tif -o mask.zarr --level 1").code == 0
    mask = cs.read_labels("mask.zarr")
    assert_array_equal(mask, model.predict(fields["a"][::2, ::2]))
    assert (mask.spacing, mask.unit) == ((1, 1), "µm")


def test_a_bad_file_is_named_and_the_rest_are_done(shell, model):
    Path("photos/b.png").write_bytes(Path("photos/b.png").read_bytes()[:500])
    shutil.copy("photos/a.png", "photos/細胞 1.PNG")
    Path("photos/Thumbs.db").write_bytes(b"")
    code, out, err = shell("segment model.chromaseg photos -o out", PYTHONIOENCODING="ascii")
    assert (code, err.count("\n")) == (1, 1)
    assert "b.png: the file is damaged or cut short" in err
    assert "3 done" in out
    assert {path.name for path in Path("out").glob("*.tif")} == {"a.tif", "c.tif", "細胞 1.tif"}


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_an_interrupted_run_leaves_no_partial_file_and_resumes(
    start, chromaseg, model, fields, name, code
):
    large = np.tile(fields["b"], (100, 80, 1))
    tifffile.imwrite("photos/big.tif", large)
    Path("photos/c.png").unlink()
    # Tests that a shell started in the background would hand an ignored SIGINT down.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start("segment model.chromaseg photos -o out")
    signal.signal(signal.SIGINT, inherited)
    while process.poll() is None and not (
        len(list(Path("out").glob("?.tif"))) == 2 and any(Path("out").glob(".chromaseg-draft*"))
    ):
        time.sleep(0.002)
    process.send_signal(getattr(signal, name))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert {path.name for path in Path("out").glob("[!.]*")} == {"a.tif", "b.tif"}
    assert "1 done, 2 skipped" in chromaseg("segment model.chromaseg photos -o out").out
    assert_array_equal(cs.read_labels("out/big.tif"), model.predict(large))
    assert not any(Path("out").glob(".chromaseg-draft*"))
