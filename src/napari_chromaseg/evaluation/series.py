"""Scoring many images, with one reading of their numbers for all of them.

One image alone can mislead: it may lack a class, or hold only two nuclei.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..errors import InputError
from ..progress import report, watching
from .pairing import Clues, Pairing, pair
from .reading import read_masks
from .result import Evaluation
from .scoring import evaluate

Loader = Callable[[], dict[str, Any]]  # the prediction, the reference and their own keywords

_FOR_READING = (
    *("prediction", "reference", "names", "prediction_holds", "reference_holds"),
    *("unannotated", "ignore", "regions", "background", "axes", "spacing", "unit"),
)


@dataclass(frozen=True)
class _Glance:
    table: pd.DataFrame
    clues: Clues
    choices: dict[str, Any]  # how the masks were read
    is_telling: dict[str, bool]  # a mask with only two values fits any reading


def evaluate_series(
    loaders: Mapping[Any, Loader], **options: Any
) -> Iterator[tuple[Any, Evaluation | InputError]]:
    """Yield each name with its result or its fault. `options` are those of `evaluate`."""
    if len(loaders) > 1:
        options = _agreed(loaders, options)
    yield from _each(loaders, "Scoring", lambda masks: evaluate(**_merged(masks, options)))


def _merged(own: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What one image says of itself holds where `options` leave it open."""
    return options | own | {key: value for key, value in options.items() if value != "auto"}


def _each(
    loaders: Mapping[Any, Loader], stage: str, work: Callable[[dict[str, Any]], Any]
) -> Iterator[tuple[Any, Any]]:
    for done, (name, load) in enumerate(loaders.items()):
        report(stage, done, len(loaders))
        try:
            with watching(lambda *_: None):  # progress counts images
                outcome = work(load())
        except InputError as error:
            outcome = error
        yield name, outcome


def _agreed(loaders: Mapping[Any, Loader], options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with whatever was automatic settled by all the images together."""
    glances = _glances(loaders, options)
    if not glances:
        return options
    settled = {}
    for key in ("prediction_holds", "reference_holds", "unannotated"):
        votes = [g.choices[key] for g in glances.values() if g.is_telling[key]]
        votes = votes or [g.choices[key] for g in glances.values()]
        settled[key] = max(votes, key=votes.count)
    options = options | settled
    outvoted = {name: loaders[name] for name, g in glances.items() if g.choices != settled}
    glances = {n: g for n, g in glances.items() if n not in outvoted} | _glances(outvoted, options)
    if not glances:
        return options

    table = pd.concat([g.table for g in glances.values()]).groupby(level=0).sum().astype(int)
    table, clues = table.sort_index(axis=1), [g.clues for g in glances.values()]
    shared = Clues(
        comparable=all(c.comparable for c in clues),
        prediction_is_bool=all(c.prediction_is_bool for c in clues),
        background=_shared_background(list(glances.values())),
    )
    pairing: Pairing = pair(table, options.get("pairing", "auto"), shared)
    if pairing.rule == "clusters":  # numbered anew in each image
        return options | {"pairing": "clusters", "background": pairing.background}
    return options | {"pairing": replace(pairing, expected=tuple(table.columns.tolist()))}


def _shared_background(glances: list[_Glance]) -> int | None:
    """The commonest. A reference with one value only may be all object, and counts last."""
    telling = [g for g in glances if g.table.shape[1] > 1] or glances
    votes = sorted(g.clues.background for g in telling if g.clues.background is not None)
    return max(votes, key=votes.count, default=None)


def _glances(loaders: Mapping[Any, Loader], options: dict[str, Any]) -> dict[Any, _Glance]:
    def glance(masks: dict[str, Any]) -> _Glance:
        given = {
            key: value for key, value in _merged(masks, options).items() if key in _FOR_READING
        }
        reading = read_masks(**given, clusters=options.get("pairing") == "clusters")
        sides = {"prediction_holds": reading.prediction, "reference_holds": reading.reference}
        holds = {key: "objects" if s.has_object_ids else "classes" for key, s in sides.items()}
        is_telling = {key: len(side.mask.values) > 2 for key, side in sides.items()}
        return _Glance(
            reading.table,
            reading.clues,
            holds | {"unannotated": reading.unannotated},
            is_telling | {"unannotated": is_telling["reference_holds"]},
        )

    outcomes = _each(loaders, "Pairing classes", glance)
    return {name: outcome for name, outcome in outcomes if isinstance(outcome, _Glance)}
