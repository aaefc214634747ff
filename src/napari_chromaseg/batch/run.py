"""Running a method over files and folders, for the commands and the widgets alike."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import Cancelled, InputError
from ..images.depth import UnknownBitDepth
from ..images.threads import thread_count
from ..io.finding import Found, find_images
from ..io.folders import as_paths
from ..io.references import ImageRef
from ..io.tables import Row
from ..model import Model
from ..progress import report, watching
from ..project.classes import Classes
from ..project.files import SUFFIX, save_project
from ..project.project import Project
from ..project.review import Review
from ..storage.atomic import PathName
from ..storage.faults import cause, reading
from .cluster import connected
from .groups import SUBFOLDER, labels_of
from .methods import Method as Method
from .methods import model_method
from .objects import with_one_shape
from .options import BatchOptions as BatchOptions
from .outputs import Outputs
from .processing import Processor
from .publishing import publish, withdraw
from .recipe import Recipe
from .records import own_results, read_records
from .results import FAILED, Result, Results

_MOST_AT_ONCE = 8  # images
_SIGNAL_CHECK_SECONDS = 0.05  # a wait without end can miss Ctrl+C until the image is done


@dataclass
class BatchReport:
    """What became of each image. `skipped` ones already had this very result."""

    results: Results
    others: list[Path] = field(default_factory=list)  # files that were not taken as images
    done: list[ImageRef] = field(default_factory=list)
    skipped: list[ImageRef] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the tables and the report
    bit_depths: dict[str, int] = field(default_factory=dict)  # to choose from, if that is in doubt

    @property
    def outputs(self) -> dict[ImageRef, Path]:
        return {result.image: result.mask_path for result in self.results.images}

    @property
    def failed(self) -> dict[ImageRef, str]:
        """With the cause. An image that the user excluded does not count."""
        return {r.image: r.failure for r in self.results.images if r.state == FAILED}

    @property
    def backups(self) -> list[Path]:
        return self.results.outputs.backups


def segment_files(
    work: Model | Project, inputs: PathName | Iterable[PathName], out: PathName, **options: Any
) -> BatchReport:
    """Write each image's mask, the tables and a report to the folder (or the one file) `out`.

    Parameters
    ----------
    work
        A fitted model, or a project. A project adds each painted image's strokes and hand edits,
        its pixel size, regions, objects and groups, and what was accepted or excluded.
    inputs
        Files and folders. A bad file is reported, and does not stop the rest.
    options
        The fields of `BatchOptions`.
    """
    project = work if isinstance(work, Project) else Project(work, classes=Classes({}))
    return run_batch(project_method(project), inputs, out, BatchOptions(**options), project)


def project_method(project: Project) -> Method:
    """That of the project's model, which is trained first if its strokes are newer."""
    if project.model is None or not project.is_model_current:
        from ..project.training import current_model

        project.set_model(current_model(project))
    assert project.model
    is_painted = hasattr(project.model, "plan_probabilities")
    return model_method(project.model, project.classes if is_painted else None)


def run_batch(
    method: Method,
    inputs: PathName | Iterable[PathName],
    out: PathName,
    options: BatchOptions,
    project: Project | None = None,
    started: Callable[[Results], object] | None = None,
) -> BatchReport:
    """`started` gets the results before any work is done. They fill in as the run goes."""
    project = project or Project()
    options = completed(options.checked(), project)
    outputs = Outputs(Path(out), options.file_format)
    found = find_inputs(as_paths(inputs), outputs.folder, options.pattern)
    images = [*found.images, *found.failed]
    recipe = Recipe(method, options, project, found.images)
    if settled := with_one_shape(recipe, found.images):
        recipe = Recipe(method, settled, project, found.images)
    labels = labels_of(images, str(options.groups or SUBFOLDER), options.group_column)
    targets = outputs.assigned(images)
    with (
        connected(options.scheduler) if options.scheduler else nullcontext() as client,
        outputs.claimed(),
    ):
        results, records = _new_results(recipe, outputs), read_records(outputs.folder)
        for (image, target), own in zip(targets.items(), labels, strict=True):
            record = records.get(outputs.name_of(target))
            result = Result(results, image, target, own, record, found.failed.get(image, ""))
            result.recall(project.get(Review).decisions)
            results.images.append(result)
        results.save()
        if started:
            started(results)
        outcome = BatchReport(results, found.others)
        _process_all(Processor(recipe, _once(lambda: withdraw(outputs)), client), outcome)
        results.is_finished = True
        results.save()
        outcome.files = publish(results)
    return outcome


