"""The methods paragraph, and the papers that it cites."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...io.tables import Row
from ...measurement.region_maps import WHOLE_IMAGE
from ...project.review import ACCEPTED, EXCLUDED
from ..results import CORRECTED, FAILED, Results

_MOST_NAMED = 5
_FIGUEIREDO = (
    "R. Figueiredo, L. Schnitman and J. A. M. Felipe de Souza. Using Neural Network and K-means "
    "Cluster for Image Segmentation in Outdoor Scenes."
)
_ARAUJO = (
    "A. R. F. Araújo and D. C. Costa. Local Adaptive Receptive Field Self-Organizing Map for Image "
    "Segmentation. Workshop on Self-Organizing Maps (WSOM)."
)
_PRETRAINED = (
    "Z. Liu et al. (2022). A ConvNet for the 2020s.",
    "M. Oquab et al. (2023). DINOv2: Learning Robust Visual Features without Supervision.",
)
_NETWORK = "a small neural network trained by Levenberg-Marquardt"
_METHODS = {  # what was done, and after whom
    "classifier": (f"{_NETWORK}, after Figueiredo et al.", _FIGUEIREDO),
    "hybrid": (f"a hybrid of K-means and {_NETWORK}, after Figueiredo et al.", _FIGUEIREDO),
    "kmeans": ("K-means on their colours, as in Figueiredo et al.", _FIGUEIREDO),
    "larfsom": ("the self-organizing map LARFSOM, after Araújo and Costa", _ARAUJO),
    "borders": ("the LARFSOM-RBF border rule, after Araújo and Costa", _ARAUJO),
    "closed regions": ("the LARFSOM-RBF border rule, after Araújo and Costa", _ARAUJO),
}
_FEATURES = {
    "filters": "multiscale filter responses",
    "deep": "multiscale filter responses and pretrained ConvNeXt and DINOv2 features",
}


def references(results: Results) -> list[str]:
    software = f"Chromaseg (napari-chromaseg), version {results.made_by['version']}. Software."
    pretrained = _PRETRAINED if results.about["settings"].get("features") == "deep" else ()
    return [software, *_METHODS.get(results.made_by["method"], ())[1:], *pretrained]


def methods_paragraph(results: Results) -> str:
    return " ".join([*_segmentation(results), *_measurement(results), *_review(results)])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _segmentation(results: Results) -> Iterator[str]:
    made_by, settings = results.made_by, results.about["settings"]
    method = _METHODS.get(made_by["method"], (made_by["method"],))[0]
    is_published = settings.get("published") or settings.get("as_published")
    details = ["the published form"] if is_published else []
    details += [f"seed {settings['seed']}"] if "seed" in settings else []
    details += [f"model {made_by['model']}"]
    yield (
        f"Images (n = {len(results.counted):,}) were segmented in napari with Chromaseg "
        f"{made_by['version']}, using {method} ({'; '.join(details)})."
    )
    if "features" in settings:
        seen = "its colour" if is_published else _FEATURES[settings["features"]]
        yield f"Each pixel was classified by {seen} as {_listed(results.classes.names.values())}."
    if made_by["method"] == "hybrid" and not is_published:
        yield "Each image's light was estimated from its own colours, and corrected for."
    if painted := results.about.get("painted_images"):
        pixels = counted(results.about["painted_pixels"], "painted pixel")
        yield f"The network was trained on {pixels} in {counted(len(painted), 'image')}."


def _measurement(results: Results) -> Iterator[str]:
    readings = [result.record.reading for result in results.counted if result.record]
    sizes = {(*read["pixel_size"], read["length_unit"]) for read in readings if read["size_from"]}
    if len(sizes) == 1 and all(read["size_from"] for read in readings):
        *sides, unit = sizes.pop()
        yield f"The pixel size was {' × '.join(f'{side:.4g}' for side in sides)} {unit}."
    for ratio in sorted({read["intensity_ratio"] or 1 for read in readings} - {1}):
        yield f"Images of another bit depth than the model's were divided by {ratio:.5g}."
    if objects := results.about.get("objects"):
        name = results.classes.names.get(objects["class_id"], "foreground")
        steps = ["holes were filled"] if objects["fill_holes"] else []
        steps += ["touching objects were split"] if objects["split"] else []
        steps += [] if objects["keep_edge"] else ["objects on the image's edge were left out"]
        if objects["smallest"]:
            steps.append(f"objects under {counted(objects['smallest'], 'pixel')} were dropped")
        yield "; ".join([f"Objects were counted in the class {name}", *steps]) + "."
        yield from _sorting(objects["sorting"])
    areas = [row for r in results.counted if r.record for row in r.record.tables.get("areas", [])]
    if regions := {row.get("region", WHOLE_IMAGE) for row in areas} - {WHOLE_IMAGE}:
        names = sorted(map(str, regions))
        shown = _listed(names, "and") if len(names) <= _MOST_NAMED else f"{len(names):,} regions"
        yield f"Measurements were made within drawn regions ({shown})."


def _sorting(sorting: Row) -> Iterator[str]:
    if filters := sorting["filters"]:
        yield f"Only objects with {_listed(map(_limit, filters), 'and')} were kept."
    if examples := sorting["examples"]:
        kinds = _listed(dict.fromkeys(example["kind"] for example in examples))
        yield f"A classifier taught by {counted(len(examples), 'example')} sorted them as {kinds}."
    for rule in sorting["rules"]:
        yield f"Objects with {_limit(rule['limit'])} were classed as {rule['kind']}."


def _limit(limit: Row) -> str:
    ends = {"at least": limit["low"], "at most": limit["high"]}
    given = [f"{words} {value:.4g}" for words, value in ends.items() if value is not None]
    return f"{limit['measure']} {' and '.join(given) or 'of any value'}"


def _review(results: Results) -> Iterator[str]:
    states = Counter(result.state for result in results.images)
    records = [result.record for result in results.counted if result.record]
    states[CORRECTED] = sum(r.is_corrected or r.reading["has_edits"] for r in records)
    phrases = {
        ACCEPTED: "accepted on inspection",
        CORRECTED: "corrected by hand",
        EXCLUDED: "excluded",
        FAILED: "not processed",
    }
    parts = [
        f"{states[state]:,} {'was' if states[state] == 1 else 'were'} {phrase}"
        for state, phrase in phrases.items()
        if states[state]
    ]
    if parts:
        yield f"Of {counted(len(results.images), 'image')} in all, {_listed(parts, 'and')}."
    models = Counter(record.made_by["model"] for record in records)
    if earlier := models.total() - models[results.made_by["model"]]:
        yield f"An earlier model made {earlier:,} of the masks."


def _listed(items: Iterable[str], last: str = "or") -> str:
    *first, final = items
    return f"{', '.join(first)} {last} {final}" if first else final
