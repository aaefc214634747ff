"""Turning whatever goes wrong with a file into one line that names it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Cancelled, InputError
from .atomic import PathName

_LONGEST_CAUSE = 200


@contextmanager
def reading(path: PathName) -> Iterator[None]:
    """Blame `path` for any error in the block: decoders raise every kind on damaged input."""
    try:
        if not Path(path).exists():
            raise InputError("no such file or folder. Check the path.")
        yield
    except Cancelled:
        raise
    except InputError as error:
        raise InputError(f"{path}: {cause(error, path)}") from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except Exception as error:
        raise InputError(
            f"{path}: the file is damaged or cut short ({cause(error, path)}). "
            "Copy or export it again."
        ) from error


def cause(error: BaseException, path: PathName = "") -> str:
    """An error's message on one line, without a leading `path`."""
    text = " ".join(str(error).removeprefix(f"{path}: ").split())
    if isinstance(error, InputError):
        return text
    if isinstance(error, KeyError):
        return f"{text[:_LONGEST_CAUSE]} is missing"
    return text[:_LONGEST_CAUSE] or type(error).__name__
