"""chromaseg train"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..defaults import HYBRID_CLUSTERS, MAX_CLUSTERS, SEED
from ..errors import InputError
from . import options
from .console import note, print_table, progress_bar


class Learner(StrEnum):
    classifier = "classifier"
    hybrid = "hybrid"


def train(
    images: options.Images,
    labels: Annotated[
        list[Path],
        typer.Option(
            "--labels",
            "-l",
            metavar="LABELS",
            help="Painted labels, in which 0 is unpainted: a file or a folder. May be repeated.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="MODEL", help="The .chromaseg file to write.")
    ],
    method: Annotated[
        Learner, typer.Option(help="The hybrid copes better with changing light and staining.")
    ] = Learner.classifier,
    clusters: Annotated[
        int, typer.Option(min=2, max=MAX_CLUSTERS, help="The hybrid's colour clusters.")
    ] = HYBRID_CLUSTERS,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="N=NAME", help="Name a class, as in 2=Plant. May be repeated."
        ),
    ] = None,
    paper: options.Paper = False,
    seed: options.Seed = SEED,
    channels: options.Channels = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    level: options.Level = 0,
) -> None:
    """Train a model on painted labels, and save it.

    Labels are paired with images by name: a.png goes with a.tif, a_labels.tif or "a - Labels.tif".
    One image and one labels file are paired whatever their names.

    \b
    Example:
      chromaseg train photos --labels strokes -o leaves.chromaseg
    """
    from ..io.training import check_model_path, labelled_images, open_painted
    from ..learning.classifier import PixelClassifier
    from ..learning.hybrid import Hybrid

    class_names = dict(map(_class_name, names or []))
    check_model_path(out)
    pairs, unlabelled = labelled_images(images, labels)
    if unlabelled:
        note(f"Left out, for lack of labels: {', '.join(path.name for path in unlabelled)}.")
    if method is Learner.hybrid:
        model: PixelClassifier = (Hybrid.paper if paper else Hybrid)(n_clusters=clusters, seed=seed)
    else:
        model = (PixelClassifier.paper if paper else PixelClassifier)(seed=seed)
    with progress_bar():
        painted = [open_painted(*pair, axes, spacing, unit, level) for pair in pairs.items()]
        opened, strokes = map(list, zip(*painted, strict=True))
        counts = [part.counts() for part in strokes]
        if unknown := set(class_names).difference(*counts):
            raise InputError(f"Class {min(unknown)} has a --name, but is not in the labels.")
        model.fit(opened, strokes, channels=channels, class_names=class_names)
        model.save(out)
    print_table(
        [
            {"class": label, "name": name, "painted pixels": sum(c.get(label, 0) for c in counts)}
            for label, name in model.class_names.items()
        ]
    )
    typer.echo(f"Trained the {method} on {len(pairs)} image(s), and saved it as {out}")


def _class_name(text: str) -> tuple[int, str]:
    number, _, name = text.partition("=")
    if not number.strip().isdecimal() or not name:
        raise typer.BadParameter(f"write 2=Plant, for example, not '{text}'.", param_hint="--name")
    return int(number), name
