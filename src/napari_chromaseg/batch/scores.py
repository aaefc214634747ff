"""Scoring mask files against reference files."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evaluation.outlines import drawn_reference
from ..evaluation.series import evaluate_series
from ..evaluation.tables import class_means, class_rows
from ..evaluation.wording import headlines
from ..images.image import Image
from ..io.finding import find_images
from ..io.folders import is_folder
from ..io.outlines import read_outlines
from ..io.pairs import Pairs, is_drawn, label_files, paired_by_name
from ..io.reading import read_image, read_labels
from ..io.references import ImageRef
from ..measurement.outlines import Outline
from ..project.project import Project
from ..storage.faults import reading
from .outputs import EXTRAS, source_of_result
from .records import RECORDS, record_of
from .regions import RegionSource
from .results import Result, Results, has_results

_TOTALS = ["reference_area", "predicted_area", "reference_count", "predicted_count"]
MEAN = "(mean)"  # in place of a file's name


@dataclass
class ScoreReport:
    """The tables of all images. Their masks are not kept."""

    classes: list[pd.DataFrame] = field(default_factory=list)
    objects: list[pd.DataFrame] = field(default_factory=list)
    pairings: dict[str, list[str]] = field(default_factory=dict)  # with the files that have it
    notes: dict[str, list[str]] = field(default_factory=dict)  # by file
    failed: list[tuple[ImageRef, str]] = field(default_factory=list)  # with a message that names it

    def headlines(self) -> list[str]:
        """For all images together: total counts and areas, and the mean IoU."""
        groups = pd.concat(self.classes).groupby("class")
        rows = groups.first()
        summed = rows.columns.intersection(_TOTALS)
        rows[summed], rows["iou"] = groups[summed].sum(min_count=1), groups["iou"].mean()
        return headlines(rows, "³" in rows["unit"].iloc[0] or rows["unit"].iloc[0] == "voxels")

    def table(self) -> pd.DataFrame:
        """A row per image and class, one per file that has no score, and each class's means."""
        rows = pd.concat(self.classes, ignore_index=True)
        failed = [
            {"image": ref.relative_name, "notes": f"Not scored. {why}"} for ref, why in self.failed
        ]
        parts = [rows, pd.DataFrame(failed)]
        if len(self.classes) > 1:
            parts.append(class_means(rows).assign(image=MEAN))
        table = pd.concat([part.astype(object) for part in parts], ignore_index=True)
        return table[[*table.columns.drop("notes"), "notes"]]


@dataclass
class _Companions:
    """What goes with each predicted mask."""

    references: dict[ImageRef, ImageRef]
    extras: dict[str, tuple[Path, dict[ImageRef, ImageRef]]]  # "image" and "ignore"
    results: dict[Path, Result]  # by mask, where a run of ours made it
    regions: RegionSource | None
    drawn: dict[ImageRef, list[Outline] | InputError]
    class_names: dict[int, str] = field(default_factory=dict)  # those of drawn references

    def masks(self, prediction: ImageRef) -> dict[str, Any]:
        """Keywords for `evaluate`."""
        for place, partners in self.extras.values():
            if prediction not in partners:
                raise InputError(f"{prediction}: no single file of this name is in {place}.")
        files = {role: partners[prediction] for role, (_, partners) in self.extras.items()}
        # Our masks of a photo are upright. Those painted in napari lie as the photo is stored.
        source, reference = source_of_result(prediction.path), self.references[prediction]
        photo, result = files.get("image", source), self.results.get(prediction.path)
        mask = read_labels(prediction, None if source else photo)
        grid = Image(mask, mask.axes or "PTZYX"[-mask.ndim :])
        masks: dict[str, Any] = {
            "prediction": mask,
            "names": (f"'{prediction.relative_name}'", f"'{reference.relative_name}'"),
        }
        if reference in self.drawn:
            masks |= self._drawn(reference, grid, result.classes.names if result else {})
        else:
            masks["reference"] = read_labels(reference, photo)
        if self.regions:
            masks["regions"] = self.regions.of(source or prediction, grid, 0)
        elif result:  # nothing was segmented outside the run's regions
            masks["regions"] = result.regions(grid)
        if "image" in files:
            masks["image"] = read_image(files["image"])
        if "ignore" in files:
            masks["ignore"] = np.asarray(read_labels(files["ignore"], photo))
        return masks

    def _drawn(self, reference: ImageRef, grid: Image, names: dict[int, str]) -> dict[str, Any]:
        if isinstance(outlines := self.drawn[reference], InputError):
            raise outlines
        labels, own, stated = drawn_reference(
            outlines, grid.shape, grid.axes, names, self._one_of_each_kind
        )
        self.class_names |= own
        return {"reference": labels, **stated}

    @cached_property
    def _one_of_each_kind(self) -> list[Outline]:
        readable = (own for own in self.drawn.values() if isinstance(own, list))
        return list({outline.kind: outline for own in readable for outline in own}.values())