def completed(options: BatchOptions, project: Project) -> BatchOptions:
    """`options`, with the project's choices where they make none."""
    review = project.get(Review)
    pattern = review.pattern if options.pattern is None else options.pattern
    if pattern is None:
        pattern = next(filter(None, (i.ref.pattern for i in project.images if i.ref)), None)
    if options.groups is None:
        column = options.group_column or review.group_column
        options = replace(options, groups=review.groups, group_column=column)
    return replace(
        options,
        pattern=pattern or None,
        outlines=options.outlines or review.outlines,
        probabilities=options.probabilities or review.probabilities,
        uncertainty=options.uncertainty or review.uncertainty,
    )


def find_inputs(named: list[Path], out: Path, pattern: str | None) -> Found:
    """The images in the named files and folders, without any that a run wrote."""
    if named and not any(path.exists() for path in named):
        with reading(named[0]):
            pass
    found = find_images(named, pattern, own_results(named, out))
    if not (found.images or found.failed):
        raise InputError("There are no images to work on. Name image files or their folder.")
    return found


def _new_results(recipe: Recipe, outputs: Outputs) -> Results:
    """Results with no images yet, beside a copy of the model and project that make them."""
    method, kept = recipe.method, recipe.project.snapshot()
    about: Row = {"settings": method.about or {}}
    if recipe.is_painted_model and (painted := [i for i in kept.images if i.is_painted]):
        about["painted_images"] = [image.name for image in painted]
        about["painted_pixels"] = sum(i.strokes.ids.size for i in painted if i.strokes)
    if recipe.objects:
        about["objects"] = recipe.objects.to_json()
    classes = method.classes or Classes({})
    name = outputs.named(f"{recipe.made_by['model']}{SUFFIX}").name
    date = time.strftime("%Y-%m-%d %H:%M")
    results = Results(outputs, recipe.made_by, about, classes, recipe.options, name, date)
    kept.model = method.model
    kept.put(replace(kept.get(Review), decisions={}))
    save_project(results.project_path, kept, backup=False)
    return results


def _process_all(processor: Processor, outcome: BatchReport) -> None:
    """Several images at once, so that one is read or written while another is computed."""
    waiting = [result for result in outcome.results.images if not result.failure]
    caller, turn, stop, finished = copy_context(), threading.Lock(), threading.Event(), 0

    def process(result: Result) -> bool | None:
        def watch(stage: str, done: int, total: int) -> None:
            if stop.is_set():
                raise Cancelled
            place = f" ({finished + 1} of {len(waiting)})" if len(waiting) > 1 else ""
            title = f"{stage}: {result.image.name}{place}"
            with turn:
                caller.run(report, title, finished * total + done, len(waiting) * total)

        try:
            with watching(watch):
                return processor.process(result)
        except Cancelled:
            stop.set()
            raise
        except Exception as error:  # whatever one file does, the others still run
            result.failure = cause(error, result.image.path)
            if unknown := _bit_depth_error(error):
                outcome.bit_depths = unknown.choices
            return None

    pool = ThreadPoolExecutor(min(thread_count(), _MOST_AT_ONCE), "chromaseg-image")
    try:
        for result, future in [(result, pool.submit(process, result)) for result in waiting]:
            while wait([future], _SIGNAL_CHECK_SECONDS).not_done:
                pass
            is_new = future.result()
            finished += 1
            if is_new is not None:
                (outcome.done if is_new else outcome.skipped).append(result.image)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _bit_depth_error(error: BaseException | None) -> UnknownBitDepth | None:
    while error is not None and not isinstance(error, UnknownBitDepth):
        error = error.__cause__
    return error


def _once(action: Callable[[], None]) -> Callable[[], None]:
    turn, waiting = threading.Lock(), [action]

    def run() -> None:
        with turn:
            while waiting:
                waiting.pop()()

    return run
