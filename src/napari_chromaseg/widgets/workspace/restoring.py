"""A project's images on their way back into the viewer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from napari import Viewer
from napari.layers import Layer
from qtpy.QtWidgets import QApplication, QFileDialog

from ...errors import InputError
from ...images.axes import CHANNEL
from ...project.fingerprints import Fingerprint
from ...project.image import ProjectImage
from ...project.project import Project
from ...project.review import Review
from ...storage.faults import reading
from ..layers.bindings import bindings_of, shows
from ..layers.channels import is_input_image
from ..layers.notes import notes_on
from ..layers.opening import layers_for_file
from ..layers.origins import Origin
from ..layers.records import OriginReader, Record, fingerprint_of, layer_for, resembles
from .pixel_sizes import give_size


def has_no_file(image: ProjectImage) -> bool:
    records = image.view.get("layers", [])
    return any(record["file"] is None and not record["origin"]["sample"] for record in records)


class Restorer:
    """Opens images from their files. With `asks`, the user may say where a missing one is."""

    def __init__(self, viewer: Viewer, project: Project, asks: bool = False) -> None:
        self._viewer, self._project, self._asks = viewer, project, asks
        files = [project.path, *(path for image in project.images for path in image.paths)]
        # In which to look for a file that is not where it was.
        self._folders = [*dict.fromkeys(file.parent for file in files if file), Path.cwd()]
        self._reader = OriginReader()
        self.problems: list[str] = []  # why images could not be shown
        self.changed: list[str] = []  # images whose pixels differ from those that were painted on

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        file = self._project.path or Path()
        try:
            with reading(file if file.exists() else Path()):
                yield
        except InputError as error:
            self.problems.append(str(error).removeprefix(f"{file}: ").removeprefix(".: "))

    def restore(self, image: ProjectImage) -> None:
        layers = self._shown(image) or self._opened(image)
        axes = image.axes
        if axes and len(layers) > 1:
            axes = "C" + "".join(axis for axis in axes if axis not in CHANNEL)
        self._project.update(image.id, axes=axes, chosen=image.chosen | {"level"})
        bindings_of(self._viewer).bind(image.id, layers)
        for layer in layers:
            notes_on(layer).is_grouped_by_hand = True
            if layer not in self._viewer.layers:
                self._viewer.add_layer(layer)

    def _shown(self, image: ProjectImage) -> tuple[Layer, ...]:
        """Its layers, if they are in the viewer but are not taken for one image there."""
        taken = [layer for group in bindings_of(self._viewer).groups for layer in group]
        free = [c for c in self._viewer.layers if is_input_image(c) and c not in taken]
        records = image.view.get("layers", [])
        found = [next((c for c in free if resembles(c, record)), None) for record in records]
        layers = tuple(dict.fromkeys(layer for layer in found if layer is not None))
        return layers if layers and shows(layers, image) else ()

    def _opened(self, image: ProjectImage) -> tuple[Layer, ...]:
        if "layers" not in image.view:  # it was added by a script or a folder run
            paths = tuple(
                self._path(image, path, lambda _: False) for path in image.paths or [None]
            )
            ref = replace(image, paths=paths).ref
            assert ref is not None
            new, size = tuple(layers_for_file(ref)), self._project.typed_size
            if size and not image.typed_size and self._project.get(Review).shares_pixel_size:
                for layer in new:
                    give_size(layer, size)
            return new
        located: dict[int | None, Path] = {}
        layers = []
        for record, known in zip_longest(image.view["layers"], image.fingerprints):
            file, path = record["file"], None
            if not record["origin"]["sample"]:
                if file not in located:
                    stored = None if file is None else image.paths[file]
                    located[file] = self._path(image, stored, partial(self._holds, record, known))
                path = located[file]
            layer, is_same = self._layer(record, known, path)
            if not is_same:
                self._note_change(image)
            layers.append(layer)
        return tuple(layers)

    def _layer(
        self, record: Record, known: Fingerprint | None, path: Path | None
    ) -> tuple[Layer, bool]:
        """The layer, and whether it has the pixels that were painted on."""
        stated = record["origin"]
        channel = stated["channel"] and tuple(stated["channel"])
        origin = Origin(**stated | {"channel": channel, "path": path and str(path)})
        pixels, is_same = self._reader.find(record, origin)
        layer = layer_for(record, pixels)
        if is_same and known and known.value:
            is_same = fingerprint_of(layer).value in (None, known.value)
        return layer, is_same

    def _holds(self, record: Record, known: Fingerprint | None, path: Path) -> bool:
        try:
            return self._layer(record, known, path)[1]
        except InputError:
            return False

    def _note_change(self, image: ProjectImage) -> None:
        if image.name not in self.changed:
            self.changed.append(image.name)

    def _path(self, image: ProjectImage, path: Path | None, holds: Callable[[Path], bool]) -> Path:
        """Another file of the same name is taken only if it `holds` the very same pixels."""
        if path and path.exists():
            return path
        places = [folder / path.name for folder in self._folders] if path else []
        found = next((place for place in places if place.exists() and holds(place)), None)
        found = found or self._ask(path.name if path else image.name)
        if found is None:
            raise InputError(f"'{image.name}' was not found.")
        self._folders.insert(0, found.parent)
        return found

    def _ask(self, name: str) -> Path | None:
        if not self._asks:
            return None
        title = f"Where is {name}? (Cancel to go on without it)"
        window = QApplication.activeWindow()
        chosen = QFileDialog.getOpenFileName(window, title, str(self._folders[0]))[0]
        if not chosen:
            return None
        path = Path(chosen)
        return next((part for part in path.parents if part.name == name), path)  # in a Zarr folder
