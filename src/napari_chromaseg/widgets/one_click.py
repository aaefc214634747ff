"""The frame of the widgets that need no painting: pick an image, press one button."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from magicgui.widgets import SpinBox
from napari import Viewer

from ..batch.run import Method
from ..defaults import SEED
from ..model import Model
from ..palettes.warm_up import warm_up
from .base import BaseWidget, compile_in_background
from .filling import Filler, Task
from .folder import FolderButton
from .image_picker import ImagePicker
from .layers.outputs import Output, output_of, outputs_of
from .layers.source import Source

Value = TypeVar("Value")

_PREVIEW = "This image is read from disk as needed, so only the part in view is computed."


class OneClickWidget(BaseWidget):
    """Runs a method on the chosen image, and notices when the result no longer describes it."""

    method: ClassVar[str]  # the first part of the role of each of its outputs
    title: ClassVar[str]  # its name in the Folder dock
    action: ClassVar[str]  # the text of the main button
    advice: ClassVar[str]  # what to do first

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.picker = ImagePicker(self)
        self.seed = SpinBox(
            value=SEED, max=10**6, tooltip="Another seed samples other pixels for the palette"
        )
        self.run_button = self.button(self.action, self.run, main=True)
        self.whole_button = self.button(
            "Compute the whole image", self.complete, "Also the parts and planes out of view"
        )
        self.whole_button.visible = False
        self.folder_button = FolderButton(self, self.title, self._folder_method)
        self._filler = Filler(self.viewer, self.jobs)
        self._filler.finished.connect(self._on_filled)
        self._source: Source | None = None  # of the last run
        self.picker.source_changed.connect(self._on_source_changed)
        self._advise()
        compile_in_background(warm_up)

    def run(self) -> None:
        """Run with the form's settings, in the background."""
        raise NotImplementedError

    def complete(self) -> None:
        """Turn a preview into the whole result."""
        self.whole_button.visible = False
        self.status.say("Computing the whole image.")
        self._filler.complete()

    def cancel(self) -> None:
        self._cancel_run()
        super().cancel()

    def _cancel_run(self) -> None:
        self._filler.cancel()
        self.whole_button.visible = False

    def _folder_method(self) -> Callable[[], Model | Method]:
        """What the Folder dock runs."""
        raise NotImplementedError

    def _start(
        self,
        source: Source,
        prepare: Callable[[], tuple[Value, Sequence[Task]]],
        shown: Callable[[Value], object],
    ) -> None:
        def work() -> tuple[tuple[Value, Sequence[Task]], Sequence[Task]]:
            prepared = prepare()
            return prepared, prepared[1]

        def show(prepared: tuple[Value, Sequence[Task]]) -> None:
            value, tasks = prepared
            waiting = [task for task in tasks if not task.has_layers]
            for display in (display for task in waiting for display in task.displays):
                output_of(source.layer, display.role).outdate()  # until its turn comes
            for display in tasks[-1].displays:
                layer = output_of(source.layer, display.role).layer(self.viewer)
                if layer is not None and not layer.visible:  # setting it always redraws
                    layer.visible = True
            self.whole_button.visible = self._filler.is_previewing
            self.status.say(_PREVIEW if self._filler.is_previewing else "Filling in the result.")
            shown(value)

        self._cancel_run()
        self._filler.start(source, work, show)
        self._source = source
        for layer in source.layers:
            layer.events.data.connect(self._on_pixels_changed)
        self.status.say(f"Working on '{source.name}'.")

    def _outputs(self, source: Source) -> dict[Any, Output]:
        """This method's outputs for an image, by the rest of their role."""
        outputs: dict[Any, Output] = outputs_of(source.layer)
        return {
            role[1:]: output
            for role, output in outputs.items()
            if isinstance(role, tuple) and role[0] == self.method
        }

    def _on_filled(self) -> None:
        self.whole_button.visible = False

    def _depends_on(self, source: Source) -> object:
        """What, if it changes, makes the result out of date."""
        return source.layers, source.axes, source.channels, source.level

    def _forget(self, *, is_out_of_date: bool) -> None:
        """Drop the last run, whose image has changed or is no longer the chosen one."""
        self._cancel_run()
        source, self._source = self._source, None
        if source and is_out_of_date:
            for output in self._outputs(source).values():
                output.outdate()
            self.status.say(f"The image or its settings have changed. Click {self.action} again.")
        else:
            self._advise()

    def _on_source_changed(self, is_another_image: bool) -> None:
        before, now = self._source, self.picker.source
        if not (before and now and self._depends_on(before) == self._depends_on(now)):
            self._forget(is_out_of_date=not is_another_image)

    def _on_pixels_changed(self, event: Any) -> None:
        if self._source and event.source in self._source.layers:
            self._forget(is_out_of_date=True)

    def _advise(self) -> None:
        if self.picker.source:
            self.status.say(self.advice)
        elif self.picker.layer.value is None:
            self.status.say("Open an image: File > Open File(s), or File > Open Sample.")
