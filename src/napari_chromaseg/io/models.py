"""Opening saved models."""

from importlib import import_module

from ..errors import InputError
from ..model import Model
from ..storage.archive import State, read_archive
from ..storage.atomic import PathName
from ..storage.faults import reading

# Imported on demand, so that a command loads only the method that it runs.
_KINDS = {
    "larfsom": ("palettes.larfsom", "Larfsom"),
    "kmeans": ("palettes.kmeans", "KMeans"),
    "classifier": ("learning.classifier", "PixelClassifier"),
    "hybrid": ("learning.hybrid", "Hybrid"),
}


def load(path: PathName) -> Model:
    """The fitted model in the .chromaseg file at `path`, be it a saved model or a project."""
    with reading(path):
        document = read_archive(path)
        if document["model"] is None:
            raise InputError("this project has no trained model. Train and save it in napari.")
        return model_from_state(document["model"], document["format_version"])


def model_from_state(state: State, version: int) -> Model:
    """The model that was stored in format `version`."""
    fields = dict(state)
    kind = fields.pop("kind")
    if kind not in _KINDS:
        raise InputError(
            f"it holds an unknown kind of model, {kind!r:.40}, perhaps from a newer version. "
            "Upgrade napari-chromaseg."
        )
    module, name = _KINDS[kind]
    model_type: type[Model] = getattr(import_module(f"..{module}", __package__), name)
    return model_type.from_state(model_type.migrated(fields, version))
