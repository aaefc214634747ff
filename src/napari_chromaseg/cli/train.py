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


class Features(StrEnum):
    filters = "filters"
    deep = "deep"


class LabelKind(StrEnum):
    auto = "auto"
    strokes = "strokes"
    mask = "mask"
    objects = "objects"
    inverted = "inverted"


def train(
    images: options.Images,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="MODEL", help="The .chromaseg file to write.")
    ],
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            "--labels",
            "-l",
            metavar="LABELS",
            help="Strokes, masks, ImageJ ROIs or GeoJSON: a file or a folder. May be repeated. "
            "[default: files such as a_mask.tif among the images]",
        ),
    ] = None,
    labels_are: Annotated[
        LabelKind,
        typer.Option(
            help="strokes: 0 is unpainted. mask: 0 is the background. objects: a mask with a "
            "number for each object. inverted: black objects on white."
        ),
    ] = LabelKind.auto,
    deep: Annotated[
        bool,
        typer.Option(
            "--deep",
            help="Deep features (slower): adds pretrained networks that recognise texture and "
            "context. Downloads 103 MB once.",
        ),
    ] = False,
    features: Annotated[
        Features, typer.Option(help="deep is the same as --deep.")
    ] = Features.filters,
    weights: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Take the deep features' weights from here, not from the network.",
        ),
    ] = None,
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
    pattern: options.Pattern = None,
) -> None:
    """Train a model on painted labels or existing masks, and save it.

    Labels are paired with images by name: a.png goes with a.tif, a_mask.tif or "a - Labels.tif".
    One image and one labels file are paired whatever their names.

    \b
    Example:
      chromaseg train photos --labels strokes -o leaves.chromaseg
    """
    from ..io.training import ImageOptions, check_model_path, labelled_images, open_labelled
    from ..io.wording import some_of
    from ..learning.label_kinds import CHOICES, STROKES, as_strokes, label_kind
    from ..learning.settings import ModelSettings

    class_names = dict(map(_class_name, names or []))
    features = Features.deep if deep or weights else features
    model = ModelSettings(method.value, features.value, paper, seed, clusters).new_model()
    check_model_path(out)
    with progress_bar():
        if weights:
            from ..learning.deep.weights import install_weights

            install_weights(weights)
        pairs, unlabelled = labelled_images(images, labels or images, pattern)
        if unlabelled:
            note(f"Left out, for lack of labels: {some_of(r.relative_name for r in unlabelled)}.")
        files = open_labelled(
            pairs, ImageOptions(axes, spacing, unit, level or 0), class_names, labels_are.value
        )
        kind = files.labels_are
        kind = (label_kind(files.images, files.labels) or kind) if kind == "auto" else kind
        strokes, added = as_strokes(files.images, files.labels, kind)
        counts = [part.counts() for part in strokes]
        if unknown := set(class_names).difference(*counts):
            raise InputError(f"Class {min(unknown)} has a --name, but is not in the labels.")
        model.fit(
            files.images,
            strokes,
            channels=channels,
            class_names=added | files.class_names,
            labels_are=STROKES,
        )
        model.save(out)
    print_table(
        [
            {"class": label, "name": name, "painted pixels": sum(c.get(label, 0) for c in counts)}
            for label, name in model.class_names.items()
        ]
    )
    if kind != STROKES:
        typer.echo(
            f"The labels were read as: {next(text for text, own in CHOICES if own == kind)}."
        )
    typer.echo(f"Trained the {method} on {len(pairs)} image(s), and saved it as {out}")


def _class_name(text: str) -> tuple[int, str]:
    number, _, name = text.partition("=")
    if not number.strip().isdecimal() or not name:
        raise typer.BadParameter(f"write 2=Plant, for example, not '{text}'.", param_hint="--name")
    return int(number), name
