"""Taking up Labels layers that we did not make, as an image's strokes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from napari.layers import Labels

from ...learning.label_kinds import STROKES, as_strokes, label_kind
from ...learning.strokes import Strokes
from ...project.classes import Classes
from ...project.image import ProjectImage
from ...project.project import Project
from ..layers.arrays import strokes_in
from ..layers.channels import is_input_image, stem
from ..layers.colours import NAMES_KEY, classes_in
from ..layers.notes import notes_on
from ..layers.source import Source, source_of
from ..workspace import Workspace
from ..workspace.strokes_layers import fits, may_hold_strokes

_STROKES_NAME = re.compile(r"(?i)(.*?)[ _-]*(strokes|scribbles|(labels|annotations?))")


def namesakes(workspace: Workspace) -> Iterator[tuple[Source, Labels]]:
    """New layers such as 'leaf strokes' or 'Labels', with the nearest image below that fits.

    Strokes whose image has gone pass only to its split channels, never to a namesake.
    """
    viewer, strokes = workspace.viewer, workspace.strokes
    for labels in list(filter(may_hold_strokes, viewer.layers)):
        owner = strokes.image_id_of(labels)
        is_orphan = owner is not None and not workspace.bindings.layers_of(owner)
        named = _STROKES_NAME.fullmatch(stem(labels))
        if not named or (notes_on(labels).was_considered and not is_orphan):
            continue
        position, layers = viewer.layers.index(labels), list(viewer.layers)
        for layer in filter(is_input_image, layers[:position][::-1] + layers[position:]):
            if named[1] not in (stem(layer), layer.name) and (named[1] or is_orphan):
                continue
            source = source_of(viewer, layer)
            image = workspace.find(source)
            if (image and strokes.layer_of(image.id) is not None) or not fits(source, labels):
                continue
            if owner is None:
                yield source, labels
                break
            if _is_split_from(source, workspace.project.image(owner)) and not (
                image and image.is_painted
            ):
                workspace.bindings.bind(owner, source.layers)
                break


def kind_of(source: Source, labels: Labels) -> str | None:
    """Strokes, a mask or numbered objects, as in `label_kind`. None if the user has to say."""
    named = _STROKES_NAME.fullmatch(stem(labels))
    if named and not named[3]:
        return STROKES
    return label_kind([source.image()], [_strokes(source, labels)])


def adopt(workspace: Workspace, source: Source, labels: Labels, kind: str = STROKES) -> None:
    """Make a layer the image's strokes. A mask is left as it is, and a copy gets a background."""
    project = workspace.project
    was_saved, image = project.is_saved, workspace.image_for(source)
    if kind != STROKES:
        (complete,), names = as_strokes([source.image()], [_strokes(source, labels)], kind)
        workspace.strokes.release(image.id)
        _join(project, image, Classes(names), is_named=False)
        project.update(image.id, strokes=complete)
        labels.visible = False
        workspace.strokes.show(image.id, source).opacity = labels.opacity
        return
    painted, is_named = _strokes(source, labels).counts(), NAMES_KEY in labels.metadata
    if painted or is_named:
        _join(project, image, classes_in(labels, painted), is_named)
    workspace.strokes.pair(image.id, source, labels)
    if was_saved and labels.source.sample:  # nobody's work
        project.mark_saved(project.revision)


def _join(project: Project, image: ProjectImage, own: Classes, is_named: bool) -> None:
    """Give an image the project's classes, or the project the image's, or keep the two apart."""
    painted = [i for i in project.images if i.strokes is not None and i.classes is None]
    if not painted:
        project.switch_classes(own, [image.id])
    elif is_named and not project.classes.agree_with(own):
        project.update(image.id, classes=own, is_learnt_from=True)
    else:
        names = dict(sorted((own.names | project.classes.names).items()))
        project.set_classes(replace(project.classes, names=names))


def _is_split_from(source: Source, image: ProjectImage | None) -> bool:
    """Not the channels that are left when the user deletes one."""
    return len(source.layers) > 1 and image is not None and len(image.fingerprints) == 1


def _strokes(source: Source, labels: Labels) -> Strokes:
    return replace(strokes_in(labels.data), shape=source.label_shape)
