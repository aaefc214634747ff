import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely

import napari_chromaseg as cs
from napari_chromaseg.evaluation.spot_check.corrections import strokes_for_errors
from napari_chromaseg.images.array import ImageArray


@pytest.fixture
def truth(discs):
    return 1 + (discs > 0).astype(np.uint8)


@pytest.fixture
def mask(discs):
    """Shifted by two pixels, with three discs missed."""
    return 1 + np.roll(np.isin(discs, range(1, 10)), 2, 1).astype(np.uint8)


def answered(check, truths, count=200):
    for spot in check.spots(count):
        check.answer(spot, truths[spot.image][spot.position])
    return check


def test_shares_are_unbiased_and_intervals_hold_the_truth(truth, mask):
    check = cs.SpotCheck(None, truth, masks=mask)
    rows = pd.DataFrame(answered(check.afresh(seed), [truth]).classes.loc[2] for seed in range(60))
    share, scores = np.mean(truth == 2), cs.evaluate(mask, truth).classes.loc[2]
    assert rows["mask_share"].iloc[0] == pytest.approx(np.mean(mask == 2))
    assert rows["share"].mean() == pytest.approx(share, rel=0.03)
    assert ((rows["share_low"] <= share) & (share <= rows["share_high"])).mean() >= 0.9
    for name in ("iou", "precision", "recall"):
        assert rows[name].mean() == pytest.approx(scores[name], abs=0.02)
    assert rows["auma"].mean() == pytest.approx(scores["auma"], rel=0.15)


def test_answering_every_pixel_gives_the_exact_figures(three_classes):
    truth = three_classes[8:28, 8:60]
    mask = np.roll(truth, 3, 1)
    check = answered(cs.SpotCheck(None, truth, masks=mask), [truth], 2000)
    assert (len(check.answers), check.spots(5)) == (truth.size, [])
    expected = cs.evaluate(mask, truth).classes
    for name in ("iou", "precision", "recall", "auma", "ruma"):
        np.testing.assert_allclose(check.classes[name], expected[name], atol=1e-9)


@pytest.mark.parametrize("kind", ["classifier", "hybrid", "k-means"])
def test_any_model_is_checked(photo, strokes, kind):
    model = {"classifier": cs.PixelClassifier(), "hybrid": cs.Hybrid()}.get(kind)
    model = model.fit(photo, strokes) if model else cs.KMeans(2).fit(photo)
    mask = model.predict(photo)
    check = cs.SpotCheck(model, photo, seed=3)
    assert check.spots(50) == cs.SpotCheck(model, [photo], seed=3).spots(200)[:50]
    assert check.spots(50) != cs.SpotCheck(model, photo).spots(50)
    assert check.classes["share"].isna().all()
    table = answered(check, [mask]).classes
    assert table["iou"].tolist() == [1, 1]
    assert table["share"].tolist() == pytest.approx([np.mean(mask == c) for c in table.index])
    assert (table["share_low"] < table["share_high"]).all()


def test_groups_get_equal_spots_and_their_own_rows(truth, mask):
    empty = np.ones((300, 300), np.uint8)
    truths = [truth, empty, truth]
    check = cs.SpotCheck(None, truths, masks=[mask, empty, truth], groups=["a", "b", "a"])
    table = answered(check, truths).groups
    assert table["answers"].tolist() == [100] * 4
    assert table.loc[("b", 2), "share"] == 0
    assert (
        table.loc[("a", 2), "share_low"] < np.mean(truth == 2) < table.loc[("a", 2), "share_high"]
    )
    assert check.classes.loc[2, "area"] == pytest.approx(table.xs(2, level=1)["area"].sum())


def test_images_count_by_their_physical_area():
    masks = [np.full((10, 10), value, np.uint8) for value in (1, 2)]
    images = [
        ImageArray(masks[0], "YX", (3, 3), "µm"),
        ImageArray(masks[1], "YX", (1000, 1000), "nm"),
    ]
    table = answered(cs.SpotCheck(None, images, masks=masks), masks, 40).classes
    assert table["area"].tolist() == pytest.approx([900, 100])
    assert table["unit"].tolist() == ["µm²"] * 2


def test_no_spot_falls_outside_the_regions_or_on_missing_pixels(truth, mask):
    mask[:, :10] = 0
    regions = {"top": shapely.box(0, 0, 128, 32)}
    check = cs.SpotCheck(None, truth, masks=mask, regions=regions, class_names={1: "a", 2: "b"})
    assert all(y < 32 and x >= 10 for _, (y, x) in check.spots(300))
    assert check.classes.loc[2, "mask_share"] == pytest.approx(np.mean(mask[:32, 10:] == 2))


def test_a_lazy_series_of_volumes_gives_the_same_spots_without_keeping_tiles(truth, monkeypatch):
    volume = np.tile(truth, (2, 10, 3, 3))
    volume[1, 4:] = 1
    image = np.zeros((2, 10, 2, *volume.shape[2:]), np.uint8)
    spots = cs.SpotCheck(None, image, masks=volume, axes="TZCYX").spots(100)
    monkeypatch.setattr("napari_chromaseg.evaluation.spot_check.census._KEPT_BYTES", 0)
    check = cs.SpotCheck(None, da.from_array(image), masks=da.from_array(volume), axes="TZCYX")
    assert check.spots(100) == spots
    assert answered(check, [volume], 100).classes["iou"].tolist() == [1, 1]


def test_cannot_tell_and_the_way_back(truth, mask):
    check = answered(cs.SpotCheck(None, truth, masks=mask), [truth], 100)
    before, (spot,) = check.classes, check.spots(1)
    check.answer(spot, None)
    assert check.classes["cannot_tell"].tolist() == [1, 1]
    assert check.classes["share"].equals(before["share"])
    assert check.undo() == spot == check.spots(1)[0]
    with pytest.raises(cs.InputError, match="no class 7"):
        check.answer(spot, 7)
    with pytest.raises(cs.InputError, match="not one of"):
        check.answer(spot._replace(image=1), 1)


def test_the_promised_answers_about_halve_the_interval(truth, mask):
    def width(check):
        return np.ptp(check.classes.loc[2, ["share_low", "share_high"]].to_numpy())

    ratios, first = [], cs.SpotCheck(None, truth, masks=mask)
    for seed in range(6):
        check = answered(first.afresh(seed), [truth], 100)
        before = width(check)
        ratios.append(width(answered(check, [truth], check.answers_to_halve)) / before)
    assert np.mean(ratios) == pytest.approx(0.5, abs=0.1)


def test_errors_become_strokes_of_the_right_class(truth, mask):
    image = np.random.default_rng(0).normal(100.0 * truth, 5)
    check = answered(cs.SpotCheck(None, image, masks=mask), [truth])
    wrong = [spot for spot in check.answers if mask[spot.position] != truth[spot.position]]
    painted = strokes_for_errors(check)[0].dense()
    assert [error.spot for error in check.errors] == wrong
    assert all(painted[spot.position] == truth[spot.position] for spot in wrong)
    assert np.mean(painted[painted > 0] == truth[painted > 0]) > 0.99


@pytest.mark.parametrize(
    "keywords",
    [{}, {"masks": np.ones((3, 3), int)}, {"masks": np.arange(96 * 128).reshape(96, 128)}],
)
def test_mistakes_are_input_errors(truth, keywords):
    with pytest.raises(cs.InputError):
        cs.SpotCheck(None, truth, **keywords)
