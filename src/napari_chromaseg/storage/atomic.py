"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from zlib import crc32

from ..errors import InputError

PathName = str | os.PathLike[str]


@contextmanager
def written_whole(path: PathName, *, durable: bool = False) -> Iterator[Path]:
    """Yield a hidden path to write a file or Zarr folder to. It becomes `path` on success.

    Scratch files may be put beside it. A `durable` file also survives a power cut, at the cost
    of waiting for the disk.
    """
    path = Path(path)
    remove_drafts(path)
    drafts = _drafts_of(path)
    draft = drafts / token_hex(4) / path.name
    try:
        draft.parent.mkdir(parents=True)
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        if draft.is_dir() and path.is_dir():
            path.rename(drafts / "replaced")
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from error
    finally:
        remove_drafts(path)


def remove_drafts(path: Path) -> None:
    """Clear what a killed process left, even if `path` was in place by then."""
    shutil.rmtree(_drafts_of(path), ignore_errors=True)


def _drafts_of(path: Path) -> Path:
    return path.parent / f".chromaseg-draft-{crc32(os.fsencode(path.name)):08x}"
