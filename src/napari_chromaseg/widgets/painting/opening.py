"""Opening a project, a model or recovered work, in the dock of its method."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ...errors import InputError
from ...learning.classifier import PixelClassifier
from ...project.files import load_project
from ...project.project import Project
from ...project.recovery import LeftWork
from ...project.review import Review
from ..base import BaseWidget

if TYPE_CHECKING:
    from .widget import PaintingWidget


def open_project(host: BaseWidget, path: Path | None = None) -> None:
    """Open the file at `path`, or ask which."""
    if not (chosen := path or host.workspace.keeper.ask_which()):
        return

    def show(widget: "PaintingWidget", project: Project) -> None:
        if project.path is None:
            _show_model(widget, project, chosen.name)
        else:
            _show_project(widget, project, f"Opened {chosen.name}.")

    _open(host, lambda: _checked(load_project(chosen), chosen), show)


def restore(host: BaseWidget, work: LeftWork) -> None:
    _open(
        host, work.load, lambda widget, project: _show_project(widget, project, "Restored.", work)
    )


def _open(
    host: BaseWidget, read: Callable[[], Project], show: Callable[["PaintingWidget", Project], None]
) -> None:
    from .handover import painting_dock
    from .widget import PaintingWidget

    def done(project: Project) -> None:
        method = project.settings.method
        is_own = isinstance(host, PaintingWidget) and host.method == method
        widget = cast(PaintingWidget, host) if is_own else painting_dock(host.viewer, method)
        if isinstance(host, PaintingWidget) and not is_own:
            host.live.value = False  # or both would answer each stroke
        with widget.loop.paused():
            widget.show_settings(project.settings)
            show(widget, project)

    host.workspace.keeper.run(read, done, host.status.warn)


def _checked(project: Project, path: Path) -> Project:
    if not isinstance(project.model, PixelClassifier | None):
        raise InputError(
            f"{path.name} holds a colour palette, not a model trained on strokes. "
            "Apply it with the chromaseg segment command."
        )
    return project


def _show_project(
    widget: "PaintingWidget", project: Project, text: str, recovered: LeftWork | None = None
) -> None:
    workspace, own = widget.workspace, widget.project
    workspace.read_layers()
    is_work_left = own.has_unsaved_work
    if recovered:
        workspace.keeper.recovery.take_over(recovered)
    else:
        workspace.keeper.recovery.leave()
    restorer = workspace.open(project, is_saved=recovered is None)
    shown = [image for image in own.images if workspace.source_for(image.id)]
    if last := max(reversed(shown), key=lambda image: image.teaches, default=None):
        widget.go_to(workspace.show(last.id))
    if project.is_model_current:  # showing its images has not changed what it learnt from
        own.set_model(project.model)
    widget.loop.take_model()
    widget.recovery_offer.refresh()
    notes = [*restorer.problems]
    if notes:
        notes.append("Those strokes stay in the project, but cannot train the model.")
    notes += [f"'{name}' has changed since it was painted on." for name in restorer.changed]
    is_problem = bool(notes)
    if is_work_left:
        notes.append("Your earlier work can be restored below.")
    elif own.get(Review).images:
        notes.append("Click a class to go on painting, or Next: Folder for your review and check.")
    else:
        notes.append("Click a class to go on painting.")
    widget.loop.remark(" ".join([text, *notes]), is_problem)


def _show_model(widget: "PaintingWidget", opened: Project, name: str) -> None:
    """The project's strokes stay, but no longer train."""
    project, model = widget.project, opened.model
    assert model is not None
    for image in project.images:
        if image.strokes is not None:
            project.update(image.id, is_learnt_from=False)
    project.switch_classes(opened.classes, [])
    widget.picker.refresh()
    used, count = model.signature.channels, model.signature.channel_count
    widget.strokes.share_channels(None if used == tuple(range(count)) else used, count)
    project.set_settings(opened.settings)
    project.set_model(model)
    widget.loop.take_model()
    widget.loop.remark(
        f"Opened the model {name}. It segments the chosen image; painting trains a new one."
    )
