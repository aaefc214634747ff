"""What we note about a layer or a viewer. It is attached to it, and so lives exactly as long.

None of it is the user's work, which belongs to the project.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import ref

from napari.layers import Layer

if TYPE_CHECKING:
    from .hand_edits import HandEdits
    from .origins import Origin
    from .outputs import Output
    from .placement import Placement

Value = TypeVar("Value")


@dataclass(eq=False)
class LayerNotes:
    outputs: dict[Hashable, "Output"] = field(default_factory=dict)  # its results, by role
    made_from: ref[Layer] | None = None  # if it is a result itself
    origin: "Origin | None" = None  # where napari has forgotten it
    caveat: str | None = None
    hand_edits: "HandEdits | None" = None
    colours: object = None  # those that we last gave it
    unsized: "Placement | None" = None  # where it lay before it was given a pixel size
    has_typed_size: bool = False  # as opposed to one that it took from another layer
    follows_image: bool = False  # strokes that we made move with their image
    is_hidden_by_us: bool = False
    is_grouped_by_hand: bool = False  # the user said which layers are its fellow channels
    was_considered: bool = False  # as strokes, so it is not taken up again for its name
    derived: dict[str, tuple[Any, ...]] = field(default_factory=dict)


def attached(owner: object, name: str, make: Callable[[], Value]) -> Value:
    """The one value of this `name` for `owner`."""
    values = vars(getattr(owner, "__wrapped__", owner))  # napari passes proxies
    key = f"_chromaseg_{name}"
    if key not in values:
        values[key] = make()
    return values[key]


def notes_on(layer: Layer) -> LayerNotes:
    return attached(layer, "notes", LayerNotes)


def remembered(
    layers: Sequence[Layer], name: str, derive: Callable[[], Value], key: object = None
) -> Value:
    """`derive()`, computed again only when the layers get other arrays, or `key` changes."""
    derived, arrays = notes_on(layers[0]).derived, [layer.data for layer in layers]
    state = (key, list(map(id, arrays)))
    if name not in derived or derived[name][0] != state:
        derived[name] = state, derive(), arrays  # held, so that their ids stay theirs
    return derived[name][1]
