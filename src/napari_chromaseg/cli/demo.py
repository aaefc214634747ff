"""chromaseg demo and gui: the two ways in."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .console import print_table, progress_bar

if TYPE_CHECKING:
    import numpy as np

_DEMO_FOLDER = Path("chromaseg-demo")
_SHOWN_COLUMNS = ["name", "reference_area", "predicted_area", "auma", "ruma", "iou", "dice"]


def demo(
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="FOLDER",
            help="Write the results here instead of opening napari.",
        ),
    ] = None,
) -> None:
    """Show the whole path on a bundled sample.

    In napari: a mask, its objects and scores, and a folder to review, check and publish. With no
    display, writes the masks and a picture to ./chromaseg-demo and prints the scores.
    """
    if out is None and _has_display():
        _check_qt()
        from ..widgets.launch import open_demo

        open_demo()
    else:
        _demo_to_folder(out or _DEMO_FOLDER)


def gui(
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="[IMAGE...]", help="Images to open.")
    ] = None,
) -> None:
    """Open napari with the plugin."""
    for path in images or []:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    if not _has_display():
        raise InputError("napari needs a display, and there is none. The other commands do not.")
    _check_qt()
    from ..widgets.launch import open_gui

    open_gui(images or [])


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _check_qt() -> None:
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise InputError("napari needs Qt. Run: pip install 'napari-chromaseg[app]'") from error


def _demo_to_folder(folder: Path) -> None:
    import numpy as np

    from ..evaluation.scoring import evaluate
    from ..io.tables import write_csv
    from ..io.writing import save_image
    from ..learning.hybrid import Hybrid
    from ..samples import seedlings

    with progress_bar():
        sample = seedlings()
        reference = np.asarray(sample.reference)
        model = Hybrid().fit(sample.image, sample.strokes, class_names=sample.class_names)
        mask = model.predict(sample.image)
        scores = evaluate(mask, reference, ignore=sample.strokes).classes
        scores["name"] = scores.index.map(sample.class_names)
        save_image(folder / "image.png", sample.image, "YXC")
        for name, labels in {
            "strokes": sample.strokes,
            "mask": mask,
            "reference": reference,
        }.items():
            save_image(folder / f"{name}.tif", labels, "YX")
        model.save(folder / "model.chromaseg")
        write_csv(scores, folder / "scores.csv")
        _draw_comparison(folder / "comparison.png", sample.image, sample.strokes, mask, reference)
    typer.echo(
        f"{sample.name}: a {model.kind} trained on simulated strokes, against the exact mask."
    )
    typer.echo("Areas are in pixels and leave out the painted ones.\n")
    print_table(scores[_SHOWN_COLUMNS].to_dict("records"))
    typer.echo("\nAUMA is the error in area, and RUMA that error as a share of the reference area.")
    typer.echo(f"The masks, the model and comparison.png are in {folder}")


def _draw_comparison(
    path: Path,
    image: "np.ndarray",
    strokes: "np.ndarray",
    mask: "np.ndarray",
    reference: "np.ndarray",
) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    from ..storage.atomic import written_whole

    colours = ListedColormap(["none", "#0072b2", "#f0e442"])
    panels = {"Image and strokes": strokes, "Predicted mask": mask, "Reference mask": reference}
    figure = Figure(figsize=(15, 4.4), layout="constrained")
    for panel, (title, labels) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        panel.imshow(image)
        panel.imshow(labels, cmap=colours, vmin=0, vmax=2, interpolation="nearest")
        panel.set_title(title)
        panel.set_axis_off()
    with written_whole(path) as draft:
        figure.savefig(draft)
