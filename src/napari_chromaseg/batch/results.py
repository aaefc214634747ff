"""A folder of results: each image with its numbers, its doubt and the user's decision."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..images.axes import CHANNEL
from ..images.image import Image, reordered
from ..io.reading import describe, open_image, open_labels
from ..io.references import ImageRef
from ..io.tables import Row
from ..measurement.region_maps import RegionMap
from ..project.classes import Classes
from ..project.files import load_project
from ..project.project import Project
from ..project.review import ACCEPTED, EXCLUDED, UNREVIEWED, Decision, Decisions, key_of
from ..storage.faults import reading
from .groups import GROUP, Labels
from .options import BatchOptions
from .outputs import Outputs
from .records import Record, digest, hidden_path, read_records, write_json
from .regions import RegionSource

CORRECTED, FAILED, WAITING, OUT_OF_DATE = "corrected", "failed", "waiting", "out of date"


@dataclass(eq=False)
class Result:
    """One image of a run. `record` is None until it has a mask."""

    results: "Results" = field(repr=False)
    image: ImageRef
    mask_path: Path
    labels: Labels = field(default_factory=dict)
    record: Record | None = None
    failure: str = ""
    decision: Decision | None = None

    @property
    def name(self) -> str:
        return self.image.relative_name

    @property
    def group(self) -> str | None:
        return self.labels.get(GROUP)

    @property
    def excluded(self) -> bool:
        return self.decision is not None and self.decision.state == EXCLUDED

    @property
    def state(self) -> str:
        record, decision = self.record, self.decision
        if self.excluded:
            return EXCLUDED
        if self.failure or record is None or not record.made_by:  # as in records of version 0.1
            return FAILED if self.failure else WAITING
        if decision and (decision.state, decision.digest) == (ACCEPTED, record.mask_digest):
            return ACCEPTED
        if record.is_corrected:
            return OUT_OF_DATE if record.is_released else CORRECTED
        return UNREVIEWED if record.made_by == self.results.made_by else OUT_OF_DATE

    @property
    def is_counted(self) -> bool:
        """Whether its numbers go into the tables."""
        return self.state not in (EXCLUDED, FAILED, WAITING)

    @property
    def doubt(self) -> float | None:
        return self.record.doubt if self.record and not self.failure else None

    @property
    def reason(self) -> str:
        """Why it was excluded, failed, or is in doubt."""
        if self.decision and self.excluded:
            return self.decision.reason
        return self.failure or (self.record.reason if self.record else "")

    @property
    def classes(self) -> Classes:
        """Its own classes: with a palette per image, they differ from the others'."""
        names = dict(self.record.classes) if self.record else {}
        return Classes(names, self.results.classes.colours).only(names)

    def hidden(self, suffix: str) -> Path:
        """One of our files about this result."""
        outputs = self.results.outputs
        return hidden_path(outputs.folder, outputs.name_of(self.mask_path), suffix)

    @property
    def thumbnail_path(self) -> Path:
        return self.hidden(".jpg")

    @property
    def objects_path(self) -> Path:
        return self.hidden(".objects")

    def open_image(self) -> Image:
        """The image as the run read it."""
        read = self._finished().reading
        axes, spacing, level = read["axes_used"], read["spacing"], read["level"]
        image = open_image(self.image, axes, spacing, level, None, read["unit"])
        return replace(image, intensity_ratio=read["intensity_ratio"])

    def open_mask(self, image: Image | None = None) -> Any:
        """The mask with any hand edits, in the shape of the image's labels. Lazy if it is large."""
        return open_mask(self.mask_path, image or self.open_image())

    def regions(self, image: Image | None = None) -> RegionMap | None:
        """Where it was measured, or None for everywhere."""
        level = self._finished().reading["level"]
        return self.results.region_source.of(self.image, image or self.open_image(), level)

    def decide(self, state: str, reason: str = "") -> Decisions:
        """Accept or exclude it, or take that back. The result is for the project to keep too."""
        if state == ACCEPTED:
            self._finished()
        content = digest(self.mask_path) if state == ACCEPTED else ""
        decision = Decision(state, reason, self.mask_path.absolute(), content)
        write_json(self.hidden(".decision"), vars(decision) | {"mask": None})
        self.decision = decision
        return {key_of(self.image): decision}

    def recall(self, elsewhere: Decisions) -> None:
        """Take the later of the decisions in this folder and `elsewhere`, such as in a project."""
        path, known = self.hidden(".decision"), [elsewhere.get(key_of(self.image))]
        if path.exists():
            with reading(path):
                stored = json.loads(path.read_bytes())
                known.insert(0, Decision(**stored | {"mask": self.mask_path.absolute()}))
        self.decision = max(filter(None, known), key=lambda d: d.when, default=None)

    def _finished(self) -> Record:
        if self.record is None:
            raise InputError(f"{self.name} has no mask yet. Run the folder first.")
        return self.record


