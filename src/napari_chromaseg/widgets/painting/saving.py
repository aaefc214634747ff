"""Saving and opening: one file holds the model, the classes, the strokes and the images' paths."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from ...errors import InputError
from ...io.training import check_model_path
from ...learning.classifier import PixelClassifier
from ...project.saving import Project, ProjectImage, load_project, save_project
from ...storage.faults import reading
from ..base import BaseWidget
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from ..layers.origins import origin_of
from .class_panel import ClassPanel
from .classes import Classes
from .loop import Loop
from .project_images import Restorer, freeze, has_no_file, is_learnt_from
from .strokes_layers import Painted, painted_images
from .strokes_panel import StrokesPanel
from .trainer import Trained

_SUFFIX = ".chromaseg"
_FILTER = f"Chromaseg projects and models (*{_SUFFIX})"


class Saving:
    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        strokes: StrokesPanel,
        classes: ClassPanel,
        loop: Loop,
    ) -> None:
        self._host, self._picker = host, picker
        self._strokes, self._classes, self._loop = strokes, classes, loop
        self._runner = host.status.follow(JobRunner())
        self._path: Path | None = None
        self._absent: list[ProjectImage] = []  # not found on opening; saving must not drop them

    def ask_where(self, what: str) -> Path | None:
        """`what` is "project" or "model"."""
        is_known = self._path is not None and what == "project"
        proposal = self._path if is_known else self._folder() / f"{what}{_SUFFIX}"
        dialog = (self._host.native, f"Save the {what}", str(proposal), _FILTER)
        name = QFileDialog.getSaveFileName(*dialog)[0]
        if not name or name.lower().endswith(_SUFFIX):
            return Path(name) if name else None
        if Path(name + _SUFFIX).exists():  # the dialog asked about another name
            raise InputError(f"{name}{_SUFFIX} exists. To replace it, choose it by its full name.")
        return Path(name + _SUFFIX)

    def ask_which(self) -> Path | None:
        dialog = (self._host.native, "Open a project or model", str(self._folder()), _FILTER)
        name = QFileDialog.getOpenFileName(*dialog)[0]
        return Path(name) if name else None

    def save_project(self, path: Path) -> None:
        draft, trainer, absent = self._loop.draft(), self._loop.trainer, list(self._absent)
        if not (self._strokes.painted or trainer.model):
            raise InputError("There is nothing to save yet. Click Start painting.")
        pool, classes = self._strokes.pool, self._classes.classes
        images = [freeze(p, p in pool, path.parent) for p in self._strokes.painted]

        def work() -> Project:
            lesson = draft.read()
            listed = classes.only({*classes.names, *lesson.counts()})
            entries = [image() for image in images] + absent
            project = Project(
                trainer.model, entries, listed.names, listed.colours, asdict(draft.settings)
            )
            if not trainer.knows(lesson):
                save_project(path, project)  # the strokes are safe, however training goes
                with suppress(InputError):
                    project.model = trainer.model_for(lesson, classes)
            save_project(path, project)
            return project

        def done(project: Project) -> None:
            self._path = path
            text = f"Saved {path.name}" + ("." if project.model else ", as yet with no model.")
            if unfiled := [f"'{image.name}'" for image in project.images if has_no_file(image)]:
                text += f" No file is known for {', '.join(unfiled)}: keep a copy of that image."
            self._loop.remark(text, is_problem=bool(unfiled))

        self._runner.start(work, done)

    def save_model(self, path: Path) -> None:
        check_model_path(path)
        model = self._loop.current_model()
        self._runner.start(
            lambda: model().save(path), lambda _: self._loop.remark(f"Saved {path.name}.")
        )

    def read(self, path: Path, done: Callable[[Project], object]) -> None:
        def work() -> Project:
            project = load_project(path)
            if not isinstance(project.model, PixelClassifier | None):
                raise InputError(
                    f"{path.name} holds a colour palette, not a model trained on strokes. "
                    "Apply it with the chromaseg segment command."
                )
            return project

        self._runner.start(work, done)

    def show(self, project: Project, path: Path) -> None:
        """Add a project's images and strokes to the viewer. Strokes that are there stay."""
        viewer, loop = self._host.viewer, self._loop
        classes = Classes(project.class_names, project.class_colours)
        restorer = Restorer(viewer, path.parent, self._locate)
        last: Painted | None = None
        problems, self._absent = [], []
        with loop.paused():
            for _, layer in painted_images(viewer):
                self._strokes.learn_from(layer, False)
            for image in project.images:
                try:
                    with reading(path):
                        painted = restorer.restore(image, classes)
                    self._strokes.learn_from(painted.layer, is_learnt_from(image))
                    if is_learnt_from(image) or last is None:
                        last = painted
                except InputError as error:
                    self._absent.append(image)
                    problems.append(str(error).removeprefix(f"{path}: "))
            if last:
                self._picker.layer.value = last.source.layer
                viewer.layers.selection.active = last.layer
                self._strokes.bring_forward()
            self._classes.classes = classes
            self._picker.refresh()
            if (model := project.model) and not project.images:
                used, count = model.signature.channels, model.signature.channel_count
                self._strokes.refresh(classes)
                self._strokes.share_channels(None if used == tuple(range(count)) else used, count)
            lesson = loop.draft().read()
            loop.trainer.trained = (
                Trained(model, lesson, is_opened=True)
                if isinstance(model, PixelClassifier)
                else None
            )
        self._path = path if project.images else None
        if problems:
            problems.append("Those strokes stay in the project, but cannot train the model.")
        problems += [f"'{name}' has changed since it was painted on." for name in restorer.changed]
        loop.remark(" ".join([_opened(project, path), *problems]), is_problem=bool(problems))

    def _locate(self, name: str, folder: Path) -> Path | None:
        title = f"Where is {name}? (Cancel to go on without it)"
        chosen = QFileDialog.getOpenFileName(self._host.native, title, str(folder))[0]
        if not chosen:
            return None
        path = Path(chosen)
        return next((part for part in path.parents if part.name == name), path)  # in a Zarr folder

    def _folder(self) -> Path:
        origin = self._picker.source and origin_of(self._picker.source.layer)
        known = self._path or (origin and origin.path)
        return Path(known).parent if known else Path.cwd()


def _opened(project: Project, path: Path) -> str:
    if project.images:
        return f"Opened {path.name}. Click a class to go on painting."
    return f"Opened the model {path.name}. It segments the chosen image; painting trains a new one."
