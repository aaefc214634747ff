"""Fitting each part of a pipeline in turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..images.image import Image
from ..images.signature import Signature, training_signature
from .deep.sampling import read_deep_samples
from .deep.scoring import DeepModel
from .features.bank import FeatureBank
from .features.intensity import IntensityScaling, intensity_range
from .features.pyramid import Pyramid
from .illumination.correction import Illumination
from .network.inference import best_class
from .network.perceptron import Network
from .network.training import class_probabilities, train_as_published, train_default
from .pipeline import Pipeline, transforms
from .routing import Routing
from .sampling.draws import draw_painted
from .sampling.training_data import (
    SampledColours,
    TrainingData,
    plan_samples,
    read_colours,
    read_training_data,
)
from .settings import ModelSettings
from .strokes import Strokes

# Each part draws from its own stream, so that a change to one leaves the others as they were.
_NETWORK_STREAM, _LIGHT_STREAM, _ROUTING_STREAM, _DEEP_STREAM = 1, 2, 3, 4


class _Intensities(NamedTuple):
    signature: Signature
    scaling: IntensityScaling
    storage_factors: list[float]


def fit_pipeline(
    settings: ModelSettings, images: Sequence[Image], strokes: Sequence[Strokes]
) -> tuple[Pipeline, TrainingData]:
    rng = np.random.default_rng(settings.seed)
    pyramid = Pyramid.none() if settings.published else Pyramid.for_image(images[0])
    images = _alike(images, check_geometry=bool(pyramid.levels))
    draw = draw_painted(images, strokes, rng)
    samples = plan_samples(images, draw, pyramid, rng)
    signature, scaling, factors = _intensities(settings, images, read_colours(images, samples))
    illumination = None
    if settings.corrects_light:
        light_rng = np.random.default_rng([settings.seed, _LIGHT_STREAM])
        illumination = Illumination.fit(images, scaling, factors, samples, draw.targets, light_rng)
    transforms_of = [transforms(scaling, None, *pair) for pair in zip(images, factors, strict=True)]
    bank = FeatureBank.latest(pyramid, len(scaling.mixing))
    data = read_training_data(
        images, draw, samples, bank, lambda sample: transforms_of[sample.image](sample.tile.frame)
    )
    if settings.features == "deep":
        data = replace(data, deep=read_deep_samples(images, factors, samples, scaling.range))
    parts = _fit_classes(settings, data)
    return Pipeline(signature, draw.classes, scaling, illumination, bank, *parts), data


def classify_afresh(settings: ModelSettings, data: TrainingData, held: TrainingData) -> np.ndarray:
    """The class positions that a model trained on `data` gives to the painted pixels of `held`."""
    network, routing, deep = _fit_classes(settings, data)
    by_network = _votes(network, deep, held, held.painted, held.painted_sources)
    if routing is None:
        return by_network
    clusters, settled = routing.decide(held.painted[: routing.centres.shape[1]])
    return np.where(settled, best_class(routing.odds)[clusters], by_network)


def _fit_classes(
    settings: ModelSettings, data: TrainingData
) -> tuple[Network, Routing | None, DeepModel | None]:
    train = train_as_published if settings.published else train_default
    network, deep = train(data, np.random.default_rng([settings.seed, _NETWORK_STREAM])), None
    if data.deep is not None:
        rng = np.random.default_rng([settings.seed, _DEEP_STREAM])
        deep = DeepModel.fit(data, data.deep, network, rng)
    if settings.method != "hybrid":
        return network, None, deep
    votes = _votes(network, deep, data, data.unpainted, data.unpainted_sources)
    rng = np.random.default_rng([settings.seed, _ROUTING_STREAM])
    return network, Routing.fit(data, votes, settings.clusters, rng), deep


def _votes(
    network: Network,
    deep: DeepModel | None,
    data: TrainingData,
    features: np.ndarray,
    sources: np.ndarray,
) -> np.ndarray:
    """The class positions that the networks give to some of the pixels of `data`."""
    probabilities = class_probabilities(network, features)
    if deep is not None and data.deep is not None:
        probabilities = deep.blended(probabilities, data.deep, sources)
    return np.asarray(probabilities.argmax(axis=0))


def _alike(images: Sequence[Image], check_geometry: bool) -> list[Image]:
    """The images with the first one's channels, or an error if one is of another kind."""
    signature = Signature.of(images[0], np.zeros((1, 1)))
    accepted = [signature.accept(image) for image in images]
    if check_geometry:
        for image in accepted:
            signature.check_geometry(image)
    return accepted


def _intensities(
    settings: ModelSettings, images: Sequence[Image], colours: Sequence[SampledColours]
) -> _Intensities:
    signature, factors = training_signature(images, [np.vstack(part) for part in colours])
    painted, unpainted = (
        np.vstack([part / factor for part, factor in zip(parts, factors, strict=True)])
        for parts in zip(*colours, strict=True)
    )
    both, span = np.vstack([painted, unpainted]), intensity_range(painted, unpainted)
    scaling = (
        IntensityScaling.plain(span)
        if settings.published
        else IntensityScaling.compressed(span, both)
    )
    return _Intensities(signature, scaling, factors)
