"""Bringing the `project` of older files to the present format."""

from ..storage.archive import State


def migrated(contents: State, version: int) -> State:
    return _from_version_1(contents) if version == 1 else contents


def _from_version_1(contents: State) -> State:
    colours = contents["class_colours"]
    return {
        "images": [_image(image, n, colours) for n, image in enumerate(contents["images"])],
        "classes": {"names": contents["class_names"], "colours": colours, "removed": {}},
        "settings": _settings(contents["settings"]),
        "bit_depth": None,
        "typed_size": None,
        "is_model_current": True,
        "parts": {},
    }


def _settings(settings: State) -> State:
    """Only the hybrid had clusters."""
    kept = {key: settings[key] for key in ("published", "seed") if key in settings}
    clusters = settings.get("clusters")
    return kept | ({"method": "hybrid", "clusters": clusters} if clusters else {})


def _image(image: State, number: int, colours: State) -> State:
    """Version 1 kept in `view` how an image trains, and did not say which values were typed."""
    view = image["view"]
    is_learnt_from = view.get("learn", True)
    own_names = {str(i): name for i, name in view.get("names", [])}
    return image | {
        "id": str(number),
        "paths": [{"$path": name} for name in image["paths"]],
        "series": None,
        "stacking": [],
        "edits": None,
        "channels": view.get("channels"),
        "level": view.get("level", 0),
        "chosen": ["level", *(key for key in ("axes", "spacing") if image[key])],
        "classes": None
        if is_learnt_from
        else {"names": own_names, "colours": colours, "removed": {}},
        "is_learnt_from": is_learnt_from,
        "view": {key: view[key] for key in view.keys() & {"layers"}},
        "fingerprints": [],
    }
