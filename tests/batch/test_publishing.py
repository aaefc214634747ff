"""Groups, the report and figures."""

from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.batch import reviewing
from napari_chromaseg.batch.figures import export_figure, scale_bar
from napari_chromaseg.batch.groups import labels_of
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.io.references import ImageRef
from napari_chromaseg.measurement.scale import Scale


def groups(names, rule, column=None):
    return [own["group"] for own in labels_of([*map(ImageRef.of, names)], str(rule), column)]


@pytest.mark.parametrize(
    "sheet",
    [
        "file,treatment,day\n007.png,dry,1\nb.tif,wet,2\n",
        "\ufefftreatment;file;day\r\ndry;7;1\r\n;;\r\nwet ; B ;2\r\n",
        "When,What,Which\nday,Treatment,file\n1,dry,007\n2,wet,b\n",
        "Trial 3,,\n,,\nday,image,Group\n1,007,dry\n2,b,wet\n9,other,wet\n",
        'file\ttreatment\n"007.png"\t"dry"\nb.tif\twet\nb.tif\twet',
    ],
)
def test_sample_sheets_as_people_save_them(tmp_path, sheet):
    (tmp_path / "s.csv").write_text(sheet, "utf-8", newline="")
    assert groups(["007.png", "b.tif", "c.png"], tmp_path / "s.csv") == ["dry", "wet", ""]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (b"file,group\nx,dry\n", "no column names any"),
        (b"file,group\na,dry\na.png,wet\na,wet\n", "two rows"),
        (b"file,group\na,\xe9t\xe9\n", "CSV UTF-8"),
        (b"a.png,dry\nb.png,wet\n", "header"),
    ],
)
def test_a_bad_sheet_stops_the_run_at_once(model, images, out, tmp_path, sheet, cause):
    (images / "a.bmp").rename(images / "a.png")
    (tmp_path / "s.csv").write_bytes(sheet)
    with pytest.raises(cs.InputError, match=cause):
        segment_files(model, images, out, groups=tmp_path / "s.csv")
    assert not out.exists()


def test_groups_by_a_part_of_the_name_or_by_well(tmp_path):
    assert groups(["d1_dry_01.png", "d1-wet-01.png", "x.png"], "name:2") == ["dry", "wet", ""]
    (tmp_path / "s.csv").write_text("well,drug,dose\nB2,none,0\nC03,taxol,5\n")
    assert groups(["B02_s1.tif", "p_C03_s4.tif"], tmp_path / "s.csv", "Dose") == ["0", "5"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_in_which_names_stay_text(project, images, out, tmp_path, table):
    project.set_classes(project.classes.named(2, "<script>$x_$</script>"))
    (tmp_path / "s.csv").write_text("image,group\na,=1+1\nb,=1+1\nc,<iframe>\n")
    results = segment_files(project, images, out, groups=tmp_path / "s.csv").results
    percents = table("images").iloc[:2].filter(like="</script>_percent").to_numpy()
    summary = table("groups").iloc[0]
    assert summary[["group", "unit", "n"]].tolist() == ["'=1+1", "%", 2]
    assert summary["mean"] == pytest.approx(percents.mean())
    assert float(summary["sd"]) == pytest.approx(percents.std(ddof=1))

    results.images[2].decide("excluded", "<marquee>blurred")
    reviewing.refresh(results)
    page = Page(out / "report.html")
    assert not page.tags & {"script", "iframe", "marquee", "link"}
    assert [a.split(";")[0] for a in page.addresses] == [
        "data:image/svg+xml",
        *["data:image/jpeg"] * 2,
    ]
    version = results.made_by["version"]
    for words in (
        "<marquee>blurred",
        "<script>$x_$",
        "seed 0",
        version,
        "Figueiredo",
        "1 was excluded",
    ):
        assert words in page.text


@pytest.mark.parametrize(
    ("width", "scale", "bar"),
    [
        (1000, Scale((0.5, 0.5), "µm"), (200, "100 µm")),
        (4000, Scale((50, 4.6, 4.0), "nm"), (500, "2 µm")),
        (900, Scale((0.2, 0.2), "mm"), (100, "2 cm")),
        (90, Scale((1, 1)), (20, "20 pixels")),
    ],
)
def test_scale_bars_are_round_and_true(width, scale, bar):
    assert scale_bar(width, scale) == bar


@pytest.mark.parametrize("tint", [False, True])
def test_a_figure_holds_every_pixel(model, tmp_path, out, photo, tint):
    field = np.tile(photo, (10, 7, 1))
    Image.fromarray(field).save(tmp_path / "a.png")
    (result,) = segment_files(
        model, tmp_path / "a.png", out, spacing=(2, 2), unit="um"
    ).results.images
    export_figure(result, tmp_path / "figure.png", tint)
    figure = np.asarray(Image.open(tmp_path / "figure.png"))
    changed = (figure[: len(field)] != field).any(axis=-1)
    assert changed.sum() == 70 * (600 if tint else 96)
    assert (model.predict(field)[changed] == 2).all()
    assert (figure[len(field) :, 400:] == 0).all(axis=-1).sum(axis=1).max() == 100  # 200 µm
