"""Keeps the objects in step with the mask and the project. The panels only show and ask."""

from dataclasses import replace
from typing import Any

import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QTimer

from ...errors import InputError
from ...measurement.measuring import areas_of
from ...measurement.objects.edits import Edit
from ...measurement.objects.intensities import channel_columns
from ...measurement.objects.object_set import ObjectSet
from ...measurement.objects.recipe import ObjectRecipe
from ...measurement.objects.sorting import PLAIN_KIND, Sorting
from ...measurement.regions import Regions
from ...measurement.scale import Scale
from ...project.objects import SavedObjects, Target, recipe_of
from ...project.project import EDITS, MODEL, OPENED
from ...project.regions import SavedRegions, regions_for
from ..base import BaseWidget
from ..jobs import JobRunner
from ..layers.masks import class_names
from ..layers.outputs import UPDATING, caveat
from .reading import mask_reader
from .subject import CountedMask

_SETTLING_MILLISECONDS = 60
_MASK_EVENTS = ("data", "paint", "set_data", "name")  # sliders send set_data too


class Census:
    subject_changed = Signal()
    updated = Signal()  # `found` is another, or None
    selection_changed = Signal()

    def __init__(self, host: BaseWidget) -> None:
        self._host, self._project = host, host.project
        self.subject: CountedMask | None = None
        self.found: ObjectSet | None = None
        self.areas = pd.DataFrame()
        self.selected = 0
        self.is_live = False  # once the user has asked for a count, it follows every change
        self._counted: ObjectSet | None = None  # as `found`, but also while its sorting fails
        self._inputs: tuple[ObjectRecipe, Regions] | None = None  # of the latest count
        self._checksum: int | None = None
        self._checks = host.status.follow(JobRunner())
        self._settled = QTimer(host.native)
        self._settled.setSingleShot(True)
        self._settled.timeout.connect(self._check_mask)
        self._project.changed.connect(self._on_project_changed)

    @property
    def busy(self) -> bool:
        return self._settled.isActive()

    @property
    def recipe(self) -> ObjectRecipe:
        return recipe_of(self._project) or ObjectRecipe()

    @property
    def sorting(self) -> Sorting:
        """In the unit of the image on the screen."""
        sorting, own = self.recipe.sorting, self.subject
        return sorting.at(Scale.of(own.grid), channel_columns(own.image)) if own else sorting

    @property
    def edits(self) -> tuple[Edit, ...]:
        has_mask = self.subject is not None and self.subject.mask is not None
        return self._project.get(SavedObjects).edits.get(self._target, ()) if has_mask else ()

    def required(self) -> ObjectSet:
        if self.found is None:
            raise InputError("Click Count objects first.")
        return self.found

    def current(self) -> ObjectSet:
        """As `required`, but never objects that are about to be replaced."""
        if self.found is not None and (self._counted is None or self._inputs is None):
            raise InputError("The objects are being counted again. Try again in a moment.")
        return self.required()

    def work_on(self, subject: CountedMask | None) -> None:
        before, self.subject = self.subject, subject
        for own, action in ((before, "disconnect"), (subject, "connect")):
            if own and own.mask is not None:
                for name in set(_MASK_EVENTS) & set(own.mask.events):
                    getattr(own.mask.events[name], action)(self._check_soon)
        self._host.jobs.cancel()
        self._counted = self._inputs = None
        self.subject_changed.emit()
        self._publish(None)

    def count(self, **settings: Any) -> None:
        """Find the objects again, with these changes to the recipe."""
        self.is_live, self._inputs = False, None
        recipe = self.recipe
        if recipe.judged_on and settings.get("class_id", recipe.class_id) != recipe.class_id:
            settings |= {"are_round": None, "judged_on": None}
        self.change(**settings)
        self.is_live = True
        self._find()

    def change(self, **settings: Any) -> None:
        self._save(recipe=replace(self.recipe, **settings))

    def sort(self, **changes: Any) -> None:
        self.change(sorting=replace(self.sorting, **changes))

    def edit(self, *edits: Edit) -> None:
        self.set_edits((*self.edits, *edits))

    def set_edits(self, edits: tuple[Edit, ...]) -> None:
        self._save(edits=self._project.get(SavedObjects).with_edits(self._target, edits).edits)

    def undo(self) -> None:
        if not self.edits:
            raise InputError("There is no edit to undo.")
        self.set_edits(self.edits[:-1])

    def forget_kinds(self) -> None:
        """Of all images, since the examples of any would teach them again."""
        sorting = replace(self.sorting, examples=(), rules=(), other_kind=PLAIN_KIND)
        edits = {
            target: kept
            for target, own in self._project.get(SavedObjects).edits.items()
            if (kept := tuple(edit for edit in own if edit.action != "mark"))
        }
        self._save(recipe=replace(self.recipe, sorting=sorting), edits=edits)

    def select(self, number: int) -> None:
        if number != self.selected:
            self.selected = number
            self.selection_changed.emit()

    def pause(self) -> None:
        self.is_live = False
        self._settled.stop()

    @property
    def _target(self) -> Target:
        assert self.subject is not None
        return self.subject.edits_id, self.recipe.class_id, self.subject.grid.shape

    @property
    def _finding(self) -> ObjectRecipe:
        """Roundness is judged on the first image that is counted, and holds for all others."""
        recipe, subject = self.recipe, self.subject
        is_judge = subject and subject.mask is not None and subject.edits_id == recipe.judged_on
        return replace(recipe, are_round=None, judged_on=None) if is_judge else recipe

    @property
    def _regions(self) -> Regions:
        assert self.subject is not None
        y, x = self.subject.level_factors
        return regions_for(self._project, self.subject.image_id).scaled(1 / y, 1 / x)

    def _save(self, **changes: Any) -> None:
        saved = self._project.get(SavedObjects)
        if (changed := replace(saved, **changes)) != saved:
            self._project.put(changed)

    def _on_project_changed(self, topic: str) -> None:
        if topic in (MODEL, EDITS):  # a hidden mask does not say that it has changed
            self._check_soon()
        elif topic in (SavedObjects.key, SavedRegions.key) and self.is_live and self.subject:
            with self._host.reporting():
                recipe, regions = self._inputs or (None, None)
                if not (recipe and recipe.finds_as(self._finding) and regions == self._regions):
                    self._find()
                elif self._counted and not self._host.jobs.is_working:
                    self._derive()
        elif topic == OPENED:  # its recipe may be for a mask that is not on screen yet
            self.pause()
            self.work_on(None)

    def _check_soon(self, event: Any = None) -> None:
        if self.is_live:
            if getattr(event, "type", None) in ("paint", "name"):
                self._inputs = None
            self._settled.start(_SETTLING_MILLISECONDS)

    def _check_mask(self) -> None:
        if self._host.jobs.is_working:
            self._check_soon()
        elif self.subject and self.subject.mask is not None:
            try:
                reader = mask_reader(self.subject, self._regions)
            except InputError:
                with self._host.reporting():
                    self._find()  # which waits, or says why not
            else:
                self._checks.start(reader.checksum, self._compare)

    def _compare(self, checksum: int) -> None:
        if self.is_live and (checksum != self._checksum or self._inputs is None):
            self._find()

    def _find(self) -> None:
        subject, self._inputs = self.subject, None
        if subject is None or subject.mask is None:
            raise InputError("There is no mask yet. Segment an image, or open a mask.")
        if caveat(subject.mask) == UPDATING:  # its name changes when it is done
            return
        self._counted = None
        try:
            reader = mask_reader(subject, self._regions)
        except InputError:
            self._publish(None)
            raise
        image, names = subject.image, class_names(subject.mask)
        self._inputs = recipe, regions = self._finding, self._regions
        recipe, edits = replace(recipe, sorting=Sorting()), self.edits

        def work() -> tuple[int, ObjectSet, pd.DataFrame]:
            checksum, mask = reader.checksum(), reader.read()
            found = recipe.apply(mask, image, regions, edits)
            areas = areas_of(found.scene.mask, regions, names)
            found.scene.region_pixels, found.candidates  # noqa: B018 - not on the GUI thread
            classes = list(names) or ([] if found.are_numbered else areas.values)
            return checksum, found, pd.DataFrame(areas.rows(classes))

        def done(outcome: tuple[int, ObjectSet, pd.DataFrame]) -> None:
            self._checksum, self._counted, self.areas = outcome
            self.selected = 0
            if recipe.are_round is None and (are_round := outcome[1].are_round) is not None:
                self.change(are_round=are_round, judged_on=subject.edits_id)
            self._derive()

        self._host.jobs.start(work, done)

    def _derive(self) -> None:
        """Apply the edits and the sorting, which is quick."""
        assert self._counted is not None
        self._counted = found = self._counted.edited(self.edits)
        sorting = self.sorting.taught(self._target[0], found.candidates, found.objects.marks)
        if sorting.examples != self.sorting.examples:
            self.change(sorting=sorting)  # which comes back here
            return
        found = found.sorted_by(self.recipe.sorting, self.recipe.keep_edge)
        try:
            found.counts  # noqa: B018
        except InputError as error:
            self._publish(None)
            raise InputError(f"{error} Or clear the limits and kinds below.") from error
        self._publish(found)

    def forget(self) -> None:
        """After a count has failed or was cancelled, the last one no longer holds."""
        if self._counted is None:
            self._inputs = None
            self._publish(None)

    def _publish(self, found: ObjectSet | None) -> None:
        self.found = found
        if found is None or not found.shown[self.selected : self.selected + 1].any():
            self.selected = 0
        self.updated.emit()
