"""Deciding for each image whether to skip it, to measure its mask, or to make that anew."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from ..io.formats.handles import reusing_files
from ..io.tables import Row
from ..progress import report
from ..project.review import ACCEPTED
from ..storage.atomic import remove_drafts
from ..storage.faults import reading
from .job import ImageJob, KeptMask
from .objects import ObjectStep
from .recipe import Recipe
from .records import Record, digest, digest_of_values, record_of, write_json
from .regions import RegionSource
from .results import Result

_LARGE = 2**24  # pixels; such images take turns, since each uses all cores and much memory
_PAINTED_KINDS = {"classifier", "hybrid"}


class Processor:
    """Does the images of one run, on any threads."""

    def __init__(
        self, recipe: Recipe, before_change: Callable[[], None], client: Any = None
    ) -> None:
        self._recipe, self._before_change, self._client = recipe, before_change, client
        self._regions = RegionSource(recipe.options.regions, recipe.project)
        self._objects = ObjectStep(recipe.objects, recipe.project) if recipe.objects else None
        self._digest = cache(digest)  # a hundred scenes may share one huge file
        self._large_turn = threading.Lock()

    @reusing_files()
    def process(self, result: Result) -> bool:
        """Bring a result up to date. Returns False if it was so already."""
        report("Reading", 0, 1)
        recipe, ref, earlier = self._recipe, result.image, result.record
        how, info = recipe.reading(ref, earlier)
        with reading(ref.path):
            files = dict.fromkeys([*ref.files, *info.companions])
            content = digest_of_values([ref.series, *map(self._digest, files)])
        kept = self._kept_mask(result, content)
        if kept:  # its pixels are those of the level that it was made at
            how = how if how["level"] == kept.record.reading["level"] else kept.record.reading
        fingerprint = self._fingerprint(result, content, how, kept)
        if earlier and self._is_current(result, earlier, fingerprint, how, kept):
            written = (result.results.folder / name for name in earlier.written)
            for path in (*written, result.thumbnail_path, result.objects_path):
                remove_drafts(path)
            return False
        if kept:
            how = how | {"axes": kept.record.reading["axes_used"]}
        image = recipe.open(ref, how)
        is_large = math.prod(image.label_shape) > _LARGE
        with self._large_turn if is_large else nullcontext(), ExitStack() as stack:
            regions = self._regions.of(ref, image, how["level"])
            job = ImageJob(recipe, result, image, info, regions, self._objects, stack, self._client)
            record = job.keep(kept, how) if kept else job.make(how)
            record = replace(record, fingerprint=fingerprint, content=content)
            self._before_change()
            job.make_way(record)
            write_json(result.hidden(".json"), vars(record))
        result.record = record
        return True

    def _kept_mask(self, result: Result, content: str) -> KeptMask | None:
        decision = result.decision
        accepted = decision.digest if decision and decision.state == ACCEPTED else None
        places = [(result.mask_path, result.record)]
        if decision and accepted and decision.mask and (found := record_of(decision.mask)):
            places.append((decision.mask, found[1]))  # it was accepted in another folder
        for path, record in places:
            if not (record and record.content == content and path.exists() and self._fits(record)):
                continue
            now = digest(path)
            is_corrected = record.is_corrected or now != record.mask_digest
            is_held = now != record.mask_digest or (is_corrected and not record.is_released)
            if now == accepted or (is_held and path == result.mask_path):
                return KeptMask(
                    path, replace(record, is_corrected=is_corrected, is_released=False), now
                )
        return None

    def _fits(self, record: Record) -> bool:
        """Whether a mask's numbers mean what they mean in this run."""
        method = self._recipe.method
        kinds = {record.made_by["method"], method.kind}
        is_same_kind = len(kinds) == 1 or kinds == _PAINTED_KINDS
        return is_same_kind and bool(record.classes)

    def _fingerprint(self, result: Result, content: str, how: Row, kept: KeptMask | None) -> str:
        recipe, ref = self._recipe, result.image
        options, classes = recipe.options, recipe.method.classes
        own = recipe.correcting(ref, how["level"])
        marks = own and [own.teaches, *(m and [m.indices, m.ids] for m in (own.strokes, own.edits))]
        bits = options.bit_depth, recipe.project.bit_depth
        return digest_of_values(
            [
                kept.digest if kept else [recipe.made_by, marks, bits, how["axes"]],
                None if kept else [options.probabilities, options.uncertainty],
                [content, how["level"], how["spacing"], how["unit"], options.outlines],
                classes and [classes.names, classes.colours],
                self._regions.state(ref),
                self._objects and self._objects.state(ref),
            ]
        )

    def _is_current(
        self, result: Result, record: Record, fingerprint: str, how: Row, kept: KeptMask | None
    ) -> bool:
        outputs, model = result.results.outputs, self._recipe.method.model
        if record.fingerprint != fingerprint or not result.thumbnail_path.exists():
            return False
        if not all(outputs.is_as_written(outputs.folder / name, record) for name in record.written):
            return False
        if kept or model is None or record.reading["type"] == model.signature.dtype:
            return True
        # One ratio serves the whole run, so other images may have changed it.
        ratio = self._recipe.open(result.image, how).intensity_ratio
        return bool(ratio == record.reading["intensity_ratio"])
