"""Filling output layers tile by tile: what is in view first, and then the rest if wanted."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, TypeVar

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..images.axes import CHANNEL, FRAME, SPACE, Shape
from ..images.image import reordered
from ..images.threads import thread_count
from ..images.tiles import Index, Tile, TiledResult
from ..progress import report
from .jobs import JobRunner
from .layers.arrays import blank, check_displayable
from .layers.hand_edits import HandEdits
from .layers.notes import notes_on
from .layers.outputs import INCOMPLETE, UPDATING, Output, output_of
from .layers.source import Source
from .layers.view import View, view_of
from .workspace import workspace_of

Value = TypeVar("Value")
Batch = dict[int, np.ndarray] | np.ndarray  # some tiles by their numbers, or the whole result

_PIXELS_PER_BATCH = 2**21
_BATCHES_PER_PLANE = 4
_VALUES_AT_ONCE = 2**28
_VIEW_POLL_MILLISECONDS = 100  # napari has no event for what is in view


@dataclass(frozen=True)
class Display:
    """One layer that shows a result, or one of its planes."""

    role: Hashable
    name: str  # follows the image's name
    kind: type[Layer] = Labels
    style: dict[str, Any] = field(default_factory=dict)
    plane: int | None = None
    keeps_channels: bool = False
    keeps_edits: bool = False  # painting on it goes into the project, and outlasts new results
    palette: str | None = None  # whose edits those are, if not the painted model's


class Task:
    """A result, the layers that show it, and which of its tiles are still missing."""

    def __init__(self, plan: TiledResult, *displays: Display) -> None:
        self.plan, self.displays = plan, displays
        self.missing = np.ones(len(plan.tiles), bool)
        self.has_layers = False
        self._axes = [axis for axis in plan.image.axes if axis in FRAME] + list(SPACE)
        self._bounds = np.array(
            [
                [(i, i + 1) for i in tile.frame] + [(side.start, side.stop) for side in tile.box]
                for tile in plan.tiles
            ]
        )

    def missing_in(self, view: View) -> np.ndarray:
        """The numbers of the missing tiles in `view`, from its middle outwards."""
        seen = np.array([view.get(axis, (0, 1)) for axis in self._axes])
        overlaps = (self._bounds[..., 0] < seen[:, 1]) & (self._bounds[..., 1] > seen[:, 0])
        numbers = np.flatnonzero(overlaps.all(axis=1) & self.missing)
        distances = np.abs(self._bounds[numbers].mean(axis=2) - seen.mean(axis=1)).sum(axis=1)
        return numbers[np.argsort(distances, kind="stable")]

    def compute(self, numbers: np.ndarray) -> Batch:
        """The values of as many of these tiles as make a short wait."""
        sizes = np.diff(self._bounds[numbers]).prod(axis=(1, 2))
        # napari redraws a whole plane after each batch, so a large plane gets few of them.
        pixels = max(_PIXELS_PER_BATCH, math.prod(self.plan.image.extent[1:]) // _BATCHES_PER_PLANE)
        chosen = numbers[: max((sizes.cumsum() <= pixels).sum(), thread_count())].tolist()
        stream = self.plan.stream([self.plan.tiles[number] for number in chosen])
        return {number: values for number, (_, values) in zip(chosen, stream, strict=True)}


class QuickTask(Task):
    """For work that costs less than redrawing it: the result is shown once it is whole."""

    def compute(self, numbers: np.ndarray) -> Batch:
        if math.prod(self.plan.shape) > _VALUES_AT_ONCE:
            return super().compute(numbers)
        return self.plan.compute()


class Filler:
    """Shows results on one image. Layers say in their names that they are not yet whole."""

    finished = Signal()  # all tiles are there

    def __init__(self, viewer: Viewer, runner: JobRunner) -> None:
        self._viewer, self._runner = viewer, runner
        self._tasks: Sequence[Task] = ()
        self._source: Source | None = None
        self._pixels: list[Any] = []
        self._everything = True
        self._poll = QTimer(runner)
        self._poll.setInterval(_VIEW_POLL_MILLISECONDS)
        self._poll.timeout.connect(self._continue)
        runner.failed.connect(self.cancel)

    @property
    def is_previewing(self) -> bool:
        """Whether tiles are left out until they come into view."""
        return bool(self._tasks) and not self._everything

    def start(
        self,
        source: Source,
        prepare: Callable[[], tuple[Value, Sequence[Task]]],
        shown: Callable[[Value], object],
        *,
        everything: bool = False,
    ) -> None:
        """Run `prepare` in the background and show its tasks, calling `shown` once they appear.

        Of a lazy image, only what comes into view is computed, unless `everything` is asked for.
        """
        check_displayable(source.output_shape)
        self.cancel()
        view = view_of(self._viewer, source)
        self._source, self._pixels = source, [layer.data for layer in source.layers]
        self._everything = everything or not source.is_lazy

        def work() -> tuple[Value, Sequence[Task], list[Batch]]:
            value, tasks = prepare()
            report("Segmenting", 0, 1)
            first = [tasks[0], *takewhile(lambda task: isinstance(task, QuickTask), tasks[1:])]
            return value, tasks, [task.compute(task.missing_in(view)) for task in first]

        def done(outcome: tuple[Value, Sequence[Task], list[Batch]]) -> None:
            value, self._tasks, batches = outcome
            if all(map(self._write, self._tasks, batches)):
                shown(value)
                self._poll.start()
                self._continue()

        self._runner.start(work, done)

    def complete(self) -> None:
        """Turn a preview into the whole result."""
        self._everything = True
        self._continue()

    def cancel(self, *_: object) -> None:
        self._runner.cancel()
        self._poll.stop()
        for task in self._tasks:
            if task.has_layers and task.missing.any():
                for output in self._outputs(task):
                    output.mark(INCOMPLETE)
        self._tasks, self._source, self._pixels = (), None, []

    def _continue(self) -> None:
        if self._runner.is_working or not self._tasks or (source := self._intact_source()) is None:
            return
        view = view_of(self._viewer, source)
        queue = [(task, task.missing_in(view)) for task in self._tasks]
        if self._everything:
            queue += [(task, np.flatnonzero(task.missing)) for task in self._tasks]
        for task, numbers in queue:
            if numbers.size:
                self._fill(task, numbers)
                return
        if not any(task.missing.any() for task in self._tasks):
            self._poll.stop()
            self._tasks, self._source, self._pixels = (), None, []
            self.finished.emit()

    def _fill(self, task: Task, numbers: np.ndarray) -> None:
        def done(batch: Batch) -> None:
            if self._write(task, batch):
                self._continue()

        missing = np.concatenate([task.missing for task in self._tasks])
        progress = (task.plan.operation.stage, int((~missing).sum()), missing.size)
        self._runner.start(lambda: task.compute(numbers), done, progress)

    def _write(self, task: Task, batch: Batch) -> bool:
        """Put tiles in their layers. False if the image has gone or changed meanwhile."""
        if (source := self._intact_source()) is None:
            return False
        if isinstance(batch, np.ndarray):
            self._show_whole(source, task, batch)
            return True
        is_in_view = np.isin(task.missing_in(view_of(self._viewer, source)), list(batch)).any()
        task.missing[list(batch)] = False
        state = None if not task.missing.any() else UPDATING if self._everything else INCOMPLETE
        pieces = [(task.plan.tiles[number], values) for number, values in batch.items()]
        outputs = self._outputs(task)
        layers = [output.writable_layer(self._viewer) for output in outputs]
        if task.has_layers and not any(layer is not None for layer in layers):
            task.missing[:] = False  # the user has deleted or taken over its layers
        for display, output, layer in zip(task.displays, outputs, layers, strict=True):
            shape = task.plan.shape if display.keeps_channels else source.output_shape
            fits = layer is not None and _holds(layer, shape, task.plan.dtype)
            # Old values may stay in view until they are replaced, but only if all will be.
            if layer is not None and fits and (task.has_layers or self._everything):
                edits = self._hand_edits(source, layer, display) if display.keeps_edits else None
                with output.editing(layer) as data:
                    write = edits.write if edits else data.__setitem__
                    _paste(write, source, task.plan, display, pieces)
                if is_in_view or not task.has_layers or state is None:
                    layer.refresh(extent=False, thumbnail=state is None)
                output.mark(state)
            elif not task.has_layers:
                data = blank(shape, task.plan.dtype)
                _paste(data.__setitem__, source, task.plan, display, pieces)
                layer = self._show(source, display, data, state, display.style)
                if display.keeps_edits:
                    self._hand_edits(source, layer, display)
        task.has_layers = True
        return True

    def _show_whole(self, source: Source, task: Task, result: np.ndarray) -> None:
        """The layers take the very array, since copying a large one would hold up the window."""
        task.missing[:], task.has_layers = False, True
        for display, output in zip(task.displays, self._outputs(task), strict=True):
            data, layer = (
                _part(result, source, task.plan, display),
                output.writable_layer(self._viewer),
            )
            style = (
                {} if layer is not None and _holds(layer, data.shape, data.dtype) else display.style
            )
            self._show(source, display, data, None, style)

    def _show(
        self, source: Source, display: Display, data: Any, state: str | None, style: dict[str, Any]
    ) -> Layer:
        placement = source.image_placement if display.keeps_channels else source.placement
        name, output = f"{source.name} {display.name}", output_of(source.layer, display.role)
        return output.show(self._viewer, display.kind, data, name, placement, caveat=state, **style)

    def _hand_edits(self, source: Source, layer: Layer, display: Display) -> HandEdits:
        edits, workspace = notes_on(layer).hand_edits, workspace_of(self._viewer)
        image = workspace.find(source) or workspace.image_for(source)
        if edits and edits.image_id == image.id:
            return edits
        return HandEdits(
            workspace.project, image.id, layer, shape=source.label_shape, palette=display.palette
        )

    def _intact_source(self) -> Source | None:
        source = self._source
        if source and all(
            layer in self._viewer.layers and layer.data is pixels
            for layer, pixels in zip(source.layers, self._pixels, strict=True)
        ):
            return source
        self.cancel()
        return None

    def _outputs(self, task: Task) -> list[Output]:
        assert self._source is not None
        return [output_of(self._source.layer, display.role) for display in task.displays]


def _paste(
    write: Callable[[Index, np.ndarray], object],
    source: Source,
    plan: TiledResult,
    display: Display,
    pieces: list[tuple[Tile, np.ndarray]],
) -> None:
    axes = plan.axes if display.keeps_channels else source.output_axes
    for tile, values in pieces:
        write(plan.image.index(tile.frame, tile.box, axes), _part(values, source, plan, display))


def _part(values: np.ndarray, source: Source, plan: TiledResult, display: Display) -> np.ndarray:
    """What a display shows of some of a result's values, along its layer's axes."""
    axes = plan.axes if display.keeps_channels else source.output_axes
    plane = slice(None) if display.plane is None else slice(display.plane, display.plane + 1)
    of_plane = tuple(plane if axis in CHANNEL else slice(None) for axis in plan.axes)
    return reordered(values[of_plane], plan.axes, axes)


def _holds(layer: Layer, shape: Shape, dtype: np.dtype) -> bool:
    return bool((layer.data.shape, layer.data.dtype) == (shape, dtype))
