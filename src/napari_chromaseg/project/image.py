"""What a project knows about one image."""

from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from ..images.image import Image
from ..io.patterns import Stacking
from ..io.references import ImageRef
from ..learning.strokes import Strokes
from .classes import Classes
from .edits import Edits
from .fingerprints import Fingerprint


class PixelSize(NamedTuple):
    spacing: tuple[float, ...]  # along (Z,) Y and X, at full resolution
    unit: str | None


@dataclass(eq=False)
class HeldImage:
    """Pixels that have been opened. It stays the same object for as long as they do not change."""

    image: Image | None = None


@dataclass(frozen=True)
class ProjectImage:
    """An image, how it is read, and the work on it. Change it with `Project.update`.

    It is known by its files or, if it has none, by all of its pixels.
    """

    name: str
    paths: tuple[Path, ...] = ()  # several if its channels or planes have a file each
    series: str | None = None  # which image of the file, if that holds several
    stacking: Stacking = ()  # how several files join, if not as channels
    strokes: Strokes | None = None  # shaped like its mask at `level`, as are the edits
    edits: Edits | None = None
    axes: str | None = None
    spacing: tuple[float, ...] | None = None  # at full resolution
    unit: str | None = None
    channels: tuple[int, ...] | None = None
    level: int = 0
    chosen: frozenset[str] = frozenset()  # which of axes, spacing and level the user gave
    classes: Classes | None = None  # only if its strokes mean other classes than the project's
    is_learnt_from: bool = True
    view: dict[str, Any] = field(default_factory=dict)  # any JSON: how to show it again
    fingerprints: tuple[Fingerprint, ...] = field(default=(), compare=False)  # one per layer
    pixels: HeldImage = field(default_factory=HeldImage, compare=False)  # never saved
    id: str = field(default_factory=lambda: token_hex(6))

    @property
    def ref(self) -> ImageRef | None:
        """What `open_image` takes. None if the image has no file."""
        if self.stacking:
            return ImageRef(self.paths, self.series, self.stacking, self.name)
        return ImageRef.of(ImageRef.of_files(self.paths), self.series) if self.paths else None

    @property
    def is_painted(self) -> bool:
        return self.strokes is not None and bool(self.strokes.ids.size)

    @property
    def is_edited(self) -> bool:
        return self.edits is not None and bool(self.edits.ids.size)

    @property
    def teaches(self) -> bool:
        """Whether its strokes, if any, train the project's model and correct its own mask."""
        return self.is_learnt_from and self.classes is None

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether all work on it has this shape."""
        return all(m.shape == shape for m in (self.strokes, self.edits) if m and m.ids.size)

    @property
    def typed_size(self) -> PixelSize | None:
        """The pixel size, if the user gave it. It wins over what the file says."""
        is_typed = "spacing" in self.chosen
        return PixelSize(self.spacing, self.unit) if self.spacing and is_typed else None
