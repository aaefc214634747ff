"""The .chromaseg format: a zip of one versioned JSON document and .npy arrays."""

import io
import json
import math
import zipfile
from functools import cache
from typing import Any

import numpy as np

from ..defaults import MAX_ARCHIVE_BYTES, MAX_DOCUMENT_BYTES
from ..errors import InputError
from .atomic import PathName, written_whole
from .faults import reading

FORMAT_VERSION = 2

# JSON values, in which any dictionary value may also be a numpy array.
State = dict[str, Any]

_DOCUMENT = "chromaseg.json"


def write_archive(path: PathName, state: State) -> None:
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:

        def store(value: np.ndarray | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"arrays/{len(archive.namelist())}.npy"
            with archive.open(name, "w") as member:
                np.save(member, value, allow_pickle=False)
            return {"$array": name}

        document = json.dumps({"format_version": FORMAT_VERSION, **state}, default=store, indent=1)
        with archive.open(_DOCUMENT, "w") as member:  # undated, so equal states give equal files
            member.write(document.encode())
        _check_sizes(archive)


def read_archive(path: PathName) -> State:
    """The state in a .chromaseg file. Only JSON and plain numbers are decoded, so no code runs.

    Its "format_version" says which migrations its parts need.
    """
    with reading(path), open(path, "rb") as file:  # noqa: PTH123
        is_zip = file.read(2) == b"PK"
        if not is_zip or _DOCUMENT not in (archive := zipfile.ZipFile(file)).namelist():
            raise InputError("not a Chromaseg model or project. Choose a .chromaseg file.")
        _check_sizes(archive)
        document = _unpacked(archive, _DOCUMENT)
        _check_version(json.loads(document)["format_version"])
        array = cache(lambda name: _array(_unpacked(archive, name)))
        state: State = json.loads(
            document, object_hook=lambda item: array(item["$array"]) if "$array" in item else item
        )
        return state


def _check_version(version: object) -> None:
    if not isinstance(version, int) or version < 1:
        raise ValueError("it has no valid format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"saved by a newer version of Chromaseg (format {version}; this version reads up to "
            f"{FORMAT_VERSION}). Upgrade with: pip install --upgrade napari-chromaseg"
        )


def _check_sizes(archive: zipfile.ZipFile) -> None:
    for size, limit in (
        (sum(member.file_size for member in archive.infolist()), MAX_ARCHIVE_BYTES),
        (archive.getinfo(_DOCUMENT).file_size, MAX_DOCUMENT_BYTES),
    ):
        if size > limit:
            raise InputError(
                f"too large for a model or project: it unpacks to {size:,} bytes, and the limit "
                f"is {limit:,}."
            )


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # Only these methods stop at the size that was asked for, whatever the stream holds.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _array(content: bytes) -> np.ndarray:
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "buif":
        raise ValueError("an array holds something other than numbers")
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError(f"an array claims a size, {shape}, that it does not have")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
