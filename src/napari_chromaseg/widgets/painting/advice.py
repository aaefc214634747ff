"""What the status line proposes as the next step."""

from ...learning.classifier import PixelClassifier
from ..workspace import Workspace
from .class_panel import ClassPanel

OPEN_AN_IMAGE = "Open an image (File > Open File(s), or File > Open Sample), or a saved project."
MASK_EDITED = (
    "Your edits to the mask are kept, in the project and in folder runs. To teach the model "
    "instead, click a class in the list and paint."
)
CHOOSE_BIT_DEPTH = (
    "This image is stored differently from those that the model knows, and its file does not give "
    "the camera's range. Choose it beside Bit depth."
)
CLICK_SEGMENT = "Live update is off. Click Segment when you have painted enough."


def paint_more(panel: ClassPanel, can_paint: bool, model: PixelClassifier | None) -> str:
    if not can_paint:
        return "Click Start painting, and paint a few strokes on each class."
    first, second = (
        panel.classes.name(class_id)
        for class_id in sorted(panel.list.ids, key=lambda i: i not in panel.counts)[:2]
    )
    if not panel.counts:
        return f"Nothing is painted yet. Paint a few strokes on '{first}', then on '{second}'."
    kept = " Until then the last model stays." if model else ""
    return f"Only '{first}' is painted. Click '{second}' in the list and paint it too.{kept}"


def improve(can_paint: bool, is_learnt_from: bool, is_painted: bool, is_preview: bool) -> str:
    if is_preview:
        return (
            "Only what is in view is computed. Paint to correct it; Segment does the whole image."
        )
    if not can_paint:
        return "The model was applied to this image. If the mask is wrong, click Start painting."
    if not is_learnt_from:
        return "The model ignores these strokes. To train on them, tick the image under Learn from."
    if not is_painted:
        return "Nothing is painted, so the last model was applied. New strokes train a new one."
    return "Paint where the mask is wrong, or click Paint here next. Once it is right, click Next."


def no_recovery(workspace: Workspace) -> str | None:
    problem = workspace.keeper.recovery.problem
    if problem and workspace.project.has_unsaved_work:
        return f"Save the project: no copy for recovery can be kept. {problem}"
    return None
