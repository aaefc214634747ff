"""The building blocks of every form, so that all widgets look alike and fit a narrow dock."""

from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import ComboBox, Container, Label, Widget
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QListWidget,
    QSizePolicy,
    QSlider,
    QTabBar,
    QWidget,
)
from superqt import QCollapsible, QLargeIntSpinBox

from ..defaults import MAX_SEED, SEED

_LABEL_WIDTH = 78
ROW_HEIGHT = 22
_MOST_ROWS = 6
_UNLIMITED = 2**24 - 1  # QWIDGETSIZE_MAX, which PySide6 lacks
_NAME_LENGTH = 26  # characters that fit a list in a narrow dock


def column(*parts: Widget | QWidget) -> Container:
    """Controls below each other. Plain Qt widgets are welcome too."""
    return _box(parts, "vertical")


def row(*parts: Widget | QWidget) -> Container:
    return _box(parts, "horizontal")


def labelled(label: str, *controls: Widget | QWidget) -> Container:
    """A row of a form. The label shares the first control's tooltip."""
    caption = Label(value=label)
    caption.native.setFixedWidth(_LABEL_WIDTH)
    caption.native.setWordWrap(True)
    first = controls[0].native if isinstance(controls[0], Widget) else controls[0]
    caption.tooltip = first.toolTip()
    first.setSizePolicy(QSizePolicy.Policy.Expanding, first.sizePolicy().verticalPolicy())
    return row(caption, *controls)


def note(text: str = "") -> Label:
    """Wrapped text, never read as HTML, since it may hold a user's names."""
    label = Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    # Ignored: one long file name must not widen the dock.
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.native.setSizePolicy(policy)
    return label


def shortened(name: str, length: int = _NAME_LENGTH) -> str:
    """Layers of one image differ at the end of their names, so both ends are kept."""
    start = length // 3
    return name if len(name) <= length else f"{name[:start]}…{name[start + 1 - length :]}"


class TickList(QListWidget):
    """A few lines of text to tick, as tall as they need."""

    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def ticks(self) -> list[bool]:
        return [box.isChecked() for box in self._boxes]

    def offer(self, lines: Sequence[tuple[str, bool]]) -> None:
        if self.count() != len(lines):
            self.clear()
            for line in range(len(lines)):
                box = QCheckBox()
                box.setStyleSheet("::indicator:unchecked { border: 1px solid gray }")
                box.clicked.connect(self.ticked)
                self.addItem("")
                self.setItemWidget(self.item(line), box)
        for box, (text, is_ticked) in zip(self._boxes, lines, strict=True):
            box.setText(text.replace("&", "&&"))
            box.setChecked(is_ticked)
        fit_rows(self, len(lines))

    @property
    def _boxes(self) -> list[Any]:
        return [self.itemWidget(self.item(line)) for line in range(self.count())]


def fit_rows(view: QAbstractItemView, rows: int, extra: int = 0) -> None:
    """Make a list as tall as its rows, up to a point, and `extra` ones for headings."""
    if not view.styleSheet():
        view.setStyleSheet(
            f"::item {{ height: {ROW_HEIGHT}px; padding: 0; margin: 0 }}"
            "::item:selected { background: rgba(70, 140, 240, 110) }"
        )
    view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    view.setFixedHeight(ROW_HEIGHT * (min(max(rows, 1), _MOST_ROWS) + extra) + 6)


def heading(text: str) -> Label:
    label = note(text)
    label.native.setStyleSheet("font-weight: bold; padding-top: 4px")
    return label


