"""Bringing the state of a classifier or hybrid from an earlier format to today's."""

from ..storage.archive import State
from .features.bank import FeatureBank
from .features.pyramid import Pyramid


def migrated(state: State, version: int) -> State:
    return _from_format_1(state) if version == 1 else state


def _from_format_1(state: State) -> State:
    """Format 1 named no features: they were always version 1 of the filters."""
    state = {"light": None, "routing": None, "deep": None, **state, "features": "filters"}
    state["intensity"] = state.pop("tone")
    pyramid = Pyramid.checked(state.pop("pyramid"))
    state["filters"] = FeatureBank(1, pyramid, len(state["intensity"]["mixing"])).state()
    return state
