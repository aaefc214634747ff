"""A bar for each prediction."""

import pandas as pd
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari import Viewer
from napari.utils.theme import get_theme

from ...evaluation.wording import heading, shown
from ..controls import shortened
from ..table import ROW_NAME_LENGTH

_BAR_COLOUR = "#4683de"
_BAR_HEIGHT, _TITLE_HEIGHT = 20, 24  # pixels


class BarChart(FigureCanvasQTAgg):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(Figure(layout="constrained"))
        self._viewer, self._values, self._is_volume = viewer, pd.Series(dtype=float, name=""), False
        self.setMinimumWidth(200)
        viewer.events.theme.connect(self._redraw)

    def plot(self, values: pd.Series, is_volume: bool) -> None:
        """Draw a column of a table, from the top down."""
        self._values, self._is_volume = values, is_volume
        self.setFixedHeight(_TITLE_HEIGHT + _BAR_HEIGHT * len(values))
        self._redraw()

    def wheelEvent(self, event: object) -> None:
        event.ignore()  # type: ignore[attr-defined]  # so that the dock scrolls

    def _redraw(self, _event: object = None) -> None:
        theme, values, column = get_theme(self._viewer.theme), self._values, str(self._values.name)
        text = {"color": theme.text.as_hex(), "fontsize": 8, "parse_math": False}
        self.figure.clear()
        self.figure.set_facecolor(theme.background.as_hex())
        axes = self.figure.add_subplot(frame_on=False, xticks=[])
        bars = axes.barh(range(len(values)), values.fillna(0), height=0.7, color=_BAR_COLOUR)
        axes.bar_label(bars, [shown(value, column) for value in values], padding=3, **text)
        names = [shortened(name, ROW_NAME_LENGTH) for name in values.index]
        axes.set_yticks(range(len(values)), names, **text)
        axes.set_xlim(0, 1.3 * (max(values.fillna(0), default=0) or 1))
        axes.set_ylim(len(values) - 0.5, -0.6)
        axes.tick_params(length=0)
        axes.set_title(heading(column, self._is_volume), loc="left", pad=2, **text)
        self.draw_idle()