class Folded(Container):
    """A section that stays folded away until its title is clicked."""

    def __init__(self, title: str, *parts: Widget | QWidget) -> None:
        super().__init__(labels=False)
        self.content = column(*parts)
        self.content.margins = (10, 0, 0, 4)
        self._section = section = QCollapsible(title)
        self.toggled = section.toggled
        section.setDuration(0)
        if layout := section.layout():
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        section.content().hide()
        section.setContent(self.content.native)
        button = section.toggleButton()
        palette = button.palette()
        for role in (QPalette.ColorRole.WindowText, QPalette.ColorRole.ButtonText):
            palette.setColor(role, QColor("gray"))  # for either theme
        button.setPalette(palette)
        section.setCollapsedIcon("▶")
        section.setExpandedIcon("▼")
        button.setStyleSheet("text-align: left; background: none; padding-left: 0")
        self.native.layout().addWidget(section)
        _tighten(self)
        self.toggled.connect(self._free_height)
        self.unfold(False)

    @property
    def is_unfolded(self) -> bool:
        return self._section.isExpanded()

    def retitle(self, title: str) -> None:
        self._section.setText(title)

    def unfold(self, unfolded: bool = True) -> None:
        (self._section.expand if unfolded else self._section.collapse)(animate=False)

    def _free_height(self, is_unfolded: bool) -> None:
        """superqt fixes it on opening, but our text wraps and our tables grow."""
        self.content.native.setMaximumHeight(_UNLIMITED)
        self.content.native.setHidden(not is_unfolded)


class Choice(ComboBox):
    """A drop-down list that shrinks with the dock, and is refilled without side effects."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.native.setMinimumContentsLength(6)
        _WheelPasser(self.native)

    def offer(self, choices: Sequence[tuple[str, Any]], value: Any) -> None:
        """List (text, value) pairs and select `value`, with no `changed` signal."""
        self._default_choices = list(choices)
        values = [value for _, value in choices]
        with QSignalBlocker(self.native):
            if list(self.choices) != values:
                self.native.clear()
                for text, data in choices:
                    self.native.addItem(text, data)
            for index, (text, _) in enumerate(choices):
                self.native.setItemText(index, text)
            self.native.setCurrentIndex(values.index(value) if value in values else -1)

    def reset_choices(self, *_: Any) -> None:
        """magicgui's version goes by the text, and so loses the selection when that changes."""


class LayerChoice(Choice):
    """The layers that `accepts`, topmost first. It keeps its layer through renames and moves.

    `changed` fires only when the layer changes. With `nothing`, that text stands for no layer.
    """

    def __init__(
        self,
        viewer: Viewer,
        accepts: Callable[[Layer], bool],
        *,
        nothing: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._layers, self._accepts, self._nothing = viewer.layers, accepts, nothing
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            event.connect(self.refresh, position="last")
        self.refresh()

    def refresh(self, _event: object = None) -> None:
        before = self.value
        accepted = filter(self._accepts, reversed(self._layers))
        choices = [(shortened(layer.name), layer) for layer in accepted]
        if self._nothing is not None:
            choices.insert(0, (self._nothing, None))
        layers = [layer for _, layer in choices]
        self.offer(choices, before if before in layers else next(iter(layers), None))
        if self.value is not before:
            self.changed.emit(self.value)


def seed_box(tooltip: str) -> QLargeIntSpinBox:
    """Unlike Qt's own spin box, it holds every seed that Python and the commands take."""
    box = QLargeIntSpinBox()
    box.setRange(0, MAX_SEED)
    box.setValue(SEED)
    box.setToolTip(tooltip)
    box.setMinimumWidth(_LABEL_WIDTH)
    return box


def leave_wheel_to_the_form(form: QWidget) -> None:
    """Scrolling a dock must not change the controls that pass under the pointer."""
    for kind in (QComboBox, QAbstractSpinBox, QSlider, QTabBar):
        for control in form.findChildren(kind):
            if not control.findChild(_WheelPasser):
                _WheelPasser(control)


class _WheelPasser(QObject):
    def __init__(self, control: QWidget) -> None:
        super().__init__(control)
        if control.focusPolicy() == Qt.FocusPolicy.WheelFocus:
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        control.installEventFilter(self)

    def eventFilter(self, _control: QObject, event: QEvent) -> bool:  # type: ignore[override]
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()  # and so Qt offers it to the parents
        return True


def _box(parts: Sequence[Widget | QWidget], layout: str) -> Container:
    box: Container = Container(layout=layout, labels=False)
    for part in parts:
        if isinstance(part, Widget):
            box.append(part)
    for position, part in enumerate(parts):
        if not isinstance(part, Widget):
            box.native.layout().insertWidget(position, part)
    _tighten(box)
    return box


def _tighten(box: Container) -> None:
    box.margins = (0, 0, 0, 0)
    box.native.layout().setSpacing(4)
