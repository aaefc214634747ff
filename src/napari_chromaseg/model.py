"""What all fitted models share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from .errors import InputError
from .images.signature import Signature
from .images.tiles import TiledResult
from .storage.archive import State, read_archive, write_archive
from .storage.atomic import PathName


class Model(ABC):
    """Turns images into labels, and can be saved."""

    kind: ClassVar[str]  # its name in files

    _signature: Signature | None = None

    @property
    def signature(self) -> Signature:
        """The kind of image that the model was fitted on."""
        if self._signature is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._signature

    @property
    @abstractmethod
    def class_names(self) -> dict[int, str]:
        """A name for every label that `predict` can give, other than 0."""

    @abstractmethod
    def plan(
        self, image: Any, *, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> TiledResult:
        """Check and measure `image`, and return its labels uncomputed."""

    @abstractmethod
    def state(self) -> State:
        """All that is needed to repeat the model's results."""

    @classmethod
    def migrated(cls, state: State, version: int) -> State:
        """A state that was stored in format `version`, as `from_state` takes it today."""
        return state

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a model. Damage raises KeyError, TypeError or ValueError here, not later."""

    def predict(
        self, image: Any, *, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> Any:
        """A label per pixel, 0 for NaN and transparent ones. Lazy if `image` is a dask array.

        Parameters
        ----------
        image
            An array, or what `read_image` or `open_image` gave.
        axes
            The order of the axes, such as "ZYX" or "YXC", where the shape leaves it open.
        spacing
            The pixel size along (Z,) Y and X.
        """
        return self.plan(image, axes=axes, spacing=spacing).result()

    def save(self, path: PathName) -> None:
        """Write the model to the .chromaseg file at `path`, which `load` reads.

        A project is never replaced, since its strokes would be lost.
        """
        if _is_project(path):
            raise InputError(
                f"{path}: this is a project, whose strokes a model alone would replace. Name a "
                "new .chromaseg file."
            )
        write_archive(path, {"model": {"kind": self.kind, **self.state()}})


def _is_project(path: PathName) -> bool:
    try:
        return "project" in read_archive(path)
    except InputError:
        return False
