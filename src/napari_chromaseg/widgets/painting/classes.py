"""The names and colours of classes. Strokes layers carry them, so they outlive a widget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from napari.layers import Labels

from ..layers.colours import class_colormap, colour_in, default_colour, shown_colour

NAMES_KEY = "class_names"  # in a layer's metadata


@dataclass(frozen=True)
class Classes:
    """`names` has the classes that were defined. Others may be painted all the same."""

    names: dict[int, str] = field(default_factory=lambda: {1: "Background", 2: "Object"})
    colours: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, layer: Labels, painted: Iterable[int] = ()) -> "Classes":
        names = dict(layer.metadata.get(NAMES_KEY, {}))
        return cls(names, {i: colour_in(layer, i) for i in {1, 2, *names, *painted}})

    def name(self, class_id: int) -> str:
        return self.names.get(class_id, f"Class {class_id}")

    def colour(self, class_id: int) -> str:
        return self.colours.get(class_id, default_colour(class_id))

    def only(self, ids: Iterable[int]) -> "Classes":
        """Just these classes, each with a name and a colour."""
        ids = sorted(ids)
        return Classes({i: self.name(i) for i in ids}, {i: self.colour(i) for i in ids})

    def agree_with(self, layer: Labels) -> bool:
        """False if the layer uses one of these numbers for something else."""
        theirs = layer.metadata.get(NAMES_KEY, {})
        return all(theirs.get(i, name) == name for i, name in self.names.items())

    def write_to(self, layer: Labels) -> None:
        layer.metadata[NAMES_KEY] = dict(self.names)
        if any(shown_colour(layer, i) != colour for i, colour in self.colours.items()):
            layer.colormap = class_colormap(self.colours)
