"""The choice of layers to score. Each choice is guessed until the user makes it."""

from collections.abc import Callable
from itertools import compress

from magicgui.widgets import Container
from napari import Viewer
from napari.layers import Layer

from ...errors import InputError
from ..controls import LayerChoice, TickList, column, labelled, shortened
from ..layers.channels import is_input_image, stem
from ..layers.placement import check_aligned, shape_of
from ..layers.source import Source, source_of
from .masks import is_given, is_labels, is_mask, looks_like_mask, seems_reference, seems_strokes


class Inputs(Container):
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.reference = LayerChoice(
            viewer,
            is_mask,
            nothing="Choose…",
            tooltip="The mask that you trust: a Labels layer, or a mask that opened as an image",
        )
        self.predictions = TickList()
        self._offered: list[Layer] = []
        self.predictions.setToolTip("The masks to score. Tick several to rank them.")
        self.image = LayerChoice(
            viewer,
            is_input_image,
            nothing="None",
            tooltip="For Compare methods and mean intensity. Its pixel size also applies to masks.",
        )
        self.strokes = LayerChoice(
            viewer,
            is_given,
            nothing="None",
            tooltip="Painted training pixels. They train Compare methods, and are never scored.",
        )
        form = column(
            labelled("Reference", self.reference),
            labelled("Predictions", self.predictions),
            labelled("Image", self.image),
            labelled("Strokes", self.strokes),
        )
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self._chosen: set[object] = set()
        self._is_guessing = False
        for choice in (self.reference, self.image, self.strokes):
            choice.changed.connect(lambda _, choice=choice: self._on_choice(choice))
        self.predictions.ticked.connect(lambda: self._chosen.add(self.predictions))
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            event.connect(self._guess, position="last")
        self._guess()

    @property
    def ticked(self) -> list[Layer]:
        return list(compress(self._offered, self.predictions.ticks))

    def tick(self, layers: list[Layer]) -> None:
        self._chosen.add(self.predictions)
        self._offer(layers)

    def checked_reference(self) -> Layer:
        if self.reference.value is None:
            raise InputError("Choose the reference: the mask that you trust. Open it if need be.")
        return self.reference.value

    def checked_strokes(self) -> Layer | None:
        if self.strokes.value is self.reference.value:
            raise InputError(
                "Strokes are left out of the score, so they cannot be the reference too. "
                "Set Strokes to None."
            )
        if self.strokes.value is not None:
            check_aligned(self.strokes.value, self.reference.value)
        return self.strokes.value

    def source(self) -> Source | None:
        return None if self.image.value is None else source_of(self._viewer, self.image.value)

    def _may_be_prediction(self, layer: Layer) -> bool:
        taken = (self.reference.value, self.image.value, self.strokes.value)
        return is_mask(layer) and layer not in taken

    def _on_choice(self, choice: LayerChoice) -> None:
        # A list also changes when its layer is deleted, which is no choice of the user's.
        if not self._is_guessing:
            if choice.value is not None or self._shown.get(choice) in self._viewer.layers:
                self._chosen.add(choice)
            else:
                self._chosen.discard(choice)
            self._guess()

    def _offer(self, ticked: list[Layer]) -> None:
        layers = filter(self._may_be_prediction, reversed(self._viewer.layers))
        self._offered = sorted(layers, key=lambda layer: not is_labels(layer))
        self.predictions.offer([(shortened(c.name), c in ticked) for c in self._offered])

    def _guess(self, _event: object = None) -> None:
        layers = list(reversed(self._viewer.layers))

        def fits(layer: Layer) -> bool:
            reference = self.reference.value
            return layer is not reference and (
                reference is None or shape_of(layer)[-2:] == shape_of(reference)[-2:]
            )

        def guess(choice: LayerChoice, *likely: Callable[[Layer], bool]) -> None:
            choice.refresh()
            if choice not in self._chosen:
                found = (c for test in likely for c in choice.choices if c is not None and test(c))
                choice.value = next(found, None)

        self._is_guessing = True
        given = [layer for layer in layers if is_given(layer) and looks_like_mask(layer)]
        likeliest = sorted(given, key=lambda layer: bool(layer.source.path))[-1:]
        guess(self.reference, seems_reference, likeliest.__contains__)
        ticked = self.ticked if self.predictions in self._chosen else []
        masks = [layer for layer in layers if looks_like_mask(layer) or layer in ticked]
        pictures = [c for c in layers if fits(c) and c not in masks and not seems_strokes(c)]
        guess(
            self.image,
            lambda layer: layer in pictures and _is_named_in(layer, self.reference.value),
            pictures.__contains__,
        )
        strokes = [layer for layer in layers if fits(layer) and seems_strokes(layer)]
        guess(
            self.strokes,
            lambda layer: layer in strokes and _is_named_in(self.image.value, layer),
            lambda layer: layer in strokes and not any(_is_named_in(p, layer) for p in pictures),
        )
        self._is_guessing = False
        self._shown = {
            choice: choice.value for choice in (self.reference, self.image, self.strokes)
        }
        offered = [layer for layer in layers if self._may_be_prediction(layer)]
        if not any(layer in offered for layer in ticked):
            self._chosen.discard(self.predictions)
            ticked = sorted(filter(looks_like_mask, offered), key=lambda c: not fits(c))[:1]
        self._offer(ticked)


def _is_named_in(image: Layer | None, other: Layer | None) -> bool:
    return image is not None and other is not None and stem(image) in other.name
