from pathlib import Path

import pandas as pd
from PIL import Image


def test_from_a_run_to_a_figure(chromaseg, fields, save):
    assert chromaseg("train photos -l strokes -o m.chromaseg").code == 0
    save("photos/late/a.png", fields["a"] // 4)
    code, _, err = chromaseg("segment m.chromaseg photos -o out")
    assert code == 0
    assert "may not fit late/a.png: much darker" in err
    assert chromaseg("review out").out.splitlines()[1].startswith("late/a.png")

    assert chromaseg("review out --exclude late/a.png").code == 2
    assert "Say which" in chromaseg("review out --accept a").err
    assert (
        chromaseg("review out --exclude late/a.png --reason dusk --accept b --groups name:1").code
        == 0
    )
    rows = pd.read_csv("out/images.csv")
    assert rows["state"].tolist() == ["unreviewed", "accepted", "unreviewed", "excluded"]
    assert rows["group"].tolist() == list("abca")
    assert "dusk" in Path("out/report.html").read_text("utf-8")
    assert "may not fit" not in chromaseg("segment m.chromaseg photos -o out").err

    assert chromaseg("figure out b.png -o figure.png --tint").code == 0
    assert Image.open("figure.png").height > 60
    assert "no results here" in chromaseg("review photos").err
