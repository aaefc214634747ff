"""The .chromaseg format: a zip of one versioned JSON document and .npy arrays."""

import json
import zipfile
from typing import Any

import numpy as np

from .atomic import PathName, written_whole

FORMAT_VERSION = 1

# JSON values, in which any dictionary value may also be a numpy array.
State = dict[str, Any]


def write_archive(path: PathName, state: State) -> None:
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:

        def store(array: np.ndarray) -> dict[str, str]:
            name = f"arrays/{len(archive.namelist())}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return {"$array": name}

        document = json.dumps({"format_version": FORMAT_VERSION, **state}, default=store, indent=1)
        archive.writestr("chromaseg.json", document)
