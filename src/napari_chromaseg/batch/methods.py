"""What a batch applies to each image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

from ..images.axes import Shape
from ..images.image import Image
from ..images.tiles import TiledResult
from ..io.tables import Row
from ..model import Model
from ..project.classes import Classes

if TYPE_CHECKING:
    from ..palettes.palette import PaletteModel

COLOUR_CLASSES = "class of each colour"  # in `Method.about`, if a palette was grouped into classes


class Method(NamedTuple):
    """`plan` is called from several threads at once, so it must change nothing."""

    settings: Sequence[Any]  # its kind, and then all that the results depend on
    plan: Callable[[Image], tuple[TiledResult, dict[int, str]]]  # with the classes to measure
    fits: Callable[[str, Shape], bool] | None = None
    model: Model | None = None  # if one fitted model serves all images
    classes: Classes | None = None  # if all images have the same
    about: Row | None = None  # the settings that a paper would state, by name

    @property
    def kind(self) -> str:
        return str(self.settings[0])


def foreground(names: Mapping[int, str]) -> dict[int, str]:
    """All classes but the one called Background or, failing that, the first."""
    background = Classes(dict(names)).background
    return {label: name for label, name in names.items() if label != background} or dict(names)


def model_method(model: Model, classes: Classes | None = None) -> Method:
    """A fitted model's own labels. The names and colours in `classes` replace the model's."""
    classes = classes or Classes({})
    colours = getattr(model, "class_colours", {}) | classes.colours
    classes = Classes(model.class_names | classes.names, colours).only(model.class_names)
    return Method(
        [model.kind, model.state()],
        lambda image: (model.plan(image), classes.names),
        model.signature.fits,
        model,
        classes,
        _about(model),
    )


def borders_method(**rule: Any) -> Method:
    """Borders from each image's own palette. The keywords are those of `rbf_borders`."""
    from ..palettes.borders import plan_borders

    return _rule_method("borders", plan_borders, rule)


def regions_method(**rule: Any) -> Method:
    """The closed regions between those borders."""
    from ..palettes.regions import plan_regions

    return _rule_method("closed regions", plan_regions, rule)


def _rule_method(kind: str, plan: Callable[..., TiledResult], rule: Row) -> Method:
    stated = {name: value for name, value in sorted(rule.items()) if value is not None}
    return Method([kind, stated], lambda image: (plan(image, **rule), {}), about=stated)


def classes_method(
    model: "PaletteModel",
    classes: Sequence[int],
    names: Mapping[int, str],
    colours: Mapping[int, str] | None = None,
) -> Method:
    """Masks from one palette, whose colours each belong to a class."""
    from ..palettes.grouping import plan_classes

    return Method(
        [model.kind, model.state(), classes],
        lambda image: (plan_classes(model, classes, image), dict(names)),
        model.signature.fits,
        model,
        Classes(dict(names), dict(colours or {})).only(names),
        _about(model) | {COLOUR_CLASSES: list(map(int, classes))},
    )


def _about(model: Model) -> Row:
    if settings := getattr(model, "settings", None):
        left_out = {"method"} if model.kind == "hybrid" else {"method", "clusters"}
        return {name: value for name, value in asdict(settings).items() if name not in left_out}
    state = model.state()
    names = ("activity_threshold", "as_published", "seed")
    return {"colours": len(model.class_names)} | {n: state[n] for n in names if n in state}
