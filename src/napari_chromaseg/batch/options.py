"""The choices for a batch, beside its method."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..io.folders import relative_name
from ..io.reading import checked_unit
from ..io.tables import Row
from .groups import is_sheet

OUTLINE_FORMATS = {"roi": ".zip", "geojson": ".geojson"}


@dataclass(frozen=True)
class BatchOptions:
    """What is left at None comes from the project, or from each file."""

    axes: str | None = None
    spacing: Sequence[float] | None = None
    unit: str | None = None
    level: int | None = None  # of a pyramid
    file_format: str | None = None  # "tiff" (the default), "png" or "zarr"
    scheduler: str | None = None  # the address of a dask.distributed scheduler
    objects: Row | None = None  # fields of an `ObjectRecipe`, in place of the project's
    bit_depth: int | None = None
    pattern: str | None = None  # of files that make one image; "" for none
    regions: str | Path | None = None  # a file for all images, or a folder with one for each
    outlines: str | None = None  # one of `OUTLINE_FORMATS`
    probabilities: bool = False
    uncertainty: bool = False
    groups: str | Path | None = None  # see `groups.labels_of`
    group_column: str | None = None

    def checked(self) -> Self:
        if self.outlines not in (None, *OUTLINE_FORMATS):
            raise InputError(f"Outlines are {' or '.join(OUTLINE_FORMATS)}, not {self.outlines}.")
        if self.regions and not Path(self.regions).exists():
            raise InputError(f"{self.regions}: no such file or folder. Check the path.")
        return replace(self, unit=self.unit and checked_unit(self.unit))

    def to_json(self, base: Path) -> Row:
        """Paths become relative to the folder `base`. A cluster changes no result."""
        stored = asdict(self) | {name: relative_name(p, base) for name, p in self._paths().items()}
        return {k: v for k, v in stored.items() if v not in (None, False) and k != "scheduler"}

    @classmethod
    def from_json(cls, stored: Row, base: Path) -> Self:
        options = cls(**stored)
        paths: dict[str, Any] = {name: base / path for name, path in options._paths().items()}
        return replace(options, **paths)

    def _paths(self) -> dict[str, str | Path]:
        sheet = self.groups if self.groups and is_sheet(str(self.groups)) else None
        return {name: p for name, p in (("regions", self.regions), ("groups", sheet)) if p}
