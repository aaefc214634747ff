"""Painted images on their way into a project, and back into the viewer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Labels, Layer

from ...errors import InputError
from ...images.axes import CHANNEL
from ...learning.strokes import Strokes
from ...project.saving import ProjectImage
from ..layers.arrays import no_strokes, strokes_in
from ..layers.channels import is_input_image
from ..layers.opening import layers_for_file
from ..layers.origins import Origin, origin_of
from ..layers.records import Reader, Record, layer_for, record_of, recover_origins, shows
from ..layers.source import choose, source_of
from .classes import Classes
from .strokes_layers import Painted, add_strokes_layer, fits, strokes_of

Locate = Callable[[str, Path], Path | None]  # asks the user, given a name and where to start


def freeze(painted: Painted, is_pooled: bool, folder: Path) -> Callable[[], ProjectImage]:
    """A function that reads the strokes and completes the entry, on any thread."""
    source, layer = painted
    source.check_fits(layer)
    recover_origins(source.layers, folder)
    origins = [origin_of(channel) or Origin() for channel in source.layers]
    paths = list(dict.fromkeys(origin.path for origin in origins if origin.path))
    records = [
        record_of(channel)
        | {
            "file": paths.index(origin.path) if origin.path else None,
            "origin": {"reader": origin.reader, "sample": origin.sample, "channel": origin.channel},
        }
        for channel, origin in zip(source.layers, origins, strict=True)
    ]
    classes = Classes.of(layer)
    view = {
        "layers": records,
        "channels": source.channels,
        "level": source.level,
        "learn": is_pooled,
        "names": list(classes.names.items()),
    }
    array, shape = layer.data, source.label_shape
    files, reading = list(map(Path, paths)), (source.axes, source.spacing, source.unit)
    entry = ProjectImage(source.name, files, no_strokes(shape), *reading, view)
    return lambda: replace(entry, strokes=replace(strokes_in(array), shape=shape))


def is_learnt_from(image: ProjectImage) -> bool:
    return bool(image.view.get("learn", True))


def has_no_file(image: ProjectImage) -> bool:
    records = image.view.get("layers", [])
    return any(record["file"] is None and not record["origin"]["sample"] for record in records)


class Restorer:
    """Brings back a project's images. One that is already in the viewer is not opened again."""

    def __init__(self, viewer: Viewer, folder: Path, locate: Locate) -> None:
        self._viewer, self._locate = viewer, locate
        self._folders = [folder]  # in which to look for a file that is not where it was
        self._reader = Reader()
        self._taken: list[Layer] = []
        self.changed: list[str] = []  # images whose pixels differ from those that were painted on

    def restore(self, image: ProjectImage, classes: Classes) -> Painted:
        view = image.view
        layers = self._layers(image)
        for layer in layers:
            if layer not in self._viewer.layers:
                self._viewer.add_layer(layer)
        axes = image.axes
        if axes and len(layers) > 1:
            axes = "C" + "".join(axis for axis in axes if axis not in CHANNEL)
        channels = view.get("channels")
        choose(
            layers,
            axes=axes,
            spacing=image.spacing,
            unit=image.unit,
            channels=channels and tuple(channels),
            level=view.get("level", 0),
        )
        source = source_of(self._viewer, layers[0])
        if source.label_shape != image.strokes.shape:
            raise InputError(f"The strokes {image.strokes.shape} do not fit '{image.name}'.")
        if not is_learnt_from(image):
            classes = Classes({int(i): str(name) for i, name in view["names"]})
        strokes = replace(image.strokes, shape=source.output_shape)
        own = strokes_of(self._viewer, source)
        if own is not None and fits(source, own) and _holds(own, strokes):
            classes.write_to(own)
            return Painted(source, own)
        if own is not None:
            own.visible = False
        return Painted(source, add_strokes_layer(self._viewer, source, classes, strokes))

    def _layers(self, image: ProjectImage) -> tuple[Layer, ...]:
        if "layers" in image.view:
            located: dict[int | None, Path] = {}
            return tuple(self._layer(record, image, located) for record in image.view["layers"])
        paths = [self._path(image.name, path) for path in image.paths]  # a script's project
        paths = paths or [self._path(image.name, None)]
        return tuple(layer for path in paths for layer in layers_for_file(path))

    def _layer(self, record: Record, image: ProjectImage, located: dict[Any, Path]) -> Layer:
        shown = [c for c in self._viewer.layers if is_input_image(c) and c not in self._taken]
        shown.sort(key=lambda layer: layer.name != record["look"]["name"])
        layer = next((layer for layer in shown if shows(layer, record)), None)
        if layer is None:
            stated, file = record["origin"], record["file"]
            origin = Origin(None, stated["reader"], stated["sample"])
            if not origin.sample and file not in located:
                located[file] = self._path(image.name, None if file is None else image.paths[file])
            channel = stated["channel"] and tuple(stated["channel"])
            path = None if origin.sample else str(located[file])
            pixels, is_same = self._reader.find(record, replace(origin, path=path, channel=channel))
            if not is_same and image.name not in self.changed:
                self.changed.append(image.name)
            layer = layer_for(record, pixels)
        self._taken.append(layer)
        return layer

    def _path(self, name: str, path: Path | None) -> Path:
        places = [] if path is None else [path, *(f / path.name for f in self._folders)]
        found = next(filter(Path.exists, places), None) or self._locate(
            path.name if path else name, self._folders[0]
        )
        if found is None:
            raise InputError(f"'{name}' was not found.")
        self._folders.insert(0, found.parent)
        return found


def _holds(layer: Labels, strokes: Strokes) -> bool:
    return strokes_in(layer.data) == strokes