def score_files(
    prediction: Path,
    reference: Path,
    image: Path | None = None,
    ignore: Path | None = None,
    regions: Path | None = None,
    list_objects: bool = False,
    **options: Any,
) -> ScoreReport:
    """Each path is a file, or a folder whose files are paired by name. See `evaluate` too."""
    predictions, results = _predictions(prediction)
    by_name = is_folder(prediction)
    pairs, unpaired = _partners(predictions, reference, by_name, label_files([reference]))
    if not by_name:  # the other references were not asked for
        unpaired = {ref: why for ref, why in unpaired.items() if ref in predictions}
    elif not is_folder(reference):
        unpaired = {ref: why for ref, why in unpaired.items() if ref not in predictions}
    pairs = {
        ref: true
        for ref, true in pairs.items()
        if not (ref.path in results and results[ref.path].excluded)
    }
    report = ScoreReport(failed=[(ref, f"{ref}: {why}") for ref, why in unpaired.items()])
    extras = {
        role: (path, _partners(list(pairs), path, by_name, find_images(path).images).partners)
        for role, path in (("image", image), ("ignore", ignore))
        if path is not None
    }
    drawn = {ref: _outlines(ref) for ref in pairs.values() if is_drawn(ref)}
    companions = _Companions(
        pairs, extras, results, RegionSource(regions, Project()) if regions else None, drawn
    )
    loaders = {ref: partial(companions.masks, ref) for ref in pairs}
    for ref, outcome in evaluate_series(loaders, **options):
        if isinstance(outcome, InputError):
            is_named = ref.name in str(outcome)
            report.failed.append((ref, str(outcome) if is_named else f"{ref}: {outcome}"))
            continue
        name = ref.relative_name
        source = {"image": name, "reference": pairs[ref].relative_name}
        rows = class_rows(outcome, **source)
        report.classes.append(
            rows.assign(name=list(map(companions.class_names.get, rows["class"], rows["name"])))
        )
        if list_objects:
            report.objects.append(outcome.objects.assign(**source)[[*source, *outcome.objects]])
        pairing = f"{outcome.pairing_text}\n{outcome.pairing.reason}"
        report.pairings.setdefault(pairing, []).append(name)
        report.notes[name] = outcome.notes
    return report


def _predictions(place: Path) -> tuple[list[ImageRef], dict[Path, Result]]:
    """The masks; in a folder of ours, without its objects, figures and the like."""
    with reading(place):
        home = place if is_folder(place) else (record_of(place) or [place.parent])[0]
    made = Results.read(home).images if has_results(home) else []
    results = {ImageRef.of(result.mask_path).path: result for result in made if result.record}
    is_ours = (place / RECORDS).is_dir()
    found = find_images(
        place,
        skip=lambda path: is_ours and path.parent == place.resolve() and path.name in EXTRAS,
    )
    return found.images, results


def _partners(
    predictions: list[ImageRef], place: Path, by_name: bool, files: list[ImageRef]
) -> Pairs:
    """Two single files go together whatever their names."""
    if by_name or is_folder(place) or len(predictions) != len(files):
        return paired_by_name(predictions, files)
    return Pairs(dict(zip(predictions, files, strict=True)), {})


def _outlines(ref: ImageRef) -> list[Outline] | InputError:
    try:
        return read_outlines(ref.path)
    except InputError as error:
        return error
