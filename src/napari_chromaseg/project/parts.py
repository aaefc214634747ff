"""The contract for further kinds of work that a project holds, such as regions."""

from typing import ClassVar, Protocol, Self

from ..storage.archive import State


class Part(Protocol):
    """A value that is never changed in place, so that it can be saved from any thread.

    Called with no arguments, its class gives the value of a new project. One that holds work by
    image id also has `without_image(image_id) -> Self`, for when the user removes an image.
    Each kind is listed in `files`, which reads it.
    """

    key: ClassVar[str]  # its name in files, and in `Project.changed`

    def state(self) -> State:
        """JSON values, arrays and `Path`s. Paths are stored relative to the project's file."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Damage raises KeyError, TypeError or ValueError."""
