"""What is done to each image: the method, with what the options and the project add to it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..images.image import Image
from ..images.signature import RunRatios
from ..images.tiles import TiledResult
from ..images.units import conversion
from ..io.info import FileInfo
from ..io.reading import checked_unit, describe, open_image
from ..io.references import ImageRef
from ..io.tables import Row
from ..project.image import PixelSize, ProjectImage
from ..project.project import Project
from ..project.review import Review, key_of
from ..project.set_aside import PaletteEdits
from .methods import COLOUR_CLASSES, Method, foreground
from .options import BatchOptions
from .records import Record, digest_of_values

if TYPE_CHECKING:
    from ..learning.strokes import Strokes
    from ..measurement.objects.recipe import ObjectRecipe

# Where a pixel size came from.
FROM_FILE, STATED, FROM_PROJECT, REMEMBERED = "file", "stated", "project", "earlier run"

_MODEL_ID_LENGTH = 10
_NOT_AN_IMAGE = ProjectImage("")


def model_id(method: Method) -> str:
    """A short digest that tells one model, with its settings, from any other."""
    return "m" + digest_of_values(method.settings)[:_MODEL_ID_LENGTH]  # never read as a number


class Recipe:
    def __init__(
        self, method: Method, options: BatchOptions, project: Project, images: Sequence[ImageRef]
    ) -> None:
        self.method, self.options, self.project, self._images = method, options, project, images
        self.made_by = {
            "method": method.kind,
            "model": model_id(method),
            "version": version("napari-chromaseg"),
        }
        # Strokes and edits speak of the classes of the project's own model.
        self.is_painted_model = method.model is project.model and self.is_classifier
        self._own = {(frozenset(i.paths), i.series): i for i in project.images if i.paths}
        self._lead = next((i for i in project.images if i.is_painted), _NOT_AN_IMAGE)
        self._ratios = method.model and RunRatios(method.model.signature, self._open_all)
        self.objects = self._object_recipe()
        if options.outlines and not (
            self.objects or options.regions or "regions" in project.part_states()
        ):
            raise InputError("Outlines are those of objects or regions. Ask for objects too.")
        if (options.probabilities or options.uncertainty) and not self.is_classifier:
            raise InputError("Only a classifier or a hybrid gives probabilities and uncertainty.")

    @property
    def is_classifier(self) -> bool:
        return hasattr(self.method.model, "plan_probabilities")

    def own(self, ref: ImageRef) -> ProjectImage:
        """The project's work on an image."""
        return self._own.get(key_of(ref), _NOT_AN_IMAGE)

    def reading(self, ref: ImageRef, earlier: Record | None = None) -> tuple[Row, FileInfo]:
        """How to read an image: its level, and any axes and pixel size that replace the file's.

        A pixel size that was given for an `earlier` result of the same image is not forgotten.
        """
        options, own = self.options, self.own(ref)
        guide = self._lead if own is _NOT_AN_IMAGE else own
        level = guide.level if options.level is None else options.level
        info = describe(ref, level)
        is_told = "axes" in guide.chosen and len(guide.axes or "") == len(info.shape)
        axes = options.axes or (guide.axes if is_told and len(guide.paths) == 1 else None)
        reading: Row = {"level": level, "axes": axes, "spacing": None, "unit": options.unit}
        before = earlier.reading if earlier else {}
        if options.spacing:
            return reading | {"spacing": list(options.spacing), "size_from": STATED}, info
        if size := own.typed_size or self._shared_size(ref, info):
            spacing = self._at_level(size.spacing, ref, level, axes)
            return reading | self._size(spacing, size.unit, FROM_PROJECT), info
        if before.get("spacing") and before["level"] == level and self._shares_size:
            return reading | self._size(before["spacing"], before["unit"], REMEMBERED), info
        return reading | {"size_from": FROM_FILE if info.spacing else None}, info

    def open(self, ref: ImageRef, reading: Row) -> Image:
        """An image as the method is to see it."""
        image = self._open(ref, reading)
        return self._ratios.pinned(image) if self._ratios else image

    def correcting(self, ref: ImageRef, level: int) -> ProjectImage | None:
        """The project's image, if its strokes and hand edits apply in this run."""
        own = self.own(ref)
        if not self.is_painted_model:
            edits = self.project.get(PaletteEdits).marks.get((own.id, self.method.kind))
            is_grouped = COLOUR_CLASSES in (self.method.about or {})
            own = replace(own, strokes=None, edits=edits if is_grouped else None)
        return own if (own.is_painted or own.is_edited) and own.level == level else None

    def plan(self, image: Image, strokes: "Strokes | None") -> tuple[TiledResult, dict[int, str]]:
        if strokes is None or self.method.classes is None:
            return self.method.plan(image)
        return self.planner("plan")(image, strokes=strokes), self.method.classes.names

    def planner(self, name: str) -> Callable[..., TiledResult]:
        """One of a classifier's `plan` methods."""
        planner: Callable[..., TiledResult] = getattr(self.method.model, name)
        return planner

    def _size(self, spacing: Sequence[float], unit: str | None, origin: str) -> Row:
        """A known pixel size, in the unit that was asked for."""
        wanted = self.options.unit and checked_unit(self.options.unit)
        converted = [size * conversion(unit, wanted) for size in spacing]
        return {"spacing": converted, "unit": wanted or unit, "size_from": origin}

    def _object_recipe(self) -> "ObjectRecipe | None":
        if self.options.objects is None and "objects" not in self.project.part_states():
            return None
        from ..measurement.objects.recipe import ObjectRecipe
        from ..project.objects import recipe_of

        names = self.method.classes.names if self.method.classes else {}
        saved, given = recipe_of(self.project), self.options.objects or {}
        if saved is None or given.get("class_id", saved.class_id) != saved.class_id:
            background = next(
                iter(names.keys() - foreground(names) - {given.get("class_id")}), None
            )
            saved = ObjectRecipe(background=background) if "class_id" in given else None
        recipe = saved and replace(saved, **given)
        if recipe and names and recipe.class_id in (None, *names):
            return recipe
        if recipe and "class_id" in given:
            raise InputError(
                f"The model has no class {recipe.class_id} to find objects in. Its classes are "
                f"{', '.join(f'{label} ({name})' for label, name in names.items())}."
            )
        return None

    def _open(self, ref: ImageRef, reading: Row) -> Image:
        axes, spacing, level, unit = (reading[key] for key in ("axes", "spacing", "level", "unit"))
        image = open_image(ref, axes, spacing, level, self.method.fits, unit)
        bits = self.options.bit_depth or image.bit_depth or self.project.bit_depth
        return replace(image, bit_depth=bits) if bits else image

    def _open_all(self) -> Iterator[Image]:
        for ref in self._images:
            with suppress(InputError):  # it is reported when its own turn comes
                yield self._open(ref, self.reading(ref)[0])

    @cached_property
    def _shares_size(self) -> bool:
        return self.project.get(Review).shares_pixel_size

    def _shared_size(self, ref: ImageRef, info: FileInfo) -> PixelSize | None:
        """The size that was typed for another image, unless this file knows better."""
        if not (self.project.typed_size and self._shares_size):
            return None
        is_unknown = not info.unit or _stated_size(ref) in self._overruled_sizes
        return self.project.typed_size if is_unknown else None

    @cached_property
    def _overruled_sizes(self) -> list[Any]:
        """What the files say whose size the user had to correct."""
        typed = [i for i in self.project.images if i.typed_size and i.paths]
        sizes = []
        for image in typed:
            with suppress(InputError):  # the file may be gone
                sizes.append(_stated_size(ImageRef.of(image.paths[0], image.series)))
        return sizes

    def _at_level(
        self, spacing: Sequence[float], ref: ImageRef, level: int, axes: str | None
    ) -> list[float]:
        if not level:
            return list(spacing)
        full, own = (open_image(ref, axes, None, n, self.method.fits).extent for n in (0, level))
        factors = [a / b for a, b in zip(full, own, strict=True)][-len(spacing) :]
        return [size * factor for size, factor in zip(spacing, factors, strict=True)]


def _stated_size(ref: ImageRef) -> Any:
    info = describe(ref)
    return info.spacing and info.spacing[-2:], info.unit
