"""Scoring mask files against reference files."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evaluation.series import evaluate_series
from ..evaluation.tables import class_means, class_rows
from ..io.folders import existing_images, is_folder
from ..io.pairs import paired_by_name
from ..io.reading import read_image, read_labels
from .outputs import source_of_result

MEAN = "(mean)"  # in place of a file's name


@dataclass
class ScoreReport:
    """The tables of all images. Their masks are not kept."""

    classes: list[pd.DataFrame] = field(default_factory=list)
    objects: list[pd.DataFrame] = field(default_factory=list)
    pairings: dict[str, list[str]] = field(default_factory=dict)  # with the files that have it
    notes: dict[str, list[str]] = field(default_factory=dict)  # by file
    failed: list[tuple[Path, str]] = field(default_factory=list)  # with a message that names it

    def table(self) -> pd.DataFrame:
        """A row per image and class, one per file that has no score, and each class's means."""
        rows = pd.concat(self.classes, ignore_index=True)
        failed = [{"image": path.name, "notes": f"Not scored. {why}"} for path, why in self.failed]
        parts = [rows, pd.DataFrame(failed)]
        if len(self.classes) > 1:
            parts.append(class_means(rows).assign(image=MEAN))
        table = pd.concat([part.astype(object) for part in parts], ignore_index=True)
        return table[[*table.columns.drop("notes"), "notes"]]


def score_files(
    prediction: Path,
    reference: Path,
    image: Path | None = None,
    ignore: Path | None = None,
    list_objects: bool = False,
    **options: Any,
) -> ScoreReport:
    """Each path is a file, or a folder whose files are paired by name. See `evaluate` too."""
    predictions = existing_images(prediction)
    pairs, unpaired = _partners(predictions, reference, is_folder(prediction))
    if not is_folder(prediction):  # the other references were not asked for
        unpaired = {path: why for path, why in unpaired.items() if path in predictions}
    elif not is_folder(reference):
        unpaired = {path: why for path, why in unpaired.items() if path not in predictions}
    result = ScoreReport(failed=[(path, f"{path}: {why}") for path, why in unpaired.items()])
    extras = {
        role: (path, _partners(list(pairs), path, is_folder(prediction))[0])
        for role, path in (("image", image), ("ignore", ignore))
        if path is not None
    }
    loaders = {path: partial(_masks, path, true, extras) for path, true in pairs.items()}
    for path, outcome in evaluate_series(loaders, **options):
        if isinstance(outcome, InputError):
            is_named = str(path) in str(outcome)
            result.failed.append((path, str(outcome) if is_named else f"{path}: {outcome}"))
            continue
        source = {"image": path.name, "reference": pairs[path].name}
        result.classes.append(class_rows(outcome, **source))
        if list_objects:
            result.objects.append(outcome.objects.assign(**source)[[*source, *outcome.objects]])
        pairing = f"{outcome.pairing_text}\n{outcome.pairing.reason}"
        result.pairings.setdefault(pairing, []).append(path.name)
        result.notes[path.name] = outcome.notes
    return result


def _partners(
    predictions: list[Path], place: Path, by_name: bool
) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Two single files go together whatever their names."""
    files = existing_images(place)
    if by_name or is_folder(place):
        return paired_by_name(predictions, files)
    return dict(zip(predictions, files, strict=False)), {}


def _masks(
    prediction: Path, reference: Path, extras: dict[str, tuple[Path, dict[Path, Path]]]
) -> dict[str, Any]:
    for place, partners in extras.values():
        if prediction not in partners:
            raise InputError(f"{prediction}: no single file of this name is in {place}.")
    files = {role: partners[prediction] for role, (_, partners) in extras.items()}
    # Our masks of a photo are upright. Those painted in napari lie as the photo is stored.
    source = source_of_result(prediction)
    photo = files.get("image", source)
    masks: dict[str, Any] = {
        "prediction": read_labels(prediction, None if source else photo),
        "reference": read_labels(reference, photo),
        "names": (f"'{prediction}'", f"'{reference}'"),
    }
    if "image" in files:
        masks["image"] = read_image(files["image"])
    if "ignore" in files:
        masks["ignore"] = np.asarray(read_labels(files["ignore"], photo))
    return masks
