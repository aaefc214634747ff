"""The pixel classifier: a small network, trained by Levenberg-Marquardt from painted strokes."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ..defaults import MAX_CLASSES, SEED
from ..errors import InputError
from ..images.image import Frame, Image
from ..images.signature import Signature
from ..images.threads import one_blas_thread
from ..images.tiles import Operation, Tile, TiledResult
from ..model import Model
from ..palettes.settings import checked_seed
from ..storage.archive import State
from .examples import Colours, Examples, Visit, plan_visits, read_colours, read_examples
from .features import feature_list
from .lessons import paired
from .network import Network
from .painted import draw_painted
from .pyramid import Pyramid
from .segmenter import Segmenter
from .strokes import LARGEST_ID, Strokes
from .tone import Tone, ToneDesign, intensity_range
from .training import chances, train_as_published, train_default
from .validation import HeldOutScore, score_held_out

Spacing = Sequence[float] | None


class PixelClassifier(Model):
    """Learns any number of classes from painted labels, in which 0 means unpainted."""

    kind = "classifier"

    _classes: tuple[int, ...]
    _design: ToneDesign
    _pyramid: Pyramid
    _network: Network
    _examples: Examples | None = None

    def __init__(self, seed: int = SEED) -> None:
        self.seed = checked_seed(seed)
        self.as_published = False
        self._names: dict[int, str] = {}
        self._colours: dict[int, str] = {}

    @classmethod
    def paper(cls, *args: Any, **settings: Any) -> Self:
        """The published form: eight tanh units on each pixel's colour alone."""
        model = cls(*args, **settings)
        model.as_published = True
        return model

    def fit(
        self,
        images: Any,
        strokes: Any,
        *,
        axes: str | None = None,
        spacing: Spacing = None,
        channels: Sequence[int] | None = None,
        class_names: Mapping[int, str] | None = None,
        class_colours: Mapping[int, str] | None = None,
    ) -> Self:
        """Learn from an image and its strokes, or from two lists. A failure changes nothing."""
        draft = copy(self)
        draft.rename_classes(class_names or {}, class_colours)
        lesson = paired(images, strokes, axes, spacing, channels)
        with one_blas_thread():
            draft._learn(*lesson)
        vars(self).update(vars(draft))
        return self

    @property
    def classes(self) -> tuple[int, ...]:
        """The painted ids, ascending: the order of `predict_proba`."""
        _ = self.signature  # raises if unfitted
        return self._classes

    @property
    def class_names(self) -> dict[int, str]:
        return {id_: self._names.get(id_, f"Class {id_}") for id_ in self.classes}

    @property
    def class_colours(self) -> dict[int, str]:
        """The colours that were given, as "#rrggbb"."""
        return {id_: self._colours[id_] for id_ in self.classes if id_ in self._colours}

    def rename_classes(
        self, names: Mapping[int, str], colours: Mapping[int, str] | None = None
    ) -> None:
        """Change the names and colours of some classes, by id."""
        colours = colours or {}
        if not isinstance(names, Mapping) or not isinstance(colours, Mapping):
            raise InputError('Give class names and colours by id, such as {1: "soil", 2: "plant"}.')
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", str(colour)) for colour in colours.values()):
            raise InputError('Each class colour must look like "#1f77b4".')
        self._names = self._names | {int(id_): str(name) for id_, name in names.items()}
        self._colours = self._colours | {int(id_): str(c) for id_, c in colours.items()}

    def plan(self, image: Any, *, axes: str | None = None, spacing: Spacing = None) -> TiledResult:
        checked, segmenter = self._prepare(image, axes, spacing)
        return self._tiled(checked, segmenter.labels, segmenter.classes.dtype)

    def plan_probabilities(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> TiledResult:
        checked, segmenter = self._prepare(image, axes, spacing)
        return self._tiled(checked, segmenter.probabilities, np.float32, len(self.classes))

    def plan_uncertainty(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> TiledResult:
        checked, segmenter = self._prepare(image, axes, spacing)
        return self._tiled(checked, segmenter.uncertainty, np.float32)

    def predict_proba(self, image: Any, *, axes: str | None = None, spacing: Spacing = None) -> Any:
        """Each class's probability, on the last axis, in the order of `classes`."""
        return self.plan_probabilities(image, axes=axes, spacing=spacing).result()

    def uncertainty(self, image: Any, *, axes: str | None = None, spacing: Spacing = None) -> Any:
        """From 0, where one class is certain, to 1, where the two likeliest tie."""
        return self.plan_uncertainty(image, axes=axes, spacing=spacing).result()

    def held_out_score(self) -> HeldOutScore:
        """How well the method predicts strokes that it was not trained on. Trains four times."""
        names = list(self.class_names.values())
        if self._examples is None:
            return HeldOutScore(None, 0, "A loaded model has no strokes to be scored on.")
        return score_held_out(self._examples, names, self._classify_afresh)

    def state(self) -> State:
        return {
            "signature": asdict(self.signature),
            "seed": self.seed,
            "as_published": self.as_published,
            "classes": [
                {"id": id_, "name": name, "colour": self._colours.get(id_)}
                for id_, name in self.class_names.items()
            ],
            "tone": self._design.state(),
            "pyramid": self._pyramid.fineness,
            "hidden_weights": self._network.first,
            "output_weights": self._network.second,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(seed=state["seed"])
        model.as_published = bool(state["as_published"])
        model._signature = Signature.from_json(state["signature"])
        model._classes = ids = tuple(int(entry["id"]) for entry in state["classes"])
        if not 2 <= len(ids) <= MAX_CLASSES or np.diff([0, *ids, LARGEST_ID + 1]).min() <= 0:
            raise ValueError("its classes are not valid")
        model.rename_classes(
            {entry["id"]: entry["name"] for entry in state["classes"]},
            {entry["id"]: entry["colour"] for entry in state["classes"] if entry["colour"]},
        )
        model._design = ToneDesign.from_state(state["tone"], len(model.signature.channels))
        model._pyramid = Pyramid.checked(state["pyramid"])
        inputs = len(feature_list(model._pyramid, len(model._design.mixing)))
        model._network = Network.checked(
            state["hidden_weights"], state["output_weights"], inputs, len(ids) - 1
        )
        return model

    def _learn(self, images: list[Image], strokes: list[Strokes]) -> None:
        rng = np.random.default_rng(self.seed)
        self._pyramid = Pyramid.none() if self.as_published else Pyramid.for_image(images[0])
        self._signature = Signature.of(images[0], np.zeros((1, 1)))
        images = [self._accept(image, None, None) for image in images]
        painted = draw_painted(images, strokes, rng)
        visits = plan_visits(images, painted, self._pyramid, rng)
        factors = self._measure_intensities(images, read_colours(images, visits))
        self._learn_light(images, factors, visits, painted.targets)
        tones = [self._tones(*pair) for pair in zip(images, factors, strict=True)]
        self._classes = painted.classes
        self._examples = read_examples(
            images, painted, visits, self._pyramid, lambda v: tones[v.image](v.tile.frame)
        )
        self._learn_classes(self._examples)

    def _measure_intensities(self, images: list[Image], colours: list[Colours]) -> list[float]:
        """Set the signature and the tone, and return each image's storage factor."""
        lead = next(i for i, part in enumerate(colours) if len(part.painted))
        first = Signature.of(images[lead], np.vstack(colours[lead]))
        factors = [
            1.0 if image is images[lead] else first.storage_factor(image) for image in images
        ]
        painted, around = (
            np.vstack([part / factor for part, factor in zip(parts, factors, strict=True)])
            for parts in zip(*colours, strict=True)
        )
        self._signature = Signature.of(images[lead], np.vstack([painted, around]))
        span = intensity_range(painted, around)
        self._design = (
            ToneDesign.plain(span)
            if self.as_published
            else ToneDesign.compressed(span, np.vstack([painted, around]))
        )
        return factors

    def _learn_light(
        self, images: list[Image], factors: list[float], visits: list[Visit], targets: np.ndarray
    ) -> None:
        """The plain classifier takes each image's light as it comes."""

    def _learn_classes(self, examples: Examples) -> None:
        recipe = train_as_published if self.as_published else train_default
        self._network = recipe(examples, np.random.default_rng([self.seed, 1]))

    def _classify_afresh(self, examples: Examples, features: np.ndarray) -> np.ndarray:
        trial = copy(self)
        with one_blas_thread():
            trial._learn_classes(examples)
            return trial._classify(features)

    def _classify(self, features: np.ndarray) -> np.ndarray:
        return chances(self._network, features).argmax(axis=0)

    def _accept(self, image: Any, axes: str | None, spacing: Spacing) -> Image:
        checked = self.signature.accept(image, axes, spacing)
        if self._pyramid.levels:
            self.signature.check_geometry(checked)
        return checked

    def _tones(self, image: Image, storage_factor: float) -> Callable[[Frame], Tone]:
        return _SameTone(self._design.tone(storage_factor))

    def _prepare(self, image: Any, axes: str | None, spacing: Spacing) -> tuple[Image, Segmenter]:
        checked = self._accept(image, axes, spacing)
        tones = self._tones(checked, self.signature.storage_factor(checked))
        classes = np.array(self.classes, np.min_scalar_type(self.classes[-1]))
        return checked, Segmenter(tones, self._pyramid, self._network, classes)

    def _tiled(
        self,
        image: Image,
        compute: Callable[[np.ndarray, Tile], np.ndarray],
        dtype: Any,
        planes: int | None = None,
    ) -> TiledResult:
        margin, tile_shape = self._pyramid.margin, self._pyramid.tile_shape
        operation = Operation(compute, dtype, margin, tile_shape, planes, mirrored=False)
        return TiledResult(image, operation)


@dataclass(frozen=True)
class _SameTone:
    tone: Tone

    def __call__(self, frame: Frame) -> Tone:
        return self.tone
