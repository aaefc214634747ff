"""The choice of layers to score. Each choice is guessed until the user makes it."""

from collections.abc import Sequence
from itertools import compress

from magicgui.widgets import Container, PushButton
from napari import Viewer
from napari.layers import Layer, Shapes

from ...errors import InputError
from ..controls import LayerChoice, TickList, column, labelled, shortened
from ..layers.channels import is_input_image
from ..layers.masks import (
    is_given,
    is_labels,
    is_mask,
    looks_like_mask,
    made_from,
    may_be_reference,
    picture_of,
    seems_reference,
    seems_strokes,
)
from ..layers.placement import shape_of
from ..layers.source import Source, channel_layers, source_of


class Inputs(Container):
    def __init__(self, viewer: Viewer, open_button: PushButton) -> None:
        self._viewer = viewer
        self.reference = LayerChoice(
            viewer,
            may_be_reference,
            nothing="Choose…",
            tooltip="What you trust: a Labels or Shapes layer, or a mask that opened as an image",
        )
        self.predictions = TickList()
        self._offered: list[Layer] = []
        self.predictions.setToolTip("The masks to score. Tick several to rank them.")
        self.image = LayerChoice(
            viewer,
            is_input_image,
            nothing="None",
            tooltip="The image that the masks belong to. Its pixel size also applies to them.",
        )
        self.strokes = LayerChoice(
            viewer,
            is_given,
            nothing="None",
            tooltip="Painted training pixels. They train Compare methods, and are never scored.",
        )
        form = column(
            labelled("Reference", self.reference, open_button),
            labelled("Predictions", self.predictions),
            labelled("Image", self.image),
            labelled("Strokes", self.strokes),
        )
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self._chosen: set[object] = set()
        self._is_guessing = False
        self._shown: dict[LayerChoice, Layer | None] = {}
        self._pictures: list[Layer] = []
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
        return self.strokes.value

    def check_origin(self, mask: Layer) -> None:
        """Refuse a mask that was made from another image than the chosen one."""
        origin = made_from(mask)
        if (
            origin is not None
            and is_input_image(origin)
            and not looks_like_mask(origin)
            and self._is_foreign(mask)
        ):
            raise InputError(
                f"'{mask.name}' was made from '{origin.name}', not from "
                f"'{self.image.value.name}'. Choose the image and the masks that belong together."
            )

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
            # The latest choice says which image is meant. Earlier ones for another image lapse.
            others = (self.reference, self.strokes) if choice is self.image else ()
            self._chosen -= {other for other in others if self._is_foreign(other.value)}
            if choice is self.reference and self._is_foreign(choice.value):
                self._chosen.discard(self.image)
            self._guess()

    def _offer(self, ticked: list[Layer]) -> None:
        layers = filter(self._may_be_prediction, reversed(self._viewer.layers))
        self._offered = sorted(layers, key=lambda layer: not is_labels(layer))
        self.predictions.offer([(shortened(c.name), c in ticked) for c in self._offered])

    def _is_foreign(self, layer: Layer | None) -> bool:
        """Whether a layer belongs to another image than the chosen one."""
        image, own = self.image.value, picture_of(layer, self._pictures)
        if image is None or own is None or looks_like_mask(own) or image not in self._viewer.layers:
            return False
        return own not in channel_layers(self._viewer, image)

    def _is_own(self, layer: Layer) -> bool:
        return picture_of(layer, self._pictures) is not None and not self._is_foreign(layer)

    def _fits(self, layer: Layer) -> bool:
        reference = self.reference.value
        is_free = reference is None or isinstance(reference, Shapes)
        return layer is not reference and (
            is_free or shape_of(layer)[-2:] == shape_of(reference)[-2:]
        )

    def _guess(self, _event: object = None) -> None:
        if self._is_guessing:  # a new choice outdates the overlay, which renames a layer
            return
        layers = [layer for layer in reversed(self._viewer.layers) if may_be_reference(layer)]
        rasters = list(filter(is_mask, layers))
        ticked = self.ticked if self.predictions in self._chosen else []
        masks = [layer for layer in rasters if looks_like_mask(layer) or layer in ticked]
        self._pictures = [
            c for c in rasters if is_input_image(c) and c not in masks and not seems_strokes(c)
        ]
        self._is_guessing = True
        for choice in (self.reference, self.image, self.strokes):
            choice.refresh()
        self._guess_reference(layers)
        pictures = list(filter(self._fits, self._pictures))
        owners = (picture_of(mask, pictures) for mask in (self.reference.value, *masks))
        self._propose(self.image, [owner for owner in owners if owner in pictures] + pictures)
        strokes = [c for c in rasters if self._fits(c) and seems_strokes(c)]
        self._propose(self.strokes, self._own_first(strokes))
        self._is_guessing = False

        if self.image.value is not self._shown.get(self.image):
            ticked = [layer for layer in ticked if not self._is_foreign(layer)]
        self._shown = {c: c.value for c in (self.reference, self.image, self.strokes)}
        offered = list(filter(self._may_be_prediction, masks))
        if not any(map(self._may_be_prediction, set(ticked) & set(layers))):
            self._chosen.discard(self.predictions)
            ticked = sorted(self._own_first(offered), key=lambda c: not self._fits(c))[:1]
        self._offer(ticked)

    def _guess_reference(self, layers: list[Layer]) -> None:
        given = [layer for layer in layers if is_given(layer) and looks_like_mask(layer)]
        opened = [layer for layer in given if layer.source.path]
        # The latest image is meant, and the earliest of its masks is likeliest the reference.
        owners = [picture_of(layer, self._pictures) for layer in opened or given]
        latest = [c for c, owner in zip(opened or given, owners, strict=True) if owner is owners[0]]
        likely = [*filter(seems_reference, layers), *latest[::-1], *given[::-1]]
        self._propose(
            self.reference, self._own_first(likely) if self.image in self._chosen else likely
        )

    def _own_first(self, layers: list[Layer]) -> list[Layer]:
        """Without the layers of other images."""
        return sorted(
            (c for c in layers if not self._is_foreign(c)), key=lambda c: not self._is_own(c)
        )

    def _propose(self, choice: LayerChoice, likely: Sequence[Layer | None]) -> None:
        if choice not in self._chosen:
            choice.value = next((layer for layer in likely if layer in choice.choices), None)