@dataclass(eq=False)
class Results:
    """The latest run into a folder."""

    outputs: Outputs
    made_by: Row  # method, model and version
    about: Row  # the method's settings, and what it learnt from
    classes: Classes  # empty if each image has its own
    options: BatchOptions
    project_file: str  # the name of our copy of the model and project
    date: str
    images: list[Result] = field(default_factory=list)
    is_finished: bool = False

    @property
    def folder(self) -> Path:
        return self.outputs.folder

    @property
    def counted(self) -> list[Result]:
        return [result for result in self.images if result.is_counted]

    @property
    def misfits(self) -> list[Result]:
        """The images that the model clearly does not fit, and that nobody has looked at."""
        unreviewed = [result for result in self.images if result.state == UNREVIEWED]
        return [result for result in unreviewed if result.record and result.record.is_misfit]

    @property
    def project_path(self) -> Path:
        return hidden_path(self.folder, self.project_file)

    @cached_property
    def project(self) -> Project:
        """As it was at the time of the run."""
        return load_project(self.project_path) if self.project_file else Project()

    @cached_property
    def region_source(self) -> RegionSource:
        return RegionSource(self.options.regions, self.project)

    def by_doubt(self) -> list[Result]:
        """What needs a look comes first: failures, and then the most doubtful."""
        order = (FAILED, UNREVIEWED, CORRECTED, ACCEPTED, EXCLUDED, OUT_OF_DATE, WAITING)
        return sorted(self.images, key=lambda r: (order.index(r.state), -(r.doubt or 0)))

    def save(self) -> None:
        folder = self.folder
        images = [
            {
                "source": result.image.to_json(folder),
                "mask": self.outputs.name_of(result.mask_path),
                "labels": result.labels,
                "failure": result.failure,
            }
            for result in self.images
        ]
        plain = ("made_by", "about", "project_file", "date", "is_finished")
        content = {name: getattr(self, name) for name in plain} | {
            "classes": [
                [i, name, self.classes.colour(i)] for i, name in self.classes.names.items()
            ],
            "options": self.options.to_json(folder),
            "images": images,
        }
        write_json(_run_path(self.outputs), content)

    @classmethod
    def read(cls, folder: Path, decisions: Decisions | None = None) -> Self:
        """The results that a run left in `folder`. `decisions` are a project's."""
        outputs = Outputs(folder)
        if not (path := _run_path(outputs)).exists():
            raise InputError(f"{folder}: there are no results here. Run the folder first.")
        with reading(path):
            stored, records = json.loads(path.read_bytes()), read_records(outputs.folder)
            images, classes = stored.pop("images"), stored.pop("classes")
            results = cls(
                outputs,
                classes=Classes({i: n for i, n, _ in classes}, {i: c for i, _, c in classes}),
                options=BatchOptions.from_json(stored.pop("options"), outputs.folder),
                **stored,
            )
            for entry in images:
                image = ImageRef.from_json(entry["source"], outputs.folder)
                mask, record = outputs.folder / entry["mask"], records.get(entry["mask"])
                record = record if record and record.made_by and mask.exists() else None
                result = Result(results, image, mask, entry["labels"], record, entry["failure"])
                results.images.append(result)
        for result in results.images:
            result.recall(decisions or {})
        return results


def has_results(folder: Path) -> bool:
    return hidden_path(folder, "run").is_file()


def open_mask(path: Path, image: Image) -> Any:
    """A mask of `image` as we wrote it, or as another program saved it again."""
    mask, wanted = open_labels(path, path), image.label_shape
    if tuple(mask.shape) != wanted and (axes := describe(path).axes):
        axes = "".join(axis for axis in axes if axis not in CHANNEL)
        is_alike = all(
            a in image.label_axes or n == 1 for a, n in zip(axes, mask.shape, strict=False)
        )
        if is_alike and len(axes) == mask.ndim:
            mask = reordered(np.asarray(mask), axes, image.label_axes)
    if tuple(mask.shape) != wanted:
        raise InputError(f"{path}: it has shape {mask.shape}, but its image needs {wanted}.")
    return np.asarray(mask) if isinstance(mask, np.ndarray) else mask


def _run_path(outputs: Outputs) -> Path:
    return hidden_path(outputs.folder, outputs.named("run").name)
