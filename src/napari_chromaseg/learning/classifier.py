"""The pixel classifier: a small network, trained by Levenberg-Marquardt from painted strokes."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..defaults import MAX_CLASSES, SEED
from ..errors import InputError
from ..images.image import Image
from ..images.threads import one_blas_thread
from ..images.tiles import TiledResult
from ..model import Model
from ..storage.archive import State
from .migrations import migrated
from .pipeline import Pipeline
from .sampling.training_data import TrainingData
from .segmenter import Segmenter, tiled
from .settings import FEATURES, ModelSettings
from .strokes import LARGEST_ID, Strokes
from .validation import HeldOutScore, score_held_out

Spacing = Sequence[float] | None


class PixelClassifier(Model):
    """Learns any number of classes from painted labels, in which 0 means unpainted.

    Parameters
    ----------
    seed
        The same seed, images and strokes give the same model.
    features
        "filters", or "deep" to add pretrained features to them. That needs the extra `deep`.
    """

    kind = "classifier"

    _pipeline: Pipeline
    _training_data: TrainingData | None = None

    def __init__(self, seed: int = SEED, *, features: str = FEATURES[0]) -> None:
        self.settings = ModelSettings(self.kind, features, seed=seed)
        self._names: dict[int, str] = {}
        self._colours: dict[int, str] = {}

    @classmethod
    def paper(cls, *args: Any, **settings: Any) -> Self:
        """The published form: eight tanh units on each pixel's colour alone.

        It takes the same arguments as the class.
        """
        model = cls(*args, **settings)
        model.settings = replace(model.settings, published=True)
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
        labels_are: str = "auto",
    ) -> Self:
        """Learn from painted images, and return the model. A failure changes nothing.

        Parameters
        ----------
        images, strokes
            An image and its painted labels, or two lists. Labels have no channel axis.
        axes, spacing
            As in `predict`.
        channels
            The channels to learn from, numbered from 0. By default, all.
        class_names, class_colours
            By class id. Colours are written as "#1f77b4".
        labels_are
            "strokes" if 0 is unpainted, "mask" if 0 is the background, "objects" if each object
            has its own number, or "inverted" if the objects are black. With "auto", labels that
            could be either are refused.
        """
        from .fitting import fit_pipeline  # late, as a command that only segments starts sooner
        from .sampling.inputs import paired

        draft = copy(self)
        images, strokes, default_names = paired(
            images, strokes, axes, spacing, channels, labels_are
        )
        draft._names = default_names | draft._names
        draft.rename_classes(class_names or {}, class_colours)
        with one_blas_thread():
            draft._pipeline, draft._training_data = fit_pipeline(self.settings, images, strokes)
        draft._signature = draft._pipeline.signature
        vars(self).update(vars(draft))
        return self

    @property
    def seed(self) -> int:
        """What the next `fit` draws its random numbers from."""
        return self.settings.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self.settings = replace(self.settings, seed=seed)

    @property
    def features(self) -> str:
        """Either "filters" or "deep"."""
        return self.settings.features

    @property
    def as_published(self) -> bool:
        """Whether it was made by `paper`."""
        return self.settings.published

    @property
    def pipeline(self) -> Pipeline:
        """The fitted parts."""
        _ = self.signature  # raises if unfitted
        return self._pipeline

    @property
    def classes(self) -> tuple[int, ...]:
        """The painted ids, ascending: the order of `predict_proba`."""
        return self.pipeline.classes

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
        """Change the `names` and `colours` of some classes. Both are given by class id."""
        colours = colours or {}
        if not isinstance(names, Mapping) or not isinstance(colours, Mapping):
            raise InputError('Give class names and colours by id, such as {1: "soil", 2: "plant"}.')
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", str(colour)) for colour in colours.values()):
            raise InputError('Each class colour must look like "#1f77b4".')
        self._names = self._names | {int(id_): str(name) for id_, name in names.items()}
        self._colours = self._colours | {int(id_): str(c) for id_, c in colours.items()}

    def predict(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> Any:
        """A class id per pixel, 0 for NaN and transparent ones. Lazy if `image` is a dask array.

        Parameters
        ----------
        image
            An array, or what `read_image` or `open_image` gave.
        axes
            The order of the axes, such as "ZYX" or "YXC", where the shape leaves it open.
        spacing
            The pixel size along (Z,) Y and X.
        strokes
            What was painted on this very image. Painted pixels keep their class, and a stroke on a
            wrong patch mends that patch, as in the widget.
        """
        return self.plan(image, axes=axes, spacing=spacing, strokes=strokes).result()

    def predict_proba(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> Any:
        """Each class's probability, on the last axis, in the order of `classes`. See `predict`."""
        return self.plan_probabilities(image, axes=axes, spacing=spacing, strokes=strokes).result()

    def uncertainty(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> Any:
        """From 0, where one class is certain, to 1, where the two likeliest tie. See `predict`."""
        return self.plan_uncertainty(image, axes=axes, spacing=spacing, strokes=strokes).result()

    def plan(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> TiledResult:
        """`predict`, uncomputed."""
        checked, segmenter = self._prepare(image, axes, spacing, strokes)
        return tiled(checked, segmenter.scorer, segmenter, segmenter.classes.dtype)

    def plan_probabilities(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> TiledResult:
        """`predict_proba`, uncomputed."""
        checked, segmenter = self._prepare(image, axes, spacing, strokes)
        planes = len(self.classes)
        return tiled(checked, segmenter.scorer, segmenter.probabilities, np.float32, planes)

    def plan_uncertainty(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None, strokes: Any = None
    ) -> TiledResult:
        """`uncertainty`, uncomputed."""
        checked, segmenter = self._prepare(image, axes, spacing, strokes)
        return tiled(checked, segmenter.scorer, segmenter.uncertainty, np.float32)

    def held_out_score(self) -> HeldOutScore:
        """How well the method predicts strokes that it was not trained on. Trains four times."""
        from .fitting import classify_afresh

        names = list(self.class_names.values())
        if self._training_data is None:
            return HeldOutScore(None, 0, "A loaded model has no strokes to be scored on.")
        return score_held_out(self._training_data, names, partial(classify_afresh, self.settings))

    def state(self) -> State:
        return {
            "seed": self.seed,
            "as_published": self.as_published,
            "features": self.features,
            "classes": [
                {"id": id_, "name": name, "colour": self._colours.get(id_)}
                for id_, name in self.class_names.items()
            ],
            **self.pipeline.state(),
        }

    @classmethod
    def migrated(cls, state: State, version: int) -> State:
        return migrated(state, version)

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(seed=state["seed"], features=state["features"])
        model.settings = replace(model.settings, published=bool(state["as_published"]))
        ids = tuple(int(entry["id"]) for entry in state["classes"])
        if not 2 <= len(ids) <= MAX_CLASSES or np.diff([0, *ids, LARGEST_ID + 1]).min() <= 0:
            raise ValueError("its classes are not valid")
        model.rename_classes(
            {entry["id"]: entry["name"] for entry in state["classes"]},
            {entry["id"]: entry["colour"] for entry in state["classes"] if entry["colour"]},
        )
        model._pipeline = Pipeline.from_state(state, ids)
        model._signature = model._pipeline.signature
        return model

    def _prepare(
        self, image: Any, axes: str | None, spacing: Spacing, strokes: Any
    ) -> tuple[Image, Segmenter]:
        checked = self.pipeline.accept(image, axes, spacing)
        scorer = self.pipeline.scorer(checked)
        if strokes is not None:
            from .corrections.scorer import corrected

            has_depth = self.signature.is_volume
            scorer = corrected(scorer, checked, Strokes.of(strokes), self.classes, has_depth)
        classes = np.array(self.classes, np.min_scalar_type(self.classes[-1]))
        return checked, Segmenter(scorer, classes)
