import csv

import pytest

from napari_chromaseg.io.tables import write_csv, write_rows


@pytest.fixture(params=["whole", "streamed"])
def written(request, tmp_path):
    def written(rows):
        path = tmp_path / "table.csv"
        if request.param == "whole":
            write_csv(rows, path)
        else:
            write_rows(path, list(rows[0]), iter(rows))
        return path

    return written


def test_only_text_beyond_ascii_gets_a_byte_order_mark(written):
    assert written([{"image": "a", "unit": "pixels"}]).read_bytes() == b"image,unit\na,pixels\n"
    assert written([{"unit": "m"}, {"unit": "µm"}]).read_bytes() == "unit\nm\nµm\n".encode(
        "utf-8-sig"
    )


def test_text_stays_in_its_cell_and_is_never_a_formula(written):
    texts = ["=1+1", " @a", 'a,"b"', "a\r=b", "a\r\nb"]
    with written([{"name": text, "x": -1} for text in texts]).open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[text, "-1"] for text in ["'=1+1", "' @a", 'a,"b"', "a\n=b", "a\nb"]]
